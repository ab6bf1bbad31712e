#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/one_hot.h"
#include "spec/spec.h"

namespace harrow {

/// The values that one input may take.
struct Range {
  double low = 0;
  double high = 0;
  /// Unless empty, only these, which rise.
  std::vector<double> values;
};

/// One input of a model, as a column of a table.
struct InputColumn {
  /// Empty if it goes by its number alone, as in `X_3`.
  std::string name;
  /// All that it may hold. With `values`, it is categorical.
  Range range{-kInfinity, kInfinity};
  bool is_whole = false;
  /// Its values are the numbers of the model's strings.
  bool is_text = false;
  /// How far a sample may move in it. Without one, that is `--epsilon`, and a category stays.
  std::optional<double> radius;
  /// That radius is from a rule for all columns, which need not suit each.
  bool shares_radius = false;
  /// Its range is only that of the table's rows.
  bool is_range_observed = false;
  /// Null unless it is one of such a group, which moves as one category.
  std::shared_ptr<const OneHot> group;
  /// It is one of a group, or was until a rule parted that.
  bool is_found_one_hot = false;
  /// How the table writes its strings and truth values, and what they stand for.
  std::map<std::string, double> codes;

  /// What a sample with this `value` may become.
  [[nodiscard]] Range around(double value, double epsilon) const;
  /// Makes it categorical.
  void take_only(std::vector<double> values);
};
using Columns = std::vector<InputColumn>;

std::string name_of(const Columns& columns, size_t input);

/// The input that `name` stands for, or those of a one-hot group. Throws InputError, which names `flag`.
std::vector<std::uint32_t> find_columns(const Columns& columns, std::string_view name, std::string_view flag);

/// Those of all `names`, with the rest of any group of theirs. Throws InputError where that rest may be
/// unrelated.
std::vector<std::uint32_t> find_with_groups(const Columns& columns, std::span<const std::string> names,
                                            std::string_view flag);

/// Makes the inputs of each group categorical.
void join_groups(std::vector<OneHot> groups, Columns& columns);

/// One value of `--column`.
struct ColumnRule {
  enum class Kind : std::uint8_t { kAsFound, kReal, kWhole, kCategorical, kApart, kSkipped };

  /// `*` stands for all.
  std::string name;
  Kind kind = Kind::kAsFound;
  std::optional<std::pair<double, double>> range;
  std::optional<double> radius;
  /// The radius is a share of the range.
  bool is_share = false;
  std::vector<std::string> values;

  /// Throws InputError with the cause alone.
  static ColumnRule parse(std::string_view text);
};
std::vector<ColumnRule> parse_rules(std::span<const std::string> texts);

/// Later rules win. `found` gives the distinct values that the data has for an input. Throws InputError.
void apply_rules(std::span<const ColumnRule> rules, Columns& columns, std::span<const std::string> strings,
                 const std::function<std::vector<double>(size_t input)>& found);

}  // namespace harrow
