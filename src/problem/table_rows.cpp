#include "problem/table_rows.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "data/cells.h"
#include "spec/variables.h"
#include "support/csv.h"
#include "support/error.h"
#include "support/json.h"
#include "support/text.h"
#include "support/unicode.h"

namespace harrow {
namespace {

using Cells = std::vector<std::string>;

struct TableRows {
  Cells columns;
  /// Empty on a box.
  Cells original;
  std::vector<Cells> rows;
  /// The places of the columns that hold strings.
  std::vector<size_t> strings;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TableRows, columns, original, rows, strings)

/// With the fewest digits that read back to it.
std::string number_text(double value, ElementType type) {
  if (std::isnan(value) || value == kMissing) return "";
  return type == ElementType::kFloat32 ? fmt::to_string(static_cast<float>(value) + 0.0F)
                                       : fmt::to_string(value + 0.0);
}

/// Writes the values of a model's inputs as the table would.
class CellWriter {
 public:
  CellWriter(const std::optional<Origin>& origin, const Model& model)
      : origin_(origin ? &*origin : nullptr), model_(model), types_(model.input_types) {}

  /// The sample's own; none if it is no line of a table.
  [[nodiscard]] Cells original() const {
    Cells cells = origin_ != nullptr ? origin_->cells : Cells();
    for (size_t column = 0; column < cells.size(); ++column) {
      const InputColumn& own = origin_->space->columns()[column];
      const double value = origin_->sample[column];
      if (own.is_text) cells[column] = padded(cells[column], value);
      if (!own.is_text && !own.codes.contains(cells[column]) && parse_number(cells[column]) != value)
        cells[column] = number_text(value, ElementType::kFloat64);
    }
    return cells;
  }

  /// `original` is what that gave.
  [[nodiscard]] std::string cell(const Port& port, size_t column, double value, const Cells& original) const {
    if (origin_ == nullptr) return port.is_text ? string_of(value) : number_text(value, types_[column]);
    const InputSpace& space = *origin_->space;
    const auto is_taken_as = [&](double own) {
      return nearest_value(port.type, space.normalized(own, column)) == value;
    };
    if (column < original.size() && is_taken_as(origin_->sample[column])) return original[column];
    for (const auto& [cell, code] : space.columns().at(column).codes) {
      if (is_taken_as(code)) return port.is_text ? padded(cell, code) : cell;
    }
    if (port.is_text) return string_of(value);
    const double own = space.restored(value, column);
    if (own == value) return number_text(value, types_[column]);
    for (int digits = 1; digits < std::numeric_limits<double>::max_digits10; ++digits) {
      const double rounded = parse_number(fmt::format("{:.{}g}", own, digits)).value_or(own);
      if (is_taken_as(rounded)) return fmt::to_string(rounded + 0.0);
    }
    return fmt::to_string(own);
  }

 private:
  [[nodiscard]] std::string string_of(double code) const {
    const bool is_known = code >= 0 && code < static_cast<double>(model_.strings.size());
    return is_known ? model_.strings[static_cast<size_t>(code)] : Model::kOtherString;
  }

  /// Cells are trimmed when they are read, and the model may know them as they were.
  [[nodiscard]] std::string padded(const std::string& cell, double code) const {
    const std::string known = string_of(code);
    return trim(known) == cell ? known : cell;
  }

  const Origin* origin_;
  const Model& model_;
  std::span<const ElementType> types_;
};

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
  const Spec& spec = query.spec();
  const bool is_line = query.origin() && !query.origin()->cells.empty();
  if (spec.input_names.empty() && model.strings.empty() && !is_line) return std::nullopt;
  const CellWriter writer(query.origin(), model);
  TableRows table{.original = writer.original()};
  size_t input = 0;
  for (const Network& network : model.networks) {
    if (network.shares_inputs) continue;
    Cells& row = table.rows.emplace_back();
    for (const Port& port : network.inputs) {
      for (const double value : point.subspan(input, element_count(port.shape))) {
        if (table.rows.size() == 1) table.columns.push_back(variable_name(spec, /*output=*/false, input));
        if (table.rows.size() == 1 && port.is_text) table.strings.push_back(input);
        row.push_back(writer.cell(port, row.size(), value, table.original));
        ++input;
      }
    }
    if (row.size() != table.columns.size()) return std::nullopt;
  }
  return json_detail("table", table);
}

Tensor table_of_texts(std::u32string_view original, std::u32string_view found) {
  return json_detail("table", TableRows{{"text"}, {utf8_of(original)}, {{utf8_of(found)}}, {0}});
}

Tensor json_detail(std::string name, const nlohmann::json& value) {
  constexpr size_t kPadding = 256;  // so that most findings have the same shape, and are stored together
  std::string text = json_line(value);
  text.resize((text.size() + kPadding - 1) / kPadding * kPadding, ' ');
  const std::span bytes = std::as_bytes(std::span(text));
  return {std::move(name), ElementType::kUint8, {std::ssize(text)}, {bytes.begin(), bytes.end()}};
}

std::vector<double> point_on(const Finding& finding, const Spec& spec, const Model& model) {
  std::vector<double> stored = point_of(finding.inputs);
  if (stored.size() != spec.inputs || std::ranges::count(finding.details, "table", &Tensor::name) == 0)
    return stored;
  const TableRows table = rows_in(finding);
  const size_t width = table.columns.size();
  if (width * table.rows.size() != stored.size()) return stored;
  const Vocabulary known(model.strings);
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
            port.is_text
                ? static_cast<double>(known.find(table.rows[row].at(column)).value_or(model.strings.size()))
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
