#include "problem/column_checks.h"

#include <algorithm>
#include <cmath>

#include "region/region.h"
#include "support/error.h"
#include "support/text.h"

namespace harrow {
namespace {

/// A category needs another value to take, and a group that only its names make must be vouched for.
void check_category(const InputColumn& column, const std::string& name, double reach,
                    const std::string& file) {
  if (column.range.values.size() == 1 && column.radius > 0 && !column.shares_radius) {
    reject(file, "column {} has one value in all rows, so it cannot change; give its others with --column {}",
           excerpt(name), shell_word(name + "=is:A,is:B"));
  }
  if (column.group && !column.group->is_proven &&
      (column.shares_radius ? column.radius != 0 : !column.radius && reach >= 1)) {
    const std::string& stem = column.group->name;
    reject(file,
           "no row has two of the columns that begin with {}, so they may be one-hot. If they are, give "
           "--column {} or {}; if not, {}",
           excerpt(stem), shell_word(stem + "=fixed"), shell_word(stem + "=free"),
           shell_word(stem + "=apart"));
  }
}

/// The rows of a table show no more than that a column's range holds their values.
void check_room(const InputColumn& column, const std::string& name, double reach, const std::string& file) {
  const Range& range = column.range;
  const double wanted = column.radius.value_or(reach);
  const bool is_distance = column.radius > 0 && column.radius < kInfinity;
  if (column.is_whole && is_distance && wanted < 1 && !column.shares_radius) {
    reject(file,
           "column {} holds whole numbers, which a radius of {:g} cannot change; raise that, or give "
           "--column {}",
           excerpt(name), wanted, shell_word(name + "=real"));
  }
  const double span = range.high - range.low;
  // A radius for all columns may well exceed a flag or a small count, but not a narrow slice of larger
  // numbers.
  constexpr double kSlices = 10;
  const bool is_slice =
      span == 0 || (kSlices * span <= std::min(wanted, std::abs(range.low)) && wanted < kInfinity);
  const bool is_cut = is_distance && !column.shares_radius
                          ? span < wanted
                          : is_slice && (wanted >= 1 || (wanted > 0 && !column.is_whole));

  if (!column.is_range_observed || !is_cut) return;
  reject(file,
         "column {} {}, which leaves no room for its radius; give its range with --column {} or --range, or "
         "keep it with --column {}",
         excerpt(name),
         span == 0 ? fmt::format("has {:g} in all rows", range.low)
                   : fmt::format("runs only from {:g} to {:g}", range.low, range.high),
         shell_word(name + "=LOW..HIGH"), shell_word(name + "=fixed"));
}

void check_table(const Plan& plan, const DataListing& data) {
  const Recipe& recipe = data.recipe;
  const double reach = region_of(recipe.norm).reach(recipe.epsilon);
  for (size_t input = 0; input < data.columns.size(); ++input) {
    const auto check = data.columns[input].range.values.empty() ? check_room : check_category;
    check(data.columns[input], name_of(data.columns, input), reach, plan.source.data.string());
  }
  const bool must_move =
      data.property().rows() == 1 && (data.property().keeps_label() || !plan.region.radii.empty() ||
                                      (recipe.terms.tolerance && !recipe.terms.agrees));
  if (must_move &&
      std::ranges::none_of(data.columns, [&](const InputColumn& column) { return can_move(column, reach); }))
    reject(plan.source.data.string(),
           "no column can change by --epsilon {}; raise that, or give a radius or a range with --column",
           recipe.epsilon);
}

}  // namespace

bool can_move(const InputColumn& column, double reach) {
  const Range near = column.around(
      std::isfinite(column.range.low) ? column.range.low : std::min(0.0, column.range.high), reach);
  return near.low < near.high;
}

void check_columns(const Plan& plan, const DataListing& data) {
  const Recipe& recipe = data.recipe;
  if (recipe.medium == Recipe::Medium::kTable || recipe.has_one_hot) check_table(plan, data);
  const bool are_all_fixed =
      !data.columns.empty() &&
      std::ranges::all_of(data.columns, [](const InputColumn& column) { return column.radius == 0; });
  if (are_all_fixed && data.property().keeps_label() && !plan.region.has_own_transforms)
    reject("--column", "it leaves no input free to change");
  const InputSpace space(recipe, static_cast<size_t>(data.inputs), recipe.mean, recipe.deviation,
                         data.columns);
  if (recipe.medium == Recipe::Medium::kBox) std::ignore = space.whole();
  for (const auto& [flag, names] : {std::pair("--increasing", &recipe.terms.increasing),
                                    {"--decreasing", &recipe.terms.decreasing},
                                    {"--protected", &recipe.terms.protected_columns}})
    find_with_groups(data.columns, *names, flag);
}

}  // namespace harrow
