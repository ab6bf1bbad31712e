#include "forest/case_list.h"

#include <algorithm>
#include <optional>
#include <set>

namespace harrow {
namespace {

std::optional<Category> category_of(const Choice& choice) {
  constexpr size_t kMostBounds = 1 << 18;
  const Clause alone{.choices = {choice}};
  bool has_only_bounds = true;
  for_each_clause(alone,
                  [&](const Clause& one) { has_only_bounds = has_only_bounds && one.comparisons.empty(); });
  if (!has_only_bounds) return std::nullopt;
  const Disjuncts ways(alone);
  Category category;
  for (std::uint64_t way = 0; way < ways.count(); ++way) {
    std::vector<Bound>& option = category.options.emplace_back();
    for (const Clause* clause : ways.at(way))
      option.insert(option.end(), clause->bounds.begin(), clause->bounds.end());
    std::ranges::sort(option, {}, &Bound::input);
    for (size_t i = 0; way == 0 && i < option.size(); ++i) category.inputs.push_back(option[i].input);
    const auto has_width = [](const Bound& bound) { return bound.low != bound.high; };
    if (!std::ranges::equal(option, category.inputs, {}, &Bound::input) ||
        (option.size() > 1 && std::ranges::any_of(option, has_width)) ||
        ways.count() * option.size() > kMostBounds)
      return std::nullopt;
  }
  if (category.inputs.empty() || std::ranges::adjacent_find(category.inputs) != category.inputs.end())
    return std::nullopt;
  return category;
}

Clause without_categories(const Clause& formula, std::vector<Category>& categories) {
  Clause rest{.comparisons = formula.comparisons};
  std::set<std::uint32_t> taken;
  for (const Choice& choice : formula.choices) {
    std::optional<Category> category = category_of(choice);
    if (category &&
        std::ranges::none_of(category->inputs, [&](std::uint32_t one) { return taken.contains(one); })) {
      taken.insert(category->inputs.begin(), category->inputs.end());
      categories.push_back(std::move(*category));
    } else {
      rest.choices.push_back(choice);
    }
  }
  return rest;
}

}  // namespace

CaseList::CaseList(const Clause& formula, bool has_targets)
    : rest_(has_targets ? formula : without_categories(formula, categories_)), cases_(rest_) {}

}  // namespace harrow
