#include "problem/task_reading.h"

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "data/labels.h"
#include "support/error.h"
#include "support/hash.h"
#include "support/input_file.h"
#include "support/json.h"
#include "support/text.h"

namespace harrow {
namespace {

/// From a `vocab.json`, or from a `tokenizer.json`, whose model has a map too or a list with scores.
std::vector<std::string> tokens_in(const std::filesystem::path& file) {
  const nlohmann::json whole = parse_json_or_null(decode_text(read_input(file), file));
  std::map<std::int64_t, std::string> by_id;
  try {
    const bool is_tokenizer = whole.contains("model") && whole["model"].is_object();
    for (const auto& [key, entry] : (is_tokenizer ? whole["model"].at("vocab") : whole).items())
      entry.is_array() ? by_id.emplace(by_id.size(), entry.at(0))
                       : by_id.emplace(entry.get<std::int64_t>(), key);
    for (const nlohmann::json& added :
         is_tokenizer ? whole.value("added_tokens", nlohmann::json()) : nlohmann::json())
      by_id.emplace(added.at("id"), added.at("content"));
  } catch (const nlohmann::json::exception&) {
    by_id.clear();
  }
  if (by_id.empty() || by_id.begin()->first != 0 || by_id.rbegin()->first + 1 != std::ssize(by_id))
    reject(file.string(), "this is no vocab.json or tokenizer.json that numbers its tokens from 0");
  std::vector<std::string> tokens;
  tokens.reserve(by_id.size());
  for (auto& [id, token] : by_id) tokens.push_back(std::move(token));
  return tokens;
}

}  // namespace

std::filesystem::path beside_model(const Plan& plan, const char* name) {
  const std::filesystem::path file = plan.source.model.parent_path() / name;
  std::error_code ignored;
  return std::filesystem::is_regular_file(file, ignored) ? file : std::filesystem::path();
}

std::vector<std::string> ctc_tokens(const Plan& plan) {
  static const std::set<std::string> blanks = {"<pad>", "[pad]", "<blank>",  "[blank]",
                                               "<blk>", "<eps>", "<epsilon>"};
  static const std::string piece_mark = "▁";
  const Source& source = plan.source;
  const std::filesystem::path file =
      source.tokenizer.empty() ? beside_model(plan, "vocab.json") : source.tokenizer;
  std::vector<std::string> tokens;
  if (source.tokenizer.empty() && !source.classes.empty()) {
    // A line with one space is a token too.
    std::istringstream lines(decode_text(read_input(source.classes), source.classes));
    for (std::string line; std::getline(lines, line);) {
      if (line == " " || !trim(line).empty()) tokens.emplace_back(line == " " ? line : trim(line));
    }
  } else if (!file.empty()) {
    tokens = tokens_in(file);
  }
  const auto blank = std::ranges::find_if(
      tokens, [](const std::string& token) { return blanks.contains(lowercase(token)); });
  for (std::string& token : tokens) {
    if (token == "|" || token == "<space>") token = " ";
    if (token.starts_with(piece_mark)) token.replace(0, piece_mark.size(), " ");
  }
  if (blank != tokens.end()) blank->clear();
  return tokens;
}

std::string proven_task(const Plan& plan, const OnnxFile& file, bool is_sound) {
  if (plan.property.terms != PropertyTerms() || plan.property.names_classify || plan.property.has_targets() ||
      !plan.source.wiring.outputs.empty() || !plan.source.labels.empty() || !plan.property.ensemble.empty())
    return "";
  const auto has_output = [&](const char* name) {
    return std::ranges::count(file.outputs, name, &Output::name) > 0;
  };
  if (has_output("logits") && has_output("pred_boxes")) return "detect";
  return is_sound && (!plan.source.tokenizer.empty() || !beside_model(plan, "vocab.json").empty())
             ? "transcribe"
             : "";
}

std::int64_t label_of_tags(std::span<const std::int64_t> tags) {
  return static_cast<std::int64_t>(hash_bytes(std::as_bytes(tags)) % INT32_MAX);
}

void number_tag_sets(Dataset& dataset, std::int64_t count) {
  std::vector<std::int64_t> labels;
  for (const std::string& name : std::exchange(dataset.label_names, {})) {
    const std::string_view flags = std::string_view(name).substr(kTagSet.size());
    if (std::ssize(flags) != count) {
      reject(dataset.label_source, "a sample has {}, and the model has {}; give a 0 or a 1 for each",
             count_of(std::ssize(flags), "label"), count_of(count, "tag"));
    }
    std::vector<std::int64_t> tags;
    for (std::int64_t tag = 0; tag < count; ++tag) {
      if (flags[tag] == '1') tags.push_back(tag);
    }
    labels.push_back(label_of_tags(tags));
  }
  for (Sample& sample : dataset.samples) sample.label = labels.at(sample.label);
}

}  // namespace harrow
