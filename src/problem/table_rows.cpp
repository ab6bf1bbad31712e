#include "problem/table_rows.h"

#include <algorithm>
#include <utility>

#include "spec/variables.h"
#include "support/csv.h"
#include "support/error.h"
#include "support/json.h"
#include "support/text.h"

namespace harrow {
namespace {

using Cells = std::vector<std::string>;

struct TableRows {
  Cells columns;
  /// Empty on a box.
  Cells original;
  std::vector<Cells> rows;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableRows, columns, original, rows)

/// With the fewest digits that read back to it.
std::string number_text(double value, ElementType type) {
  return type == ElementType::kFloat32 ? fmt::to_string(static_cast<float>(value) + 0.0F)
                                       : fmt::to_string(value + 0.0);
}

TableRows rows_in(const Finding& finding) {
  const auto table = std::ranges::find(finding.details, "table", &Tensor::name);
  if (table != finding.details.end()) {
    const nlohmann::json parsed =
        parse_json_or_null({reinterpret_cast<const char*>(table->bytes.data()), table->bytes.size()});
    if (!parsed.is_object()) reject("the store", "the table of finding {} is damaged", finding.id);
    return parsed.get<TableRows>();
  }
  TableRows plain{.rows = {{}}};
  for (const Tensor& input : finding.inputs) {
    for (const double value : input.values()) {
      plain.columns.push_back(fmt::format("X_{}", plain.columns.size()));
      plain.rows[0].push_back(number_text(value, input.type));
    }
  }
  return plain;
}

std::string line_of(const Cells& cells) {
  std::string line;
  for (const std::string& cell : cells) line += ',' + (parse_number(cell) ? cell : csv_text_cell(cell));
  return line + '\n';
}

}  // namespace

std::optional<Tensor> table_of(const Query& query, const Model& model, std::span<const double> point) {
  constexpr size_t kPadding = 256;  // so that most findings have the same shape, and are stored together
  const Spec& spec = query.spec();
  if (spec.input_names.empty() && model.strings.empty()) return std::nullopt;
  TableRows table{.original = query.origin() ? query.origin()->cells : Cells()};
  size_t input = 0;
  for (const Network& network : model.networks) {
    if (network.shares_inputs) continue;
    Cells& row = table.rows.emplace_back();
    for (const Port& port : network.inputs) {
      for (const double value : point.subspan(input, element_count(port.shape))) {
        if (table.rows.size() == 1) table.columns.push_back(variable_name(spec, /*output=*/false, input));
        const bool is_known = value >= 0 && value < static_cast<double>(model.strings.size());
        const std::string unknown =
            row.size() < table.original.size() ? table.original[row.size()] : Model::kOtherString;
        row.push_back(!port.is_text ? number_text(value, model.input_types[input])
                      : is_known    ? model.strings[static_cast<size_t>(value)]
                                    : unknown);
        ++input;
      }
    }
    if (row.size() != table.columns.size()) return std::nullopt;
  }
  std::string text = json_line(table);
  text.resize((text.size() + kPadding - 1) / kPadding * kPadding, ' ');
  const std::span bytes = std::as_bytes(std::span(text));
  return Tensor{"table", ElementType::kUint8, {std::ssize(text)}, {bytes.begin(), bytes.end()}};
}

std::vector<double> point_on(const Finding& finding, const Spec& spec, const Model& model) {
  std::vector<double> stored = flatten(finding.inputs);
  if (stored.size() != spec.inputs || std::ranges::count(finding.details, "table", &Tensor::name) == 0)
    return stored;
  const TableRows table = rows_in(finding);
  const size_t width = table.columns.size();
  if (width * table.rows.size() != stored.size()) return stored;
  std::vector<double> point;
  for (const Network& network : model.networks) {
    for (const Port& port : network.shares_inputs ? std::span<const Port>() : network.inputs) {
      for (std::int64_t element = 0; element < element_count(port.shape); ++element) {
        const size_t row = point.size() / width;
        size_t column = point.size() % width;
        const std::string name = variable_name(spec, /*output=*/false, column);
        if (const auto named = std::ranges::find(table.columns, name);
            table.columns[column] != name && named != table.columns.end())
          column = named - table.columns.begin();
        point.push_back(
            port.is_text ? static_cast<double>(std::ranges::find(model.strings, table.rows[row].at(column)) -
                                               model.strings.begin())
                         : stored[row * width + column]);
      }
    }
  }
  return point;
}

void TableWriter::add(const Finding& finding) {
  const TableRows table = rows_in(finding);
  const std::string heading = "row,part" + line_of(table.columns);
  if (std::exchange(heading_, heading) != heading) text_ += heading;
  if (!table.original.empty()) text_ += fmt::format("{},original{}", finding.row, line_of(table.original));
  for (const Cells& row : table.rows) {
    const char* part = table.rows.size() == 1 ? "found" : &row == table.rows.data() ? "first" : "second";
    text_ += fmt::format("{},{}{}", finding.row, part, line_of(row));
  }
}

}  // namespace harrow
