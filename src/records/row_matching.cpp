#include "records/row_matching.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <unordered_map>

#include "support/json.h"

namespace harrow {
namespace {

struct RowKey {
  std::string model;
  /// Of the spec's or the sample's file. The hash is empty if the run has not searched it.
  std::string path, name, hash;
  /// The sample's index and label, and the kind of its property.
  std::string sample;
};

/// A property with other limits is still the same one.
std::string sample_of(const nlohmann::json& recipe) {
  nlohmann::json property = recipe.value("property", nlohmann::json::object());
  for (nlohmann::json& member : property) member = member.is_number() ? nlohmann::json(0) : member;
  return fmt::format("{} {} {}", recipe.value("index", 0), recipe.value("label", 0), json_line(property));
}

std::vector<RowKey> keys_of(const RunTables& run) {
  const auto name_of = [](const std::string& path) {
    return std::filesystem::path(path).filename().string();
  };
  std::vector<RowKey> keys;
  for (const Instance& row : run.run().instances) {
    const auto hash = run.hashes.find(row.vnnlib_path);
    const auto recipe = parse_json_or_null(row.recipe);
    keys.push_back({name_of(row.onnx_path), row.vnnlib_path, name_of(row.vnnlib_path),
                    hash == run.hashes.end() ? "" : hash->second,
                    recipe.is_object() ? sample_of(recipe) : ""});
  }
  return keys;
}

}  // namespace

std::vector<int> match_rows(const RunTables& earlier, const RunTables& later) {
  const std::vector<RowKey> before = keys_of(earlier);
  const std::vector<RowKey> after = keys_of(later);
  std::vector<int> matches(after.size(), kNoRow);
  std::vector<bool> taken(before.size(), false);
  const auto pair_by = [&](bool by_model, std::string RowKey::* file) {
    const auto text_of = [&](const RowKey& key) {
      return fmt::format("{:?} {:?} {}", by_model ? key.model : "", key.*file, key.sample);
    };
    std::unordered_map<std::string, std::vector<int>> free;  // the last row first
    for (int row = static_cast<int>(before.size()) - 1; row >= 0; --row) {
      if (!taken[row] && !(before[row].*file).empty()) free[text_of(before[row])].push_back(row);
    }
    for (size_t row = 0; row < after.size() && !free.empty(); ++row) {
      const auto found = matches[row] == kNoRow ? free.find(text_of(after[row])) : free.end();
      if (found == free.end() || found->second.empty()) continue;
      const int match = found->second.back();
      const std::string& hash = before[match].hash;
      if (!hash.empty() && !after[row].hash.empty() && hash != after[row].hash) continue;
      found->second.pop_back();
      matches[row] = match;
      taken[match] = true;
    }
  };
  for (const bool by_model : {true, false}) {
    for (const auto file : {&RowKey::path, &RowKey::hash, &RowKey::name}) pair_by(by_model, file);
  }
  return matches;
}

}  // namespace harrow
