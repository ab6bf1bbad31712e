#include "spec/instances.h"

#include <algorithm>

#include "support/csv.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/text.h"

namespace harrow {
namespace {

namespace fs = std::filesystem;

constexpr const char* kMalformedModels =
    R"x(expected several models as "[('f', 'a.onnx'), ('g', 'b.onnx')]", with the quotes)x";

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(locate_input(path), ignored);
}

fs::path resolve(const fs::path& folder, std::string cell) {
  if (!is_present(folder / cell)) std::ranges::replace(cell, '\\', '/');  // a list written on Windows
  return identify_input(folder / cell);
}

/// Titles and column names come before the first row that gives a timeout or names a file.
bool is_heading(const CsvRecord& record, const fs::path& folder) {
  if (record.cells.size() > 2 && parse_number(record.cells[2])) return false;
  return std::ranges::none_of(record.cells, [&](const std::string& cell) {
    std::error_code ignored;
    return is_model_list(cell) || has_extension(cell, ".onnx") || has_extension(cell, ".vnnlib") ||
           fs::is_regular_file(locate_input(folder / cell), ignored);
  });
}

std::string fault_of(const CsvRecord& record) {
  if (record.unclosed_quote) return "a quote is never closed";
  if (record.cells.size() < 2 || record.cells[1].empty()) return "expected MODEL,SPEC,TIMEOUT";
  if (!parse_model_files(record.cells[0])) return kMalformedModels;
  return "";
}

}  // namespace

fs::path resolve_models(const fs::path& folder, const std::string& argument) {
  std::optional<ModelFiles> files = parse_model_files(argument);
  if (!files) reject(argument, kMalformedModels);
  for (ModelFile& file : *files) file.path = resolve(folder, file.path.string());
  std::ranges::sort(*files);
  return to_string(*files);
}

std::vector<Instance> read_instance_list(const fs::path& list) {
  return parse_instance_list(read_input(list), list);
}

std::vector<Instance> parse_instance_list(std::string bytes, const fs::path& list) {
  const fs::path folder = list.parent_path();
  const std::string text = decode_text(std::move(bytes), list);
  if (text.find('\0') != std::string::npos)
    reject(list.string(), "this is not text; an instance list is a CSV file");
  std::vector<Instance> instances;
  std::vector<std::string> heading;
  for (const CsvRecord& record : parse_csv(text)) {
    if (instances.empty() && is_heading(record, folder)) heading = record.cells;
    if (record.cells == heading) continue;  // lists that were joined repeat it
    Instance& instance = instances.emplace_back();
    instance.onnx = record.cells[0];
    instance.vnnlib = record.cells.size() > 1 ? record.cells[1] : "";
    instance.list = list.string();
    if (record.cells.size() > 2) instance.timeout = std::max(parse_number(record.cells[2]).value_or(0), 0.0);
    if (const std::string fault = fault_of(record); !fault.empty()) {
      instance.error = at_line(list.string(), record.line) + ": " + fault;
      continue;
    }
    instance.onnx_path = resolve_models(folder, instance.onnx);
    instance.vnnlib_path = resolve(folder, instance.vnnlib);
  }
  if (instances.empty()) reject(list.string(), "no instances; each line should read MODEL,SPEC,TIMEOUT");
  return instances;
}

std::vector<Instance> read_instances(std::span<const fs::path> arguments) {
  if (arguments.empty())
    throw InputError(
        "nothing to run; give instance lists, a model and its specs, or --model, --data and --epsilon");
  const fs::path& first = arguments[0];
  if (has_extension(first, ".vnnlib"))
    reject(first.string(), "the model comes first: harrow run MODEL SPEC...");
  if ((has_extension(first, ".onnx") || is_model_list(first.native())) && arguments.size() == 1) {
    reject(first.string(), "a model needs at least one spec: harrow run MODEL SPEC...");
  }
  std::vector<Instance> instances;
  if (arguments.size() == 1 || has_extension(first, ".csv") || has_extension(first, ".tsv")) {
    for (const fs::path& list : arguments) {
      const std::vector<Instance> rows = read_instance_list(list);
      instances.insert(instances.end(), rows.begin(), rows.end());
    }
    return instances;
  }
  for (const fs::path& spec : arguments.subspan(1)) {
    instances.push_back(
        {first.string(), spec.string(), resolve_models({}, first.string()), identify_input(spec), ""});
  }
  return instances;
}

}  // namespace harrow
