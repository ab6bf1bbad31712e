#pragma once

#include <span>
#include <vector>

#include "engine/engine.h"
#include "harrow/store.h"
#include "problem/domain.h"

namespace harrow {

using Point = std::vector<float>;

/// A finding, as the search would see it.
struct Case {
  Case(const Finding& finding, const Domain& domain);

  std::int64_t row;
  std::int64_t label;
  /// The class that wins, or without a label the disjunct that holds, counted from 1.
  std::int64_t outcome = 0;
  /// That disjunct. It points into the domain's spec.
  Disjunct disjunct;
  std::shared_ptr<const Box> box;
  MarginFunction margin_function;
  Point point;
  Point original;
};

/// An engine, for points that each have a margin function of their own.
class Probe {
 public:
  explicit Probe(Engine& engine) : engine_(engine) {}

  [[nodiscard]] std::vector<Point> outputs(std::span<const Point> points) const;
  /// Scaled; see NeuronReading.
  [[nodiscard]] std::vector<Point> neurons(std::span<const Point> points) const;
  /// Of each point, for the margin function of the case at its place.
  [[nodiscard]] std::vector<float> margins(std::span<const Case* const> cases,
                                           std::span<const Point> points) const;
  /// Of those margins, with surrogates.
  [[nodiscard]] std::vector<Point> gradients(std::span<const Case* const> cases,
                                             std::span<const Point> points) const;
  /// Of the case's box. Null if no kink needs them; see kJumpsOnly.
  [[nodiscard]] Floats spreads(const Case& one) const;

 private:
  /// Returns what the pass writes to `result`, which has `width` values for each point.
  std::vector<Point> run(std::span<const Point> points, std::span<float> Pass::* result, int width,
                         std::span<const Point> weights = {}, std::span<const Point> widths = {}) const;

  Engine& engine_;
};

/// Up to `most` of `items`, evenly spread.
template <typename T>
std::vector<T> thinned(const std::vector<T>& items, size_t most) {
  std::vector<T> kept;
  const size_t count = std::min(most, items.size());
  kept.reserve(count);
  for (size_t i = 0; i < count; ++i) kept.push_back(items[i * items.size() / count]);
  return kept;
}

}  // namespace harrow
