#include "spec/instances.h"

#include <algorithm>
#include <unordered_map>

#include "spec/list_columns.h"
#include "spec/listed_files.h"
#include "support/csv.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/text.h"

namespace harrow {
namespace {

namespace fs = std::filesystem;

std::string fault_of(const CsvRecord& record, const Instance& row, bool names_models) {
  if (record.unclosed_quote) return "a quote is never closed";
  if (names_models && record.cells.size() == 1 && has_extension(record.cells[0], ".vnnlib"))
    return "it names a spec alone; give the model before the list: harrow run MODEL LIST.csv";
  if (!names_models && is_model(row.vnnlib))
    return "it names a model of its own; give the list alone: harrow run LIST.csv";
  if (row.onnx.empty() || row.vnnlib.empty()) return "expected MODEL,SPEC,TIMEOUT";
  if (!parse_model_files(row.onnx)) return kMalformedModels;
  return "";
}

bool is_list(const fs::path& file) {
  return has_extension(file, ".csv") || has_extension(file, ".tsv");
}

}  // namespace

fs::path resolve_models(const fs::path& folder, const std::string& argument) {
  InputNames names;
  return resolve_models(names, folder, argument);
}

std::vector<Instance> read_instance_list(const fs::path& list, const std::string& model) {
  return parse_instance_list(read_input(list), list, model);
}

std::vector<Instance> parse_instance_list(std::string bytes, const fs::path& list, const std::string& model) {
  const fs::path folder = list.parent_path();
  const std::string text = decode_text(std::move(bytes), list);
  if (text.find('\0') != std::string::npos)
    reject(list.string(), "this is not text; an instance list is a CSV file");
  std::vector<Instance> instances;
  std::vector<std::string> heading;
  InputNames names;
  std::unordered_map<std::string, std::string> models;
  ListColumns columns = model.empty() ? ListColumns{} : ListColumns{std::nullopt, 0, 1};
  for (const CsvRecord& record : parse_csv(text)) {
    if (instances.empty() && is_list_heading(record, folder)) {
      heading = record.cells;
      columns.read(record);
    }
    if (record.cells == heading) continue;  // lists that were joined repeat it
    Instance& instance = instances.emplace_back();
    instance.onnx = columns.model ? columns.cell(record, *columns.model) : model;
    instance.vnnlib = columns.cell(record, columns.spec);
    instance.list = list.string();
    instance.timeout = std::max(parse_number(columns.cell(record, columns.timeout)).value_or(0), 0.0);
    if (const std::string fault = fault_of(record, instance, model.empty()); !fault.empty()) {
      instance.error = at_line(list.string(), record.line) + ": " + fault;
      continue;
    }
    std::string& resolved = models[instance.onnx];
    if (resolved.empty())
      resolved = resolve_models(names, model.empty() ? folder : fs::path(), instance.onnx);
    instance.onnx_path = resolved;
    instance.vnnlib_path = resolve_file(names, folder, instance.vnnlib);
  }
  if (instances.empty()) reject(list.string(), "no instances; each line should read MODEL,SPEC,TIMEOUT");
  return instances;
}

std::string models_of_networks(std::span<const std::string> networks) {
  ModelFiles files;
  for (const std::string& network : networks) {
    const size_t equals = network.find('=');
    const bool named = equals != std::string::npos && equals > 0 && network.find_first_of("/[") > equals;
    if (!named && networks.size() == 1) return network;
    if (!named) reject("--network", "expected NAME=FILE, found {}", excerpt(network));
    if (std::ranges::count(files, network.substr(0, equals), &ModelFile::network) > 0)
      reject("--network", "{} is given twice", excerpt(network.substr(0, equals)));
    files.push_back({network.substr(0, equals), network.substr(equals + 1)});
  }
  return to_string(files);
}

void put_model_first(std::vector<fs::path>& arguments, const fs::path& model) {
  if (!arguments.empty() && is_model(arguments[0])) arguments.erase(arguments.begin());
  arguments.insert(arguments.begin(), model);
}

std::vector<Instance> read_instances(std::span<const fs::path> arguments) {
  if (arguments.empty())
    throw InputError(
        "nothing to run; give instance lists, a model and its specs, or --model, --data and --epsilon");
  const fs::path& first = arguments[0];
  if (has_extension(first, ".vnnlib"))
    reject(first.string(), "the model comes first: harrow run MODEL SPEC...");
  if (is_model(first) && arguments.size() == 1) {
    reject(first.string(), "a model needs at least one spec: harrow run MODEL SPEC...");
  }
  std::vector<Instance> instances;
  if (arguments.size() == 1 || is_list(first)) {
    for (const fs::path& list : arguments) {
      const std::vector<Instance> rows = read_instance_list(list);
      instances.insert(instances.end(), rows.begin(), rows.end());
    }
    return instances;
  }
  InputNames names;
  for (const fs::path& spec : arguments.subspan(1)) {
    if (is_list(spec)) {
      std::ranges::copy(read_instance_list(spec, first.string()), std::back_inserter(instances));
      continue;
    }
    instances.push_back(
        {first.string(), spec.string(), resolve_models(names, {}, first.string()), names.identify(spec), ""});
  }
  return instances;
}

}  // namespace harrow
