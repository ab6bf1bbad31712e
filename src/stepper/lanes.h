#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "spec/box.h"
#include "spec/margin_function.h"

namespace harrow {

/// A hit with less margin than this could vanish in another runtime's last digits.
constexpr float kThinMargin = 1e-4F;

/// What all lanes do in one call of a stepper. Each step moves by the sign of the momentum, evaluates, and
/// adds the gradient, divided by its mean magnitude, to the momentum. An episode's first step thus evaluates
/// its start.
struct Chunk {
  static constexpr int kMostSteps = 16;

  int steps = 1;
  bool gradients = true;
  /// Only the last step's point can become a lane's best.
  bool last_counts_only = false;

  auto operator<=>(const Chunk&) const = default;
};

/// How a lane's steps follow from its gradients.
struct StepRule {
  /// Strides do not grow or shrink past these.
  static constexpr float kLongestStride = 0.5F;
  static constexpr float kShortestStride = 1e-8F;

  /// The share of the momentum that outlasts a step.
  float persistence = 0;
  /// After each step, an input's stride is multiplied by `shrinkage` if its momentum has turned, and else by
  /// `growth`.
  float growth = 1;
  float shrinkage = 1;
};

/// The seam between the scheduler and a stepper: plain data for each lane.
struct Lanes {
  Lanes(int lane_count, int input_count)
      : count(lane_count),
        inputs(input_count),
        starts(static_cast<size_t>(count) * inputs),
        lower(starts.size()),
        upper(starts.size()),
        strides(starts.size()),
        boxes(count),
        margin_functions(count),
        softness(count),
        step_rules(count),
        fresh(count),
        leaks(count),
        sets(count),
        sizes(static_cast<size_t>(count) * Chunk::kMostSteps),
        view_numbers(sizes.size()) {}

  /// One lane's part of a [lane][input] buffer.
  template <typename Buffer>
  [[nodiscard]] auto of(Buffer& buffer, int lane) const {
    return std::span(buffer).subspan(static_cast<size_t>(lane) * inputs, inputs);
  }

  /// Makes `box` the lane's.
  void enter(int lane, std::shared_ptr<const Box> box) {
    std::ranges::copy(box->lower, of(lower, lane).begin());
    std::ranges::copy(box->upper, of(upper, lane).begin());
    boxes[lane] = std::move(box);
  }

  [[nodiscard]] std::span<const InputConstraint> constraints(size_t lane) const {
    return boxes[lane] ? std::span(boxes[lane]->constraints.all) : std::span<const InputConstraint>();
  }

  int count;
  int inputs;

  // A stepper reads these when a lane is fresh.
  std::vector<float> starts;  // positions
  std::vector<float> lower;
  std::vector<float> upper;
  /// How far a step of size 1 moves each input's position.
  std::vector<float> strides;
  /// The box that `lower` and `upper` are all or a part of, for its constraints. Null for none.
  std::vector<std::shared_ptr<const Box>> boxes;
  std::vector<MarginFunction> margin_functions;
  std::vector<float> softness;
  std::vector<StepRule> step_rules;

  // And these for every chunk.
  /// The lane begins a new episode: it forgets its momentum and its best point.
  std::vector<std::uint8_t> fresh;
  std::vector<float> leaks;
  /// See Criterion::set_of().
  std::vector<int> sets;
  /// [lane][step]
  std::vector<float> sizes;
  /// [lane][step]: the view through which the network sees the point. Only view 0, which moves nothing, can
  /// give a lane its best margin.
  std::vector<int> view_numbers;

  /// [view][input]: the input that the network gets in place of each. Empty for none but view 0.
  std::vector<int> views;
};

}  // namespace harrow
