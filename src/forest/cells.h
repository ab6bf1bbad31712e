#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "forest/case_list.h"
#include "model/forest.h"
#include "region/ball.h"
#include "region/grid.h"

namespace harrow {

/// The points that a search of leaves may try.
struct Territory {
  /// One for each input.
  std::span<const Bound> bounds;
  std::span<const Category> categories;
  std::span<const ElementType> types;
  std::optional<Grid> grid;
  /// The search keeps near its centre. Under L∞ its radius may be infinite.
  const Ball& ball;
};

/// The greater and the lesser input, if `comparison` says no more than `a >= b`.
std::optional<std::pair<std::uint32_t, std::uint32_t>> ordered_inputs(const Comparison& comparison);

/// One case's part of a territory, as a few variables with finitely many values: the *cells* into which a
/// forest cuts each. A variable is an input with those that must equal it, or a one-hot group.
class Cells {
 public:
  struct Cell {
    /// Trees treat all of it as they treat this. Keys rise.
    float key = 0;
    /// Its ends, and its value nearest to the ball's centre. In a group, all are the number of the option.
    double low = 0, high = 0, value = 0;
    /// What that value takes of budget(); and how far it is from the centre.
    double cost = 0, change = 0;
  };
  struct Variable {
    std::vector<std::uint32_t> inputs;
    std::vector<Cell> cells;
    /// For a group: by option, the value of each of `inputs`.
    std::vector<std::vector<double>> options;

    /// Of one of its `inputs`, where it has `value`.
    [[nodiscard]] double value_of(std::uint32_t input, double value) const;
  };

  Cells(const Forest& forest, const Territory& territory, const Disjunct& disjunct);

  /// It has no point.
  [[nodiscard]] bool empty() const { return is_empty_; }
  /// Each input belongs to one.
  [[nodiscard]] const std::vector<Variable>& variables() const { return variables_; }
  [[nodiscard]] int variable_of(std::uint32_t input) const { return variable_of_[input]; }
  /// The costs of a point's cells must not add up to more. It is infinite under L∞.
  [[nodiscard]] double budget() const { return budget_; }

  /// `values` has one for each variable.
  [[nodiscard]] std::vector<double> point_at(std::span<const double> values) const;
  /// The value of the variable's type nearest to `value` on the side of `direction`, within `cell`.
  [[nodiscard]] double rounded(int variable, const Cell& cell, double value, double direction) const;

  /// `cell`'s value, but some steps of float32 inside it if that is a threshold. The library that fitted the
  /// trees rounds otherwise than ONNX Runtime, and may put such a value on the other side.
  [[nodiscard]] double clear_value(int variable, const Cell& cell) const;

 private:
  void add_group(const Category& category, std::span<const Bound> bounds,
                 std::span<const std::uint32_t> leaders,
                 std::span<const std::vector<std::uint32_t>> followers);
  void add_input(std::vector<std::uint32_t> inputs, std::span<const Bound> runs);
  void add(Variable variable);
  void add_cells(Variable& variable, std::span<const float> cuts, Bound run) const;
  [[nodiscard]] Bound snapped(Bound bound) const;
  void price(Cell& cell, const Variable& variable, double least) const;

  const Forest& forest_;
  Territory territory_;
  std::vector<Variable> variables_;
  std::vector<int> variable_of_;
  double budget_;
  bool is_empty_ = false;
};

}  // namespace harrow
