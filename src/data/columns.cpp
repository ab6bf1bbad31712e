#include "data/columns.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "support/error.h"
#include "support/text.h"

namespace harrow {
namespace {

using Kind = ColumnRule::Kind;

/// Returns false for text that is no part of a rule.
bool read_part(std::string_view text, ColumnRule& rule) {
  static const std::map<std::string, Kind> kinds = {{"real", Kind::kReal},
                                                    {"whole", Kind::kWhole},
                                                    {"categorical", Kind::kCategorical},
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
  std::vector<double> values;
  for (const std::string& text : rule.values) {
    const std::optional<double> value = column.is_text ? code_of(text, strings) : parse_number(text);
    if (!value || (column.is_text && *value == static_cast<double>(strings.size())))
      reject("--column", "{} is no value that the model knows for {}", excerpt(text), excerpt(rule.name));
    values.push_back(*value);
  }
  return values;
}

void apply(const ColumnRule& rule, InputColumn& column, std::span<const std::string> strings,
           const std::function<std::vector<double>()>& found) {
  const bool measures = rule.range || rule.kind == Kind::kReal || rule.kind == Kind::kWhole;
  const bool has_distance = rule.radius > 0 && rule.radius < kInfinity;
  if (rule.name == "*" && !column.range.values.empty() && (measures || has_distance)) return;
  if (measures && column.is_text)
    reject("--column", "{} holds strings, so it takes only fixed, free and is:VALUE", excerpt(rule.name));
  if (rule.kind == Kind::kReal || rule.kind == Kind::kWhole) {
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
    std::erase_if(column.range.values,
                  [&](double value) { return value < column.range.low || value > column.range.high; });
  }
  if (rule.radius)
    column.radius =
        rule.is_share ? *rule.radius / 100 * (column.range.high - column.range.low) : *rule.radius;
}

}  // namespace

Range InputColumn::around(double value, double epsilon) const {
  const double reach = radius.value_or(range.values.empty() ? epsilon : 0);
  if (range.values.empty()) {
    const Range near{std::max(value - reach, range.low), std::min(value + reach, range.high)};
    return is_whole ? Range{std::ceil(near.low), std::floor(near.high)} : near;
  }
  InputColumn own = *this;
  std::vector<double> values = reach > 0 ? range.values : std::vector<double>();
  values.push_back(value);
  own.take_only(std::move(values));
  return own.range;
}

void InputColumn::take_only(std::vector<double> values) {
  if (values.empty()) return;
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  is_whole = std::ranges::all_of(values, [](double value) { return value == std::floor(value); });
  range = {values.front(), values.back(), values};
}

std::string name_of(const Columns& columns, size_t input) {
  return columns[input].name.empty() ? fmt::format("X_{}", input) : columns[input].name;
}

size_t find_column(const Columns& columns, std::string_view name, std::string_view flag) {
  constexpr size_t kMostShown = 20;
  if (const auto exact = std::ranges::find(columns, name, &InputColumn::name);
      exact != columns.end() && !name.empty())
    return exact - columns.begin();
  std::vector<std::string> names;
  for (size_t input = 0; input < columns.size(); ++input) {
    if (lowercase(name) == lowercase(name_of(columns, input)) ||
        lowercase(name) == fmt::format("x_{}", input))
      return input;
    if (input <= kMostShown) names.push_back(input < kMostShown ? excerpt(name_of(columns, input)) : "...");
  }
  reject(flag, "the model has no column {}; it has {}", excerpt(name), fmt::join(names, ", "));
}

ColumnRule ColumnRule::parse(std::string_view text) {
  const size_t equals = text.rfind('=', text.find("is:"));
  ColumnRule rule{std::string(trim(text.substr(0, equals)))};
  const std::vector<std::string> parts = split(text.substr(equals + 1), ',');
  if (equals == std::string_view::npos || parts.empty() ||
      !std::ranges::all_of(parts, [&](const std::string& part) { return read_part(part, rule); })) {
    throw InputError(
        fmt::format("expected NAME= and some of LOW..HIGH, radius:R, fixed, free, whole, real, categorical, "
                    "is:VALUE and skip, found {}",
                    excerpt(text)));
  }
  return rule;
}

std::vector<ColumnRule> parse_rules(std::span<const std::string> texts) {
  std::vector<ColumnRule> rules;
  for (const std::string& text : texts) rules.push_back(ColumnRule::parse(text));
  return rules;
}

double code_of(std::string_view text, std::span<const std::string> strings) {
  return static_cast<double>(std::ranges::find(strings, text, trim) - strings.begin());
}

void apply_rules(std::span<const ColumnRule> rules, Columns& columns, std::span<const std::string> strings,
                 const std::function<std::vector<double>(size_t input)>& found) {
  for (const ColumnRule& rule : rules) {
    if (rule.kind == Kind::kSkipped) continue;
    const size_t first = rule.name == "*" ? 0 : find_column(columns, rule.name, "--column");
    for (size_t input = first; input < (rule.name == "*" ? columns.size() : first + 1); ++input)
      apply(rule, columns[input], strings, [&] { return found(input); });
  }
}

std::string describe(const Columns& columns) {
  constexpr size_t kMostShown = 16;
  std::vector<std::string> parts;
  for (size_t input = 0; input < std::min(columns.size(), kMostShown); ++input) {
    const InputColumn& column = columns[input];
    const Range& range = column.range;
    std::string& part = parts.emplace_back(name_of(columns, input));
    part += range.values.empty()
                ? fmt::format(" {:g}..{:g}{}", range.low, range.high, column.is_whole ? " whole" : "")
                : fmt::format(" one of {}", range.values.size());
    if (column.radius)
      part += column.radius == 0           ? " fixed"
              : column.radius == kInfinity ? " free"
                                           : fmt::format(" radius {:g}", *column.radius);
  }
  if (columns.size() > kMostShown) parts.push_back(fmt::format("and {} more", columns.size() - kMostShown));
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace harrow
