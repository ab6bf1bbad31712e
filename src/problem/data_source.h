#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/array_file.h"
#include "data/table_columns.h"
#include "engine/ort/replayer.h"
#include "problem/query.h"
#include "problem/recipe.h"
#include "support/once.h"

namespace harrow {

class InputCache;

/// What the model has given for a point while the data was listed.
struct KnownAnswer {
  std::vector<double> point;
  std::shared_ptr<const Answer> answer;
};

/// Makes the queries of rows that have one recipe, one model and, unless they are images, one file. Each of
/// those is opened when a row first needs it. Thread-safe.
class DataSource {
 public:
  /// `files` must outlive it. A `table` that has been read by this recipe is not read again.
  DataSource(const Recipe& recipe, InputCache& files, const std::optional<TableColumns>& table = {},
             KnownAnswer known = {});

  /// At `radius`, or at the recipe's own if that is 0. Throws InputError.
  [[nodiscard]] std::shared_ptr<const Query> query_of(const Instance& row, double radius,
                                                      const Targeting& targeting) const;
  /// The row's sample alone, without a label. Throws InputError.
  [[nodiscard]] Origin origin_of(const Instance& row) const;
  /// The class that the row's model gives at a point. Throws InputError.
  [[nodiscard]] std::int64_t class_at(const Instance& row, std::span<const double> point) const;
  /// For a CSV file. Throws InputError.
  [[nodiscard]] const TableColumns& table_of(const Instance& row) const;

 private:
  [[nodiscard]] const Replayer& model_of(const Instance& row, std::int64_t inputs) const;
  [[nodiscard]] std::string place_of(const Instance& row) const;
  void read_file(const Instance& row, Origin& origin) const;
  [[nodiscard]] std::vector<double> read_arrays(const Instance& row) const;
  /// Of a clip with so many values.
  [[nodiscard]] Shape shape_of_clip(size_t values) const;
  void read_line(const Instance& row, Origin& origin) const;
  [[nodiscard]] InputSpace make_space(const Instance& row, std::int64_t inputs) const;

  Recipe recipe_;
  InputCache& files_;
  KnownAnswer known_;
  std::shared_ptr<const PropertyTerms> task_terms_;  // null unless they are of a task
  Once<TableColumns> table_;
  Once<std::shared_ptr<const Replayer>> model_;
  Once<std::shared_ptr<const InputSpace>> space_;
};

/// Those of a recipe that needs_columns(), with the `groups` that its array has. Throws InputError.
Columns plain_columns(const Recipe& recipe, const Model& model, std::vector<OneHot> groups);

/// The columns of a table as the recipe has them. Throws InputError.
TableColumns table_columns(const Recipe& recipe, const Model& model, const CsvTable& table,
                           std::optional<TableSurvey> survey = {});

}  // namespace harrow
