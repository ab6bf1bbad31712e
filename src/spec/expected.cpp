#include "spec/expected.h"

#include <fmt/ranges.h>
#include <algorithm>
#include <map>
#include <set>

#include "spec/list_columns.h"
#include "spec/listed_files.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/text.h"

namespace harrow {
namespace {

namespace fs = std::filesystem;

/// Empty for a word that is no verdict.
std::string verdict_of(const std::string& cell) {
  static const std::map<std::string, std::string> verdicts = {
      {"sat", "sat"},     {"violated", "sat"}, {"unsafe", "sat"},     {"unsat", "unsat"},
      {"holds", "unsat"}, {"safe", "unsat"},   {"unknown", "unknown"}};
  const std::string word = lowercase(cell);
  if (const auto found = verdicts.find(word); found != verdicts.end()) return found->second;
  // VNN-COMP's scripts have several words for a tool that gave no answer, such as `run_instance_timeout`.
  const auto has = [&](const char* part) { return word.find(part) != std::string::npos; };
  return (has("timeout") || has("error") || has("no_result")) &&
                 word.find_first_of("/. ") == std::string::npos
             ? "unknown"
             : "";
}

std::string names_of(const std::string& models, const std::string& spec) {
  std::string names;
  ModelFiles files = parse_model_files(models).value_or(ModelFiles{});
  files.push_back({"", spec});
  for (const ModelFile& file : files)
    names += (file.path.extension() == ".gz" ? file.path.stem() : file.path.filename()).string() + '/';
  return names;
}

constexpr std::int64_t kSamePath = INT32_MAX;

/// How many folders and files two paths end in alike, or kSamePath.
std::int64_t shared_end(const std::string& one, const std::string& other) {
  const auto differs = std::mismatch(one.rbegin(), one.rend(), other.rbegin(), other.rend()).first;
  return one == other ? kSamePath : std::count(one.rbegin(), differs, '/');
}

struct VerdictLine {
  std::string models, spec, verdict;
};

/// Finds the cells by the heading; or without one, from the first that names a model.
class VerdictColumns {
 public:
  void read(const CsvRecord& heading) {
    if (!columns_.read(heading)) return;
    is_named_ = true;
    verdicts_.clear();
    for (const char* word : {"expect", "truth", "verdict", "result"}) {
      for (size_t column = 0; column < heading.cells.size(); ++column) {
        const std::string name = lowercase(heading.cells[column]);
        if (name.find(word) != std::string::npos && name.find("time") == std::string::npos)
          verdicts_.insert(column);
      }
      if (!verdicts_.empty()) return;
    }
  }

  /// Throws InputError with the cause alone.
  [[nodiscard]] VerdictLine line_of(const CsvRecord& record) const {
    ListColumns columns = columns_;
    if (const auto model = std::ranges::find_if(record.cells, is_model);
        !is_named_ && model != record.cells.end())
      columns.spec = columns.model.emplace(model - record.cells.begin()) + 1;
    VerdictLine line{columns.cell(record, columns.model.value_or(0)), columns.cell(record, columns.spec)};
    if (!is_named_) line.verdict = verdict_of(columns.cell(record, columns.spec + 1));
    std::set<std::string> found;
    for (size_t column = 0; column < record.cells.size() && line.verdict.empty(); ++column) {
      if (verdicts_.empty() || verdicts_.contains(column))
        found.insert(verdict_of(columns.cell(record, column)));
    }
    found.erase("");
    if (found.size() > 1)
      throw InputError("its columns have different verdicts; keep one, or name just one `expected`");
    if (!found.empty()) line.verdict = *found.begin();
    if (line.verdict.empty() || !parse_model_files(line.models))
      throw InputError(fmt::format("expected MODEL,SPEC and then sat, unsat or unknown, found {}",
                                   excerpt(fmt::to_string(fmt::join(record.cells, ",")))));
    return line;
  }

 private:
  ListColumns columns_;
  bool is_named_ = false;
  std::set<size_t> verdicts_;
};

/// The line whose paths are most like those of a row.
struct BestLine {
  std::int64_t likeness = -1;
  std::string verdict;
  /// Of one that is as like, and contradicts it.
  size_t rival = 0;
};

}  // namespace

void read_expected(const fs::path& file, std::span<Instance> instances) {
  std::multimap<std::string, Instance*> rows;
  for (Instance& row : instances) rows.emplace(names_of(row.onnx_path, row.vnnlib_path), &row);
  std::map<Instance*, BestLine> matches;
  VerdictColumns columns;
  InputNames names;
  const fs::path folder = file.parent_path();
  for (const CsvRecord& record : parse_csv(decode_text(read_input(file), file))) {
    const bool has_verdict = record.cells.size() > 2 && !verdict_of(record.cells[2]).empty() &&
                             lowercase(record.cells[2]) != "timeout";
    if (!has_verdict && is_list_heading(record, folder)) {
      columns.read(record);
      continue;
    }
    VerdictLine line;
    try {
      line = columns.line_of(record);
    } catch (const InputError& fault) {
      reject(at_line(file.string(), record.line), "{}", fault.what());
    }
    const std::string models = resolve_models(names, folder, line.models);
    const std::string spec = resolve_models(names, folder, line.spec);
    for (auto [row, end] = rows.equal_range(names_of(models, spec)); row != end; ++row) {
      const std::int64_t likeness =
          shared_end(models, row->second->onnx_path) + shared_end(spec, row->second->vnnlib_path);
      BestLine& best = matches[row->second];
      if (likeness > best.likeness || (likeness == best.likeness && best.verdict == "unknown"))
        best = {likeness, line.verdict};
      if (likeness == best.likeness && line.verdict != best.verdict && line.verdict != "unknown")
        best.rival = record.line;
    }
  }
  if (matches.empty()) reject(file.string(), "no line names the model and the spec of a row of this run");
  for (const auto& [row, best] : matches) {
    if (best.rival > 0)
      reject(at_line(file.string(), best.rival),
             "an earlier line gives {} with {} the other verdict; keep one", row->onnx, row->vnnlib);
    if (row->expected.empty() || best.likeness == 2 * kSamePath) row->expected = best.verdict;
  }
}

}  // namespace harrow
