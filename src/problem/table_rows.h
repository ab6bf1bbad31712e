#pragma once

#include <optional>
#include <span>
#include <string>

#include "harrow/store.h"
#include "model/model.h"
#include "problem/query.h"
#include "support/json.h"

// A finding as rows of a table, for a spec whose inputs have names or are strings.
namespace harrow {

/// The detail `table`, which docs/store.md describes.
std::optional<Tensor> table_of(const Query& query, const Model& model, std::span<const double> point);

/// The same for a text, as the one column `text`.
Tensor table_of_texts(std::u32string_view original, std::u32string_view found);

/// A detail that holds `value` as text.
Tensor json_detail(std::string name, const nlohmann::json& value);

/// The inputs of a finding on another model, as `model` takes them. That may order its columns and number its
/// strings in another way.
std::vector<double> point_on(const Finding& finding, const Spec& spec, const Model& model);

/// A CSV file with a line for the original, if there is one, and for each row of a finding.
class TableWriter {
 public:
  /// A finding without that detail has a column for each input. Throws InputError.
  void add(const Finding& finding);
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string heading_;
  std::string text_;
};

}  // namespace harrow
