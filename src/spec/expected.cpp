#include "spec/expected.h"

#include <map>

#include "support/csv.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/text.h"

namespace harrow {
namespace {

namespace fs = std::filesystem;

/// Empty for a word that is no verdict.
std::string verdict_of(const std::string& cell) {
  static const std::map<std::string, std::string> verdicts = {
      {"sat", "sat"},         {"violated", "sat"},    {"unsafe", "sat"},
      {"unsat", "unsat"},     {"holds", "unsat"},     {"safe", "unsat"},
      {"unknown", "unknown"}, {"timeout", "unknown"}, {"error", "unknown"}};
  const auto found = verdicts.find(lowercase(cell));
  return found == verdicts.end() ? "" : found->second;
}

std::string names_of(const std::string& models, const std::string& spec) {
  std::string names;
  ModelFiles files = parse_model_files(models).value_or(ModelFiles{});
  files.push_back({"", spec});
  for (const ModelFile& file : files)
    names += (file.path.extension() == ".gz" ? file.path.stem() : file.path.filename()).string() + '/';
  return names;
}

}  // namespace

void read_expected(const fs::path& file, std::span<Instance> instances) {
  std::multimap<std::string, Instance*> rows;
  for (Instance& row : instances) {
    rows.emplace(row.onnx_path + '\n' + row.vnnlib_path, &row);
    rows.emplace(names_of(row.onnx_path, row.vnnlib_path), &row);
  }
  bool is_used = false;
  const std::vector<CsvRecord> records = parse_csv(decode_text(read_input(file), file));
  for (const CsvRecord& record : records) {
    const std::string verdict = record.cells.size() > 2 ? verdict_of(record.cells[2]) : "";
    if (verdict.empty() && record.cells == records[0].cells && !has_extension(record.cells[0], ".onnx"))
      continue;  // the heading
    if (verdict.empty() || !parse_model_files(record.cells[0]))
      reject(at_line(file.string(), record.line), "expected MODEL,SPEC and then sat, unsat or unknown");
    const std::string models = resolve_models(file.parent_path(), record.cells[0]);
    const std::string spec = resolve_models(file.parent_path(), record.cells[1]);
    const std::string paths = fmt::format("{}\n{}", models, spec);
    const bool exact = rows.contains(paths);
    for (auto [row, end] = rows.equal_range(exact ? paths : names_of(models, spec)); row != end; ++row) {
      if (exact || row->second->expected.empty()) row->second->expected = verdict;
      is_used = true;
    }
  }
  if (!is_used) reject(file.string(), "no line names the model and the spec of a row of this run");
}

}  // namespace harrow
