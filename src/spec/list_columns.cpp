#include "spec/list_columns.h"

#include <algorithm>

#include "spec/model_files.h"
#include "support/input_file.h"
#include "support/limits.h"
#include "support/text.h"

namespace harrow {

bool is_model(const std::filesystem::path& file) {
  return is_model_list(file.native()) || has_extension(file, ".onnx") || has_extension(file, ".nnet");
}

bool is_list_heading(const CsvRecord& record, const std::filesystem::path& folder) {
  if (record.cells.size() > 2 && parse_number(record.cells[2])) return false;
  return std::ranges::none_of(record.cells, [&](const std::string& cell) {
    std::error_code ignored;
    return is_model(cell) || has_extension(cell, ".vnnlib") ||
           std::filesystem::is_regular_file(locate_input(folder / cell), ignored);
  });
}

bool ListColumns::read(const CsvRecord& heading) {
  const auto find = [&](std::initializer_list<std::string_view> words) -> std::optional<size_t> {
    for (const std::string_view word : words) {
      const auto has_it = [&](const std::string& name) {
        return lowercase(name).find(word) != std::string::npos;
      };
      if (const auto name = std::ranges::find_if(heading.cells, has_it); name != heading.cells.end())
        return name - heading.cells.begin();
    }
    return std::nullopt;
  };
  const std::optional<size_t> of_specs = find({"vnnlib", "spec", "prop", "query"});
  const std::optional<size_t> of_models = find({"onnx", "model", "net"});
  if (!of_specs || (model && (!of_models || of_models == of_specs))) return false;
  *this = {model ? of_models : std::nullopt, *of_specs,
           find({"timeout", "time", "seconds"}).value_or(limits::kColumns), heading.indent};
  return true;
}

std::string ListColumns::cell(const CsvRecord& record, size_t column) const {
  // A record has lost the empty cells at its start, as a heading has that of pandas's index.
  column += indent - std::min(indent, record.indent);
  return column < record.cells.size() ? record.cells[column] : "";
}

}  // namespace harrow
