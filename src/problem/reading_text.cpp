#include "problem/reading_text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "data/frame.h"
#include "problem/column_checks.h"
#include "problem/units.h"
#include "property/task_property.h"
#include "region/region.h"
#include "support/text.h"

namespace harrow {
namespace {

constexpr size_t kMostColumns = 12;

std::string numbers_text(const std::vector<double>& numbers) {
  return numbers.size() > 4 ? fmt::format("{:g},...", numbers[0])
                            : fmt::format("{:g}", fmt::join(numbers, ","));
}

std::string labels_text(const DataListing& data, const ReadingFacts& facts) {
  if (data.dataset.has_labels) return fmt::format("{}, {}", data.dataset.label_source, facts.numbering);
  if (data.property().keeps_label() || data.recipe.terms.task == "tags")
    return "none, so the model's own answer for each sample is taken as right";
  if (!data.table || !data.table->layout().label) return "not read";
  return fmt::format("column {}, which is not read",
                     data.table->table().title_of(data.table->layout().label.value_or(0)));
}

std::string columns_text(const DataListing& data) {
  if (!data.table || data.recipe.medium != Recipe::Medium::kTable) return "";
  std::vector<std::string> names;
  names.reserve(data.columns.size());
  for (size_t input = 0; input < data.columns.size(); ++input) names.push_back(name_of(data.columns, input));
  return fmt::format("{}; {}", listed(names, kMostColumns),
                     data.table->layout().is_by_name ? "matched by name" : "in this order");
}

std::string values_text(const Plan& plan, const DataListing& data) {
  const Recipe& recipe = data.recipe;
  if (recipe.medium == Recipe::Medium::kText)
    return fmt::format("{}, through {}",
                       data.text_column.empty() ? "each line" : "column " + data.text_column,
                       plan.source.tokenizer.string());
  if (recipe.medium == Recipe::Medium::kSound)
    return fmt::format("{} Hz, from -1 to 1 in 16 bits; {}standardized", recipe.sample_rate,
                       recipe.standardizes ? "each clip is " : "not ");
  std::string text = data.has_levels()      ? "8-bit levels as"
                     : recipe.range.empty() ? "as they are"
                                            : "as they are, from";
  if (!recipe.range.empty()) text += fmt::format(" {:g} to {:g}", recipe.range[0], recipe.range[1]);
  if (recipe.range.empty() && recipe.medium != Recipe::Medium::kTable) text += ", with no limits";
  if (const Frame frame = frame_of(recipe.shape, recipe.channels_last);
      frame.is_image() && holds_pixels(plan, data))
    text += fmt::format(
        ", {} in {}",
        recipe.has_own_sizes ? "each image whole" : fmt::format("{} by {}", frame.width, frame.height),
        frame.channels == 1 ? "grey"
        : recipe.is_bgr     ? "BGR"
                            : "RGB");
  if (plan.region.mean.empty() && plan.region.deviation.empty()) return text + "; not normalized";
  return text + fmt::format("; then less {}, and divided by {}", numbers_text(recipe.mean),
                            numbers_text(recipe.deviation));
}

std::string radius_line(const Plan& plan, const DataListing& data, std::span<const double> radii) {
  if (radii.empty()) return "";
  const Recipe& recipe = data.recipe;
  const std::string text = fmt::format("{} {:.4g}", region_of(recipe.norm).name(), fmt::join(radii, ", "));
  if (recipe.norm == Norm::kEdits) return text + ", each of which inserts, deletes or changes a character";
  if (recipe.norm == Norm::kL0) return text + ", which counts the values that change";
  if (!holds_pixels(plan, data) && plan.region.level_radii.empty()) return text + " in the data's own units";
  std::vector<double> levels;
  for (const double radius : radii)
    levels.push_back(radius / (recipe.range[1] - recipe.range[0]) * Palette::kWhite);
  const std::string count = fmt::format("{:.4g}", fmt::join(levels, ", "));
  return fmt::format("{}, which is {} grey level{}", text, count, count == "1" ? "" : "s");
}

std::string change_of(const InputColumn& column, bool is_compared, bool has_sample) {
  const Range& range = column.range;
  if (column.group) return fmt::format("one-hot in {} columns", column.group->inputs.size());
  if (!range.values.empty()) return fmt::format("one of {}", range.values.size());
  const bool is_free = !has_sample || column.radius == kInfinity || (is_compared && !(column.radius > 0));
  const std::string step = is_free         ? ""
                           : column.radius ? fmt::format("by {:.4g} ", *column.radius)
                                           : "by the radius ";
  return fmt::format("{}in {:g}..{:g}{}", step, range.low, range.high, column.is_whole ? ", whole" : "");
}

/// What may change, and what stays.
std::pair<std::string, std::string> changes_text(const Plan& plan, const DataListing& data) {
  const Recipe& recipe = data.recipe;
  const Columns& columns = data.columns;
  if (columns.empty()) {
    const char* each = recipe.medium == Recipe::Medium::kText ? "every character"
                       : holds_pixels(plan, data)             ? "every pixel"
                                                              : "every value";
    if (!plan.region.has_own_transforms) return {recipe.epsilon > 0 ? each : "nothing", ""};
    return {fmt::format("the image by --transforms{}", recipe.epsilon > 0 ? ", and then every pixel" : ""),
            ""};
  }
  if (!recipe.arrays.empty() && recipe.columns.empty() && data.property().rows() == 1) {
    std::vector<std::string> others = recipe.arrays;
    std::erase(others, recipe.array);
    return {fmt::format("every {} of {}", holds_pixels(plan, data) ? "pixel" : "value", recipe.array),
            listed(others, kMostColumns)};
  }
  std::set<std::uint32_t> compared;
  for (const auto* names :
       {&recipe.terms.increasing, &recipe.terms.decreasing, &recipe.terms.protected_columns})
    std::ranges::copy(find_with_groups(columns, *names, ""), std::inserter(compared, compared.end()));
  const bool has_sample = recipe.medium != Recipe::Medium::kBox;
  std::vector<std::string> moving;
  std::vector<std::string> staying;
  for (std::uint32_t input = 0; input < columns.size(); ++input) {
    const InputColumn& column = columns[input];
    if (column.group && column.group->inputs[0] != input) continue;
    std::string name = name_of(columns, input);
    if (column.group)
      name = column.group->name.empty()
                 ? fmt::format("{} to {}", name, name_of(columns, column.group->inputs.back()))
                 : column.group->name;
    if (compared.contains(input) ||
        (has_sample ? can_move(column, region_of(recipe.norm).reach(recipe.epsilon))
                    : column.range.low < column.range.high)) {
      moving.push_back(fmt::format("{} ({})", name, change_of(column, compared.contains(input), has_sample)));
    } else {
      staying.push_back(column.group ? name + " (one-hot)" : name);
    }
  }
  return {moving.empty() ? "nothing" : listed(moving, kMostColumns), listed(staying, kMostColumns)};
}

}  // namespace

std::vector<std::string> describe_reading(const Plan& plan, const DataListing& data,
                                          const ReadingFacts& facts) {
  const auto [moving, staying] = changes_text(plan, data);
  const bool is_box = data.recipe.medium == Recipe::Medium::kBox;
  std::vector<std::string> lines = {is_box ? "Taking a box of inputs"
                                           : fmt::format("Reading {} from {}",
                                                         count_of(std::ssize(data.dataset.samples), "sample"),
                                                         plan.source.data.string())};
  const auto add = [&](const char* topic, const std::string& text) {
    if (!text.empty()) lines.push_back(fmt::format("  {:<11} {}", topic, text));
  };
  if (!is_box) {
    add("labels:", labels_text(data, facts));
    add("columns:", columns_text(data));
    add(holds_pixels(plan, data) ? "pixels:" : "values:", values_text(plan, data));
    add("radius:", radius_line(plan, data, facts.radii));
  }
  add("may change:", moving);
  add("fixed:", staying);
  if (const TaskProperty* task = task_of(data.recipe.terms)) {
    add("task:", fmt::format("{}, by {}", task->name(),
                             fmt::join(data.recipe.outputs | std::views::transform(excerpt), " and ")));
    add("broken if:", task->rule(data.recipe.terms.of_task));
  }
  add("check:", facts.check);
  return lines;
}

}  // namespace harrow
