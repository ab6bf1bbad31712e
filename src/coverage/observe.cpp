#include "coverage/observe.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace harrow {
namespace {

using Kind = Criterion::Kind;

class Observer {
 public:
  Observer(const Coverage& coverage, const Observed& lanes)
      : coverage_(coverage), criterion_(coverage.criterion), lanes_(lanes), count_(lanes.sets.size()) {
    observation_.novel.resize(count_);
  }

  CoverageObservation run() && {
    if (criterion_.kind == Kind::kTensorFuzz) compare_signatures();
    if (criterion_.kind == Kind::kTknc) rank_layers();
    if (criterion_.kind == Kind::kCritical) observation_.distances.resize(count_);
    for (int neuron = 0; neuron < criterion_.neurons; ++neuron) {
      switch (criterion_.kind) {
        case Kind::kFiring:
        case Kind::kNc: beyond(neuron, 1, criterion_.threshold, neuron); break;
        case Kind::kSnac: beyond(neuron, 1, criterion_.high[neuron], neuron); break;
        case Kind::kNbc:
          beyond(neuron, -1, criterion_.low[neuron], 2 * neuron);
          beyond(neuron, 1, criterion_.high[neuron], 2 * neuron + 1);
          break;
        case Kind::kKmnc: section(neuron); break;
        case Kind::kCritical: compare_with_class(neuron); break;
        default: return std::move(observation_);
      }
    }
    for (float& distance : observation_.distances)
      distance /= static_cast<float>(std::max(criterion_.neurons, 1));
    return std::move(observation_);
  }

 private:
  [[nodiscard]] std::span<const float> values(int neuron) const {
    return {lanes_.neurons + neuron * lanes_.stride, count_};
  }

  void reach(size_t lane, int cell) {
    if (coverage_.map.cells()[cell] != 0 || lanes_.sets[lane] == kUnobserved) return;
    observation_.novel[lane] = 1;
    observation_.cells.push_back(cell);
    observation_.lanes.push_back(static_cast<int>(lane));
  }

  /// The lanes in which the neuron is above `limit` reach `cell`; for a `side` of -1, those below.
  void beyond(int neuron, float side, float limit, int cell) {
    if (coverage_.map.cells()[cell] != 0) return;
    const auto passes = [=](float value) { return side * value > side * limit; };
    int passing = 0;  // nearly always none, so count first in a loop that vectorizes
    for (const float value : values(neuron)) passing += passes(value) ? 1 : 0;
    for (size_t lane = 0; lane < count_ && passing > 0; ++lane) {
      if (passes(values(neuron)[lane])) reach(lane, cell);
    }
  }

  void section(int neuron) {
    const float low = criterion_.low[neuron];
    const float high = criterion_.high[neuron];
    const auto k = static_cast<float>(criterion_.k);
    for (size_t lane = 0; lane < count_ && low < high; ++lane) {
      const float value = values(neuron)[lane];
      if (low <= value && value <= high)
        reach(lane,
              neuron * criterion_.k + static_cast<int>(std::min(k - 1, (value - low) / (high - low) * k)));
    }
  }

  void compare_with_class(int neuron) {
    for (size_t lane = 0; lane < count_; ++lane) {
      if (lanes_.sets[lane] == kUnobserved) continue;
      const bool active = values(neuron)[lane] > criterion_.threshold;
      const int cell =
          criterion_.critical_cells[static_cast<size_t>(lanes_.sets[lane]) * criterion_.neurons + neuron];
      observation_.distances[lane] += active != (cell != Criterion::kNoCell) ? 1 : 0;
      if (active && cell != Criterion::kNoCell) reach(lane, cell);
    }
  }

  /// Among equals the lower number ranks first, and NaN ranks last.
  void rank_layers() {
    std::vector<std::pair<float, int>> order;
    for (const Criterion::Part& layer : criterion_.parts) {
      const int top = std::min(criterion_.k, layer.cells);
      for (size_t lane = 0; lane < count_; ++lane) {
        order.clear();
        for (int neuron = layer.first; neuron < layer.first + layer.cells; ++neuron)
          order.emplace_back(std::isnan(values(neuron)[lane]) ? INFINITY : -values(neuron)[lane], neuron);
        std::ranges::nth_element(order, order.begin() + top - 1);
        for (const auto& [value, neuron] : std::span(order).first(top)) reach(lane, neuron);
      }
    }
  }

  void compare_signatures() {
    const size_t width = coverage_.signatures.width();
    for (size_t lane = 0; lane < count_; ++lane) {
      for (size_t output = 0; output < width; ++output)
        observation_.signatures.push_back(lanes_.outputs[output * lanes_.stride + lane]);
      observation_.novel[lane] =
          lanes_.sets[lane] != kUnobserved &&
                  coverage_.signatures.is_far(std::span(observation_.signatures).last(width),
                                              criterion_.threshold)
              ? 1
              : 0;
    }
  }

  const Coverage& coverage_;
  const Criterion& criterion_;
  const Observed& lanes_;
  size_t count_;
  CoverageObservation observation_;
};

}  // namespace

CoverageObservation observe(const Coverage& coverage, const Observed& lanes) {
  return Observer(coverage, lanes).run();
}

}  // namespace harrow
