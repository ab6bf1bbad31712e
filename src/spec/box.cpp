#include "spec/box.h"

#include <algorithm>
#include <cmath>

#include "spec/clause_builder.h"

namespace harrow {
namespace {

constexpr float kLargest = std::numeric_limits<float>::max();

float nearest_float(double value) {
  return static_cast<float>(std::clamp<double>(value, -kLargest, kLargest));
}

/// The hull as a sparse, sorted list: an input that is missing is unbounded.
std::vector<Bound> sparse_hull(const Clause& clause) {
  Clause all{.bounds = clause.bounds};
  for (const Choice& choice : clause.choices) {
    if (choice.alternatives.empty()) continue;
    std::vector<Bound> widest = sparse_hull(choice.alternatives[0]);
    for (const Clause& alternative : std::span(choice.alternatives).subspan(1)) {
      if (widest.empty()) break;
      const std::vector<Bound> other = sparse_hull(alternative);
      for (Bound& bound : widest) {
        const auto match = std::ranges::lower_bound(other, bound.input, {}, &Bound::input);
        const Bound same = match != other.end() && match->input == bound.input ? *match : Bound{};
        bound = {bound.input, bound.strict && same.strict, std::min(bound.low, same.low),
                 std::max(bound.high, same.high)};
      }
    }
    all.bounds.insert(all.bounds.end(), widest.begin(), widest.end());
  }
  merge_bounds(all);
  return std::move(all.bounds);
}

std::vector<Bound> unbounded(std::uint32_t inputs) {
  std::vector<Bound> bounds(inputs);
  for (std::uint32_t input = 0; input < inputs; ++input) bounds[input].input = input;
  return bounds;
}

}  // namespace

std::vector<Bound> hull(const Spec& spec) {
  std::vector<Bound> bounds = unbounded(spec.inputs);
  for (const Bound& bound : sparse_hull(spec.formula)) bounds[bound.input] = bound;
  return bounds;
}

Box round_inward(std::span<const Bound> bounds) {
  Box box;
  box.lower.reserve(bounds.size());
  box.upper.reserve(bounds.size());
  for (const Bound& bound : bounds) {
    float lower = nearest_float(bound.low);
    float upper = nearest_float(bound.high);
    if (lower < bound.low) lower = std::nextafter(lower, kLargest);
    if (upper > bound.high) upper = std::nextafter(upper, -kLargest);
    if (lower > upper) lower = upper = nearest_float(bound.low / 2 + bound.high / 2);
    box.empty = box.empty || bound.low > bound.high;
    box.lower.push_back(lower);
    box.upper.push_back(upper);
  }
  return box;
}

Box box_of(const Spec& spec, const Target& target) {
  std::vector<Bound> bounds = unbounded(spec.inputs);
  for (const Clause* clause : target) {
    for (const Bound& bound : clause->bounds) {
      bounds[bound.input].low = std::max(bounds[bound.input].low, bound.low);
      bounds[bound.input].high = std::min(bounds[bound.input].high, bound.high);
    }
  }
  return round_inward(bounds);
}

}  // namespace harrow
