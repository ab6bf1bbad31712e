#include "data/columns.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "data/cells.h"
#include "support/error.h"
#include "support/tensors.h"
#include "support/text.h"

namespace harrow {
namespace {

using Kind = ColumnRule::Kind;

/// Returns false for text that is no part of a rule.
bool read_part(std::string_view text, ColumnRule& rule) {
  static const std::map<std::string, Kind> kinds = {{"real", Kind::kReal},
                                                    {"whole", Kind::kWhole},
                                                    {"categorical", Kind::kCategorical},
                                                    {"apart", Kind::kApart},
                                                    {"skip", Kind::kSkipped}};
  const std::string word = lowercase(text);
  if (kinds.contains(word)) {
    rule.kind = kinds.at(word);
  } else if (word == "fixed" || word == "free") {
    rule.radius = word == "fixed" ? 0 : kInfinity;
  } else if (word.starts_with("is:")) {
    rule.values.emplace_back(trim(text.substr(text.find(':') + 1)));
  } else if (word.starts_with("radius:")) {
    rule.is_share = word.ends_with('%');
    rule.radius = parse_number(
        trim(text.substr(text.find(':') + 1, text.size() - text.find(':') - (rule.is_share ? 2 : 1))));
    return rule.radius >= 0;
  } else {
    const size_t dots = text.find("..");
    const std::optional<double> low = parse_number(trim(text.substr(0, dots)));
    const std::optional<double> high =
        dots == std::string_view::npos ? std::nullopt : parse_number(trim(text.substr(dots + 2)));
    if (!low || !high || *low > *high) return false;
    rule.range = {*low, *high};
  }
  return true;
}

std::vector<double> values_of(const ColumnRule& rule, const InputColumn& column,
                              std::span<const std::string> strings) {
  const Vocabulary known(column.is_text ? strings : std::span<const std::string>());
  std::vector<double> values;
  for (const std::string& text : rule.values) {
    std::optional<double> value = column.is_text ? std::nullopt : number_with(text, DecimalMark::kPoint);
    if (const std::optional<size_t> code = known.find(text)) value = static_cast<double>(*code);
    if (!value)
      reject("--column", "{} is no value that the model knows for {}", excerpt(text), excerpt(rule.name));
    values.push_back(*value);
  }
  return values;
}

void apply(const ColumnRule& rule, InputColumn& column, std::span<const std::string> strings,
           const std::function<std::vector<double>()>& found) {
  const bool measures = rule.range || rule.kind == Kind::kReal || rule.kind == Kind::kWhole;
  const bool has_distance = rule.radius > 0 && rule.radius < kInfinity;
  if (rule.name == "*" && rule.kind == Kind::kReal && column.group) column.is_whole = false;
  if (rule.name == "*" && rule.radius >= 1 && column.group) column.shares_radius = true;
  if (rule.name == "*" && !column.range.values.empty() && (measures || has_distance)) return;
  if (measures && column.is_text)
    reject("--column", "{} holds strings, so it takes only fixed, free and is:VALUE", excerpt(rule.name));
  if (rule.kind == Kind::kReal || (rule.kind == Kind::kWhole && !column.group)) {
    column.is_whole = rule.kind == Kind::kWhole;
    column.range.values.clear();
  }
  if (!rule.values.empty()) {
    column.take_only(values_of(rule, column, strings));
  } else if (rule.kind == Kind::kCategorical && column.range.values.empty()) {
    column.take_only(found());
    if (column.range.values.empty())
      reject("--column", "say which values {} has, as in {}=is:1,is:2", excerpt(rule.name), rule.name);
  }
  if (rule.range) {
    std::tie(column.range.low, column.range.high) = *rule.range;
    column.is_range_observed = false;
    std::erase_if(column.range.values,
                  [&](double value) { return value < column.range.low || value > column.range.high; });
  }
  if (rule.radius) {
    const double span = column.range.high - column.range.low;
    // A share of no range stays a wish to move, and so is refused.
    column.radius = rule.is_share && span > 0          ? *rule.radius / 100 * span
                    : rule.is_share && rule.radius > 0 ? kInfinity
                                                       : *rule.radius;
    column.shares_radius = rule.name == "*";
  }
  if (column.group && column.range.values.size() != 2)
    reject("--column", "{} is one-hot together with others, so it takes only fixed, free and apart",
           excerpt(rule.name));
}

/// The inputs that a rule is for. With `apart` or `real`, it parts their group.
std::vector<std::uint32_t> subjects_of(const ColumnRule& rule, Columns& columns) {
  std::vector<std::uint32_t> inputs(rule.name == "*" ? columns.size() : 0);
  std::iota(inputs.begin(), inputs.end(), 0);
  if (rule.name != "*") inputs = find_columns(columns, rule.name, "--column");
  const bool parts = rule.kind == Kind::kApart || (rule.kind == Kind::kReal && rule.name != "*");
  if (!parts) return rule.name != "*" && columns[inputs[0]].group ? columns[inputs[0]].group->inputs : inputs;
  for (const std::uint32_t named : inputs) {
    const std::shared_ptr<const OneHot> group = columns[named].group;
    for (const std::uint32_t input : group ? group->inputs : std::vector<std::uint32_t>()) {
      columns[input].group.reset();
      columns[input].range.values.clear();
    }
  }
  return inputs;
}

}  // namespace

Range InputColumn::around(double value, double epsilon) const {
  if (value == kMissing) return {value, value};
  const double reach = radius.value_or(range.values.empty() ? epsilon : 0);
  if (range.values.empty()) {
    const Range near{std::max(value - reach, range.low), std::min(value + reach, range.high)};
    return is_whole ? Range{std::ceil(near.low), std::floor(near.high)} : near;
  }
  if (reach == 0) return {value, value, {value}};
  std::vector<double> values = range.values;
  if (const auto place = std::ranges::lower_bound(values, value); place == values.end() || *place != value)
    values.insert(place, value);
  return {values.front(), values.back(), values};
}

void InputColumn::take_only(std::vector<double> values) {
  if (values.empty()) return;
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  is_whole = std::ranges::all_of(values, [](double value) { return value == std::floor(value); });
  range = {values.front(), values.back(), values};
  is_range_observed = false;
}

std::string name_of(const Columns& columns, size_t input) {
  return columns[input].name.empty() ? fmt::format("X_{}", input) : columns[input].name;
}

std::vector<std::uint32_t> find_columns(const Columns& columns, std::string_view name,
                                        std::string_view flag) {
  constexpr size_t kMostShown = 20;
  if (const auto exact = std::ranges::find(columns, name, &InputColumn::name);
      exact != columns.end() && !name.empty())
    return {static_cast<std::uint32_t>(exact - columns.begin())};
  const std::string wanted = lowercase(name);
  std::vector<std::string> names;
  for (std::uint32_t input = 0; input < columns.size(); ++input) {
    if (wanted == lowercase(name_of(columns, input)) || wanted == fmt::format("x_{}", input)) return {input};
    names.push_back(excerpt(name_of(columns, input)));
  }
  for (const InputColumn& column : columns) {
    if (column.group && !wanted.empty() && wanted == lowercase(column.group->name))
      return column.group->inputs;
  }
  reject(flag, "the model has no column {}; it has {}", excerpt(name), listed(std::move(names), kMostShown));
}

std::vector<std::uint32_t> find_with_groups(const Columns& columns, std::span<const std::string> names,
                                            std::string_view flag) {
  std::set<std::uint32_t> named;
  for (const std::string& name : names) {
    const std::vector<std::uint32_t> inputs = find_columns(columns, name, flag);
    named.insert(inputs.begin(), inputs.end());
  }
  std::set<std::uint32_t> all = named;
  std::set<const OneHot*> seen;
  for (const std::uint32_t input : named) {
    const OneHot* group = columns[input].group.get();
    if (group == nullptr || !seen.insert(group).second) continue;
    for (const std::uint32_t other : group->inputs) {
      if (!all.insert(other).second || !group->may_be_empty) continue;
      reject(flag,
             "no row has {} together with {}, so they may be one-hot; name them all, or part them with "
             "--column {}",
             excerpt(name_of(columns, input)), excerpt(name_of(columns, other)),
             shell_word(name_of(columns, input) + "=apart"));
    }
  }
  return {all.begin(), all.end()};
}

void join_groups(std::vector<OneHot> groups, Columns& columns) {
  for (OneHot& found : groups) {
    const auto group = std::make_shared<const OneHot>(std::move(found));
    for (const std::uint32_t input : group->inputs) {
      columns[input].take_only({0, 1});
      columns[input].group = group;
      columns[input].is_found_one_hot = true;
    }
  }
}

ColumnRule ColumnRule::parse(std::string_view text) {
  const size_t equals = text.rfind('=', text.find("is:"));
  ColumnRule rule{std::string(trim(text.substr(0, equals)))};
  const std::vector<std::string> parts = split(text.substr(equals + 1), ',');
  if (equals == std::string_view::npos || parts.empty() ||
      !std::ranges::all_of(parts, [&](const std::string& part) { return read_part(part, rule); })) {
    throw InputError(
        fmt::format("expected NAME= and some of LOW..HIGH, radius:R, fixed, free, whole, real, categorical, "
                    "is:VALUE, apart and skip, found {}",
                    excerpt(text)));
  }
  return rule;
}

std::vector<ColumnRule> parse_rules(std::span<const std::string> texts) {
  std::vector<ColumnRule> rules;
  for (const std::string& text : texts) rules.push_back(ColumnRule::parse(text));
  return rules;
}

void apply_rules(std::span<const ColumnRule> rules, Columns& columns, std::span<const std::string> strings,
                 const std::function<std::vector<double>(size_t input)>& found) {
  std::vector<std::pair<std::string, std::uint32_t>> moved;
  for (const ColumnRule& rule : rules) {
    if (rule.kind == Kind::kSkipped) continue;
    const std::vector<std::uint32_t> inputs = subjects_of(rule, columns);
    for (const std::uint32_t input : inputs)
      apply(rule, columns[input], strings, [&] { return found(input); });
    if (rule.radius > 0 && rule.name != "*") moved.emplace_back(rule.name, inputs[0]);
  }
  std::vector<std::string> in_groups;
  for (const auto& [name, input] : moved) {
    if (columns[input].group) in_groups.push_back(name);
  }
  find_with_groups(columns, in_groups, "--column");
}

}  // namespace harrow
