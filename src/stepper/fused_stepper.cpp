#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <utility>

#include "coverage/observe.h"
#include "engine/simd/simd_engine.h"
#include "engine/simd/tile.h"
#include "stepper/lane_kernels.h"
#include "stepper/stepper.h"

namespace harrow {
namespace {

/// The lanes that one tile holds, and their state. The last tile may have spare lanes, which stay at zero.
class TileRunner {
 public:
  TileRunner(const Dimensions& dimensions, int first, int used, int lanes)
      : outputs_(dimensions.outputs),
        first_(first),
        used_(used),
        lanes_(lanes),
        inputs_(dimensions.inputs),
        memory_((kBuffers * inputs_ + kStepRuleRows) * lanes_, 0.0F),
        best_margins_(used),
        views_(used),
        readings_(used),
        by_lane_(lanes, 0.0F) {}

  void run(const simd::Tile& tile, const Lanes& lanes, const Chunk& chunk, const Coverage& coverage) {
    const simd::TileState state = this->state();
    std::fill_n(tile.softness(), lanes_, 0.0F);
    std::fill_n(tile.leaks(), lanes_, 0.0F);
    constrained_.clear();
    for (size_t lane = 0; lane < used_; ++lane) {
      if (lanes.fresh[first_ + lane] != 0) begin_episode(state, lanes, lane);
      if (!lanes.constraints(first_ + lane).empty())
        constrained_.emplace_back(lane, &lanes.boxes[first_ + lane]->constraints);
      tile.softness()[lane] = lanes.softness[first_ + lane];
      tile.leaks()[lane] = lanes.leaks[first_ + lane];
    }
    const std::span margin_functions = std::span(lanes.margin_functions).subspan(first_, used_);
    for (int step = 0; step < chunk.steps; ++step) {
      const bool last = step + 1 == chunk.steps;
      for (size_t lane = 0; lane < used_; ++lane)
        by_lane_[lane] = lanes.sizes[(first_ + lane) * Chunk::kMostSteps + step];
      simd::move_lanes(state, by_lane_.data(), tile.inputs());
      for (const auto& [lane, constraints] : constrained_)
        constraints->apply(tile.inputs() + lane, lanes_, scratch_);
      look_through_views(tile, lanes, step);
      tile.forward();
      read_margins(tile, margin_functions, last || !chunk.last_counts_only);
      simd::latch_best(state, by_lane_.data());
      if (last) {
        const std::optional<NeuronReading> reading = coverage.criterion.reading();
        observation_ = observe(coverage, {std::span(lanes.sets).subspan(first_, used_), lanes_,
                                          reading ? tile.neurons(*reading) : nullptr, tile.outputs()});
      }
      if (!chunk.gradients) continue;
      differentiate(tile, margin_functions);
      pass_back_through_views(tile);
      for (const auto& [lane, constraints] : constrained_)
        constraints->pass_back(tile.gradients() + lane, lanes_, scratch_);
      simd::add_momentum(state, tile.gradients());
    }
  }

  void report(Outcome& outcome) const {
    std::ranges::copy(best_margins_, &outcome.best_margins[first_]);
    outcome.observation.append(observation_);
  }

  void read(float* simd::TileState::* buffer, int lane, std::span<float> position) {
    const float* values = state().*buffer + (lane - first_);
    for (size_t input = 0; input < inputs_; ++input) position[input] = values[input * lanes_];
  }

 private:
  static constexpr size_t kBuffers = 6;
  static constexpr size_t kStepRuleRows = 3;

  simd::TileState state() {
    const auto buffer = [&](size_t index) { return &memory_[index * inputs_ * lanes_]; };
    float* step_rules = buffer(kBuffers);
    return {inputs_,
            lanes_,
            buffer(0),
            buffer(1),
            buffer(2),
            buffer(3),
            buffer(4),
            buffer(5),
            step_rules,
            step_rules + lanes_,
            step_rules + 2 * lanes_};
  }

  void begin_episode(const simd::TileState& state, const Lanes& lanes, size_t lane) {
    for (size_t input = 0, from = (first_ + lane) * inputs_, to = lane; input < inputs_;
         ++input, ++from, to += lanes_) {
      state.position[to] = state.best[to] = lanes.starts[from];
      state.momentum[to] = 0;
      state.lower[to] = lanes.lower[from];
      state.upper[to] = lanes.upper[from];
      state.stride[to] = lanes.strides[from];
    }
    const StepRule& step_rule = lanes.step_rules[first_ + lane];
    state.persistence[lane] = step_rule.persistence;
    state.growth[lane] = step_rule.growth;
    state.shrinkage[lane] = step_rule.shrinkage;
    best_margins_[lane] = MarginFunction::kUnreachable;
  }

  [[nodiscard]] auto variables_of(const simd::Tile& tile, size_t lane) const {
    return [inputs = tile.inputs() + lane, outputs = tile.outputs() + lane,
            lanes = lanes_](const MarginFunction::Term& term) {
      return (term.input ? inputs : outputs)[term.index * lanes];
    };
  }

  /// Leaves in `by_lane_` which lanes have a new best.
  void read_margins(const simd::Tile& tile, std::span<const MarginFunction> margin_functions, bool counts) {
    for (size_t lane = 0; lane < used_; ++lane) {
      readings_[lane] = margin_functions[lane].read(variables_of(tile, lane));
      const float best = counts && views_[lane] == nullptr
                             ? std::max(best_margins_[lane], readings_[lane].margin)
                             : best_margins_[lane];
      by_lane_[lane] = best > best_margins_[lane] ? 1 : 0;
      best_margins_[lane] = best;
    }
  }

  void differentiate(const simd::Tile& tile, std::span<const MarginFunction> margin_functions) {
    float* weights = tile.output_weights();
    std::fill_n(weights, outputs_ * lanes_, 0.0F);
    direct_.clear();
    for (size_t lane = 0; lane < used_; ++lane) {
      margin_functions[lane].for_each_climbing_term(readings_[lane], variables_of(tile, lane),
                                                    [&](const MarginFunction::Term& term, float derivative) {
                                                      const size_t at = term.index * lanes_ + lane;
                                                      if (term.input) {
                                                        direct_.emplace_back(at, derivative);
                                                      } else {
                                                        weights[at] += derivative;
                                                      }
                                                    });
    }
    tile.backward();
    for (const auto& [at, coefficient] : direct_) tile.gradients()[at] += coefficient;
  }

  /// Moves one lane of `values` into `scratch_`, and leaves zeros.
  void take_column(float* values) {
    scratch_.resize(inputs_);
    for (size_t input = 0; input < inputs_; ++input)
      scratch_[input] = std::exchange(values[input * lanes_], 0);
  }

  void look_through_views(const simd::Tile& tile, const Lanes& lanes, int step) {
    for (size_t lane = 0; lane < used_ && !lanes.views.empty(); ++lane) {
      const int number = lanes.view_numbers[(first_ + lane) * Chunk::kMostSteps + step];
      views_[lane] = number == 0 ? nullptr : &lanes.views[number * inputs_];
      if (number == 0) continue;
      take_column(tile.inputs() + lane);
      for (size_t input = 0; input < inputs_; ++input)
        tile.inputs()[input * lanes_ + lane] = scratch_[views_[lane][input]];
    }
  }

  void pass_back_through_views(const simd::Tile& tile) {
    for (size_t lane = 0; lane < used_; ++lane) {
      if (views_[lane] == nullptr) continue;
      take_column(tile.gradients() + lane);
      for (size_t input = 0; input < inputs_; ++input)
        tile.gradients()[views_[lane][input] * lanes_ + lane] += scratch_[input];
    }
  }

  size_t outputs_;
  size_t first_;
  size_t used_;
  size_t lanes_;
  size_t inputs_;
  hwy::AlignedVector<float> memory_;
  std::vector<float> best_margins_;
  std::vector<const int*> views_;  // by lane, in this step; null for view 0
  std::vector<MarginFunction::Reading> readings_;
  std::vector<float> by_lane_;                    // an argument for a kernel
  std::vector<std::pair<size_t, float>> direct_;  // gradient of the rows that read inputs
  std::vector<std::pair<size_t, const InputConstraints*>> constrained_;  // the lanes that have constraints
  std::vector<float> scratch_;
  CoverageObservation observation_;
};

class FusedStepper : public Stepper {
 public:
  explicit FusedStepper(SimdEngine& engine) : engine_(engine) {}

  [[nodiscard]] bool asynchronous() const override { return false; }

  void launch(const Lanes& lanes, const Chunk& chunk, const Coverage& coverage) override {
    if (lanes.count != std::ssize(outcome_.best_margins)) resize(lanes.count);
    engine_.pool().for_each(runners_.size(), [&](size_t index, int /*thread*/) {
      runners_[index].run(simd::Tile(engine_.program()), lanes, chunk, coverage);
    });
  }

  Outcome& finish() override {
    outcome_.observation = {};
    for (const TileRunner& runner : runners_) runner.report(outcome_);
    return outcome_;
  }

  void read_best(int lane, std::span<float> position) override {
    runner_of(lane).read(&simd::TileState::best, lane, position);
  }

  void read_last(int lane, std::span<float> position) override {
    runner_of(lane).read(&simd::TileState::position, lane, position);
  }

 private:
  void resize(int lanes) {
    const int tile_lanes = engine_.program().lanes;
    runners_.clear();
    for (int first = 0; first < lanes; first += tile_lanes)
      runners_.emplace_back(engine_.dimensions(), first, std::min(tile_lanes, lanes - first), tile_lanes);
    outcome_.best_margins.resize(lanes);
  }

  TileRunner& runner_of(int lane) { return runners_[lane / engine_.program().lanes]; }

  SimdEngine& engine_;
  std::vector<TileRunner> runners_;
  Outcome outcome_;
};

}  // namespace

std::unique_ptr<Stepper> make_fused_stepper(SimdEngine& engine) {
  return std::make_unique<FusedStepper>(engine);
}

}  // namespace harrow
