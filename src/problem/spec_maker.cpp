#include "problem/spec_maker.h"

#include <algorithm>
#include <cmath>

#include "support/error.h"
#include "support/text.h"

namespace harrow {
namespace {

/// Where no sample gives a class to start from, each class takes a comparison with every other.
constexpr std::int64_t kMostClassesOnBox = 256;

/// Widens `region` for the first of two rows, and says what the second may be.
std::vector<Variation> variations_of(const Ingredients& given, Region& region) {
  const Property& property = given.recipe.property;
  std::vector<Variation> variations;
  const auto vary = [&](const std::vector<std::string>& names, const char* flag, int direction) {
    for (const std::string& name : names) {
      const auto input = static_cast<std::uint32_t>(find_column(given.columns, name, flag));
      const InputColumn& column = given.columns[input];
      if (std::ranges::count(variations, input, &Variation::input) > 0)
        reject(flag, "{} is named twice", excerpt(name));
      if (direction != 0 && column.is_text)
        reject(flag, "{} holds strings, which have no order", excerpt(name));
      const bool keeps_near = column.radius > 0 && !given.sample.empty();
      const Range second =
          keeps_near ? region.ranges[input] : whole_range(given.recipe, given.columns, input);
      if (second.low >= second.high)
        reject(flag, "{} can take only one value; give it more with --column", excerpt(name));
      variations.push_back({input, second, direction});
      if (direction != 0) region.ranges[input] = second;
    }
  };
  vary(property.increasing, "--increasing", 1);
  vary(property.decreasing, "--decreasing", -1);
  vary(property.protected_columns, "--protected", 0);
  return variations;
}

Answer own_answer(const Ingredients& given) {
  Answer answer;
  try {
    answer = given.model().answer_at(given.sample);
  } catch (const InputError& fault) {
    reject(given.place, "{}", fault.what());
  }
  const std::vector<double> outputs = flatten(answer.outputs);
  if (std::ssize(outputs) < given.recipe.classes || !all_finite(outputs))
    reject(given.place, "the model gives NaN or infinity for the sample itself");
  return answer;
}

/// By how much each output may fall: `--tolerance`, or a few rounding errors of the values that it has at the
/// sample and at the region's ends. A probability is rounded as 1 is, since models take it from its
/// complement.
std::vector<double> tolerances_of(const Ingredients& given, const Region& region) {
  constexpr double kRoundingErrors = 8;
  std::vector<std::vector<double>> points = {given.sample, {}, {}};
  for (const Range& range : region.ranges) {
    points[1].push_back(range.low);
    points[2].push_back(range.high);
  }
  std::vector<double> tolerances(given.recipe.classes, given.recipe.property.tolerance.value_or(0));
  for (const std::vector<double>& point : points) {
    const std::vector<Tensor> outputs = given.model().example(point).outputs;
    for (size_t tensor = 0, at = 0; tensor < outputs.size(); ++tensor) {
      const std::vector<double> values = outputs[tensor].values();
      const bool are_shares = given.model().network().outputs.at(tensor).is_sigmoid || sum_to_one(values);
      for (size_t i = 0; i < values.size() && at < tolerances.size(); ++i, ++at) {
        const double size = are_shares ? 1 : std::abs(values[i]);
        if (!std::isnormal(size) || !is_real(outputs[tensor].type)) continue;
        // A power of 2, so that a last digit on another processor gives the same spec.
        const double power = std::exp2(std::ceil(std::log2(size)));
        const double error = value_above(outputs[tensor].type, std::nextafter(power, kInfinity)) - power;
        if (std::isfinite(error)) tolerances[at] = std::max(tolerances[at], kRoundingErrors * error);
      }
    }
  }
  return tolerances;
}

std::vector<Range> limits_of(const Ingredients& given) {
  const Property& property = given.recipe.property;
  if (!property.tolerance) {
    return std::vector(given.recipe.classes,
                       Range{property.at_least.value_or(-kInfinity), property.at_most.value_or(kInfinity)});
  }
  std::vector<Range> limits;
  for (const double value : flatten(own_answer(given).outputs))
    limits.push_back({value - *property.tolerance, value + *property.tolerance});
  return limits;
}

Likeness likeness_of(const Ingredients& given, const Scores& scores) {
  const std::optional<double>& tolerance = given.recipe.property.tolerance;
  if (tolerance) return {tolerance};
  if (!given.sample.empty()) return {.label = scores.class_of(own_answer(given).ranking())};
  if (scores.classes() > kMostClassesOnBox)
    reject(given.place, "on a box, classes can be compared only up to {}; give --tolerance, or --data",
           kMostClassesOnBox);
  return {};
}

Spec property_spec(const Ingredients& given, Region region, const Scores& scores) {
  const Property& property = given.recipe.property;
  if (property.agrees)
    return agrees(region, scores, given.model().declaration(given.sample), likeness_of(given, scores));
  if (!property.has_two_rows()) return stays_within(region, scores, limits_of(given));
  const std::vector<Variation> variations = variations_of(given, region);
  return property.is_monotonicity() ? is_monotonic(region, scores, given.model().declaration(given.sample),
                                                   variations, tolerances_of(given, region))
                                    : ignores(region, scores, given.model().declaration(given.sample),
                                              variations, likeness_of(given, scores));
}

MadeSpec spec_and_origin(Ingredients& ingredients) {
  const Recipe& recipe = ingredients.recipe;
  Scores scores{static_cast<std::uint32_t>(recipe.classes), recipe.property.elements};
  if (recipe.classes == 1 || recipe.decider == Recipe::Decider::kCutoff) scores.cutoff = recipe.cutoff;
  if (recipe.source == Recipe::Source::kBox)
    return {property_spec(ingredients, whole_region(recipe, ingredients.columns), scores)};
  Region region = region_around(recipe, ingredients.columns, ingredients.sample, ingredients.place);
  MadeSpec made{.origin = Origin{recipe, ingredients.sample}};
  if (recipe.property.is_robustness()) {
    made.origin->label = recipe.label == Recipe::kOwnAnswer
                             ? scores.class_of(own_answer(ingredients).ranking())
                             : recipe.label;
    made.spec = keeps_class(region, scores, made.origin->label);
    return made;
  }
  made.spec = property_spec(ingredients, std::move(region), scores);
  if (recipe.property.has_two_rows())
    std::ranges::copy(ingredients.sample, std::back_inserter(made.origin->sample));
  return made;
}

}  // namespace

Columns plain_columns(const Recipe& recipe, const ReferenceModel& model) {
  Columns columns = model.columns();
  for (size_t input = 0, position = 0; const Port& port : model.network().inputs) {
    const bool stays = !recipe.arrays.empty() && recipe.arrays.at(position++) != recipe.array;
    for (InputColumn& column : std::span(columns).subspan(input, element_count(port.shape))) {
      if (stays) column.radius = 0;
      if (!stays && column.range.values.empty() && !column.is_text && !recipe.range.empty())
        column.range = {recipe.range.at(0), recipe.range.at(1)};
      ++input;
    }
  }
  apply_rules(parse_rules(recipe.columns), columns, model.strings(),
              [](size_t) { return std::vector<double>(); });
  return columns;
}

MadeSpec make_spec(Ingredients ingredients) {
  MadeSpec made = spec_and_origin(ingredients);
  made.spec.heeds_labels = ingredients.recipe.decider == Recipe::Decider::kLabel;
  return made;
}

}  // namespace harrow
