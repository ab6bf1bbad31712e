#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "coverage/observe.h"
#include "engine/simd/columns.h"
#include "engine/simd/kernels.h"
#include "engine/simd/simd_engine.h"
#include "stepper/lane_kernels.h"
#include "stepper/starts.h"
#include "stepper/stepper.h"
#include "stepper/tile_balls.h"

namespace harrow {
namespace {

const auto cosine_shares = [] {
  std::array<float, StepSchedule::kCosinePoints> shares{};
  for (int point = 0; point < StepSchedule::kCosinePoints; ++point)
    shares[point] = StepSchedule::share_at(point);
  return shares;
}();

const Coverage no_coverage;

/// One for each lane of a tile.
using TileStarts = std::array<StartState, simd::kWideTile>;

/// The lanes that one tile holds, and their state. The last tile may have spare lanes, which stay at zero.
class TileRunner {
 public:
  TileRunner(const SimdEngine& engine, int first, int used)
      : tile_(engine.make_tile()),
        outputs_(engine.dimensions().outputs),
        kinks_(engine.dimensions().kinks),
        first_(first),
        used_(used),
        lanes_(tile_->lanes()),
        inputs_(engine.dimensions().inputs),
        memory_(LaneArrays::kCount * array_floats() + kStepRuleRows * lanes_, 0.0F),
        unpinned_(array_floats() / simd::vector_lanes() + kSpareMasks),
        widths_(kinks_.size() * lanes_, 0.0F),
        cooling_(widths_),
        best_(used),
        episodes_(used),
        sets_(used),
        readings_(used),
        sizes_(lanes_, 0.0F),
        improved_(lanes_, 0.0F) {}

  /// The lane, which is one of this tile's, begins an episode in the next run().
  void note_fresh(int lane) { fresh_.push_back(lane - first_); }

  /// Unless `start_outputs` is empty, it receives this tile's part of Outcome::start_outputs.
  void run(const Lanes& lanes, const Chunk& chunk, const Coverage& coverage, TileStarts& starts,
           std::span<float> start_outputs) {
    const simd::TileState state = enter(lanes, chunk, starts);
    ahead_ = nullptr;
    for (int step = 0; step < chunk.steps; ++step) {
      const bool last = step + 1 == chunk.steps;
      const bool observes = last && chunk.observes;
      follow_schedules(lanes, last);
      move(state, step > 0 && chunk.gradients ? tile_->gradients() : nullptr);
      for (const auto& [lane, constraints] : constrained_)
        constraints->apply(tile_->inputs() + lane, lanes_, scratch_);
      if (!lanes.views.empty()) look_through_views();
      tile_->forward({chunk.coarse && !lanes.precise[first_], chunk.gradients,
                      observes ? coverage.criterion.reading() : std::nullopt});
      for (size_t at = 0; step == 0 && !start_outputs.empty() && at < used_ * outputs_; ++at)
        start_outputs[first_ * outputs_ + at] = tile_->outputs()[at % outputs_ * lanes_ + at / outputs_];
      read_margins(last || !chunk.last_counts_only, chunk.gradients);
      if (last) {
        note_nonfinite();
        observation_ =
            observe(observes ? coverage : no_coverage, {sets_, lanes_, tile_->neurons(), tile_->outputs()});
      }
      if (!chunk.gradients) continue;
      if (last && chunk.ends_at_hits &&
          std::ranges::all_of(best_, [](const auto& best) { return best.margin >= kThinMargin; }))
        return;
      differentiate();
      if (!lanes.views.empty()) pass_back_through_views();
      for (const auto& [lane, constraints] : constrained_)
        constraints->pass_back(tile_->gradients() + lane, lanes_, scratch_);
    }
    if (chunk.gradients) simd::sweep_lanes(state, {tile_->gradients()});
    if (chunk.looks_ahead && lanes_ == 1 && !balls_) look_ahead(state);
  }

  void report(Outcome& outcome) const {
    if (!outcome.gains_ahead.empty()) {
      outcome.gains_ahead[first_] = ahead_ ? gain_ahead_ : 0;
      outcome.positions_ahead[first_] = ahead_;
    }
    for (size_t lane = 0; lane < used_; ++lane) {
      outcome.best_margins[first_ + lane] = best_[lane].margin;
      outcome.best_alternatives[first_ + lane] = best_[lane].alternative;
      outcome.nonfinite[first_ + lane] = std::isnan(zeros_[lane]) ? 1 : 0;
    }
    outcome.observation.append(observation_);
  }

  /// The first input of the position that is asked for.
  [[nodiscard]] const float* column_of(const PointRequest& request) {
    const size_t lane = request.lane - first_;
    return (request.best && improved_[lane] == 0 ? state().best : state().position) + lane;
  }

 private:
  static constexpr size_t kStepRuleRows = 3;
  /// Highway may touch 8 bytes for one mask.
  static constexpr size_t kSpareMasks = 3;

  struct Progress {
    const MarginFunction* margin_function = nullptr;
    float blend = 0;
    int steps = 0;
    /// In this step; null for view 0.
    const int* view = nullptr;
  };

  /// With a spare line, lest all arrays of a round size compete for the same places in the cache.
  [[nodiscard]] size_t array_floats() const {
    return simd::floats_for(inputs_, lanes_) + simd::floats_for(1, lanes_);
  }

  simd::TileState state() {
    float* rules = memory_.data() + LaneArrays::kCount * array_floats();
    const LaneArrays arrays = LaneArrays::at(memory_.data(), array_floats());
    return {arrays, inputs_, lanes_, rules, rules + lanes_, rules + 2 * lanes_, unpinned_.data()};
  }

  /// Has the fresh lanes begin, and notes what the lanes have in common.
  simd::TileState enter(const Lanes& lanes, const Chunk& chunk, TileStarts& starts) {
    const std::span<const Lane> all = std::span(lanes.all).subspan(first_, used_);
    const bool one_box = std::ranges::all_of(all, [&](const Lane& lane) { return lane.box == all[0].box; });
    confine(lanes, one_box ? all[0].box : kNoEntry, chunk);
    tile_->enter();
    simd::TileState state = this->state();
    for (const size_t lane : fresh_) begin_episode(state, lanes, lane);
    if (!fresh_.empty()) place_starts(state, lanes, starts);
    fresh_.clear();
    const bool whole_boxes =
        std::ranges::none_of(all, [](const Lane& lane) { return lane.start.move == Start::Move::kNearby; });
    if (one_box && whole_boxes && lanes_ > 1) {
      state.common_lower = lanes.boxes[all[0].box].lower.data();
      state.common_upper = lanes.boxes[all[0].box].upper.data();
    }
    state.steady = std::ranges::all_of(all, [](const Lane& lane) { return lane.rule.is_steady(); });
    state.even = state.steady && whole_boxes;
    constrained_.clear();
    for (size_t lane = 0; lane < used_; ++lane) {
      if (const InputConstraints& constraints = lanes.boxes[all[lane].box].constraints; !constraints.empty())
        constrained_.emplace_back(lane, &constraints);
    }
    return state;
  }

  /// Keeps the tile confined while all lanes have one `box`, and the network sees nothing outside it.
  void confine(const Lanes& lanes, int box, const Chunk& chunk) {
    const bool shared = box != kNoEntry && lanes.boxes[box].constraints.empty() && lanes.views.empty();
    if (shared && box == confining_box_) return;
    confining_box_ = shared && chunk.gradients ? box : kNoEntry;
    confining_box_ == kNoEntry ? tile_->confine({}, {})
                               : tile_->confine(lanes.boxes[box].lower, lanes.boxes[box].upper);
  }

  /// Takes the next step of a tile's only lane, in a copy.
  void look_ahead(simd::TileState state) {
    const size_t floats = array_floats();
    hwy::AlignedVector<float> room(state.position, state.position + floats);
    room.resize(2 * floats);
    state.position = room.data();
    simd::sweep_lanes(state, {.sizes = sizes_.data(), .points = &room[floats]});
    gain_ahead_ = 0;
    for (size_t input = 0; input < inputs_; ++input)
      gain_ahead_ += (room[floats + input] - tile_->inputs()[input]) * tile_->gradients()[input];
    ahead_ = share({room.data(), room.data() + inputs_});
  }

  void begin_episode(const simd::TileState& state, const Lanes& lanes, size_t lane) {
    const Lane& own = lanes.all[first_ + lane];
    if (const Ball* ball = lanes.boxes[own.box].ball.get()) {
      if (!balls_) balls_.emplace(ball->norm, inputs_, lanes_);
      balls_->begin_episode(lane, *ball, own.ball);
    }
    tile_->drop_anchor();
    improved_[lane] = 1;
    state.persistence[lane] = own.rule.persistence;
    state.growth[lane] = own.rule.growth;
    state.shrinkage[lane] = own.rule.shrinkage;
    for (size_t kink = 0, to = lane; kink < kinks_.size(); ++kink, to += lanes_) {
      const float spread = own.spreads == kNoEntry ? 0 : lanes.spreads[own.spreads][kink];
      widths_[to] = spread * own.annealing.first.of(kinks_[kink]);
      cooling_[to] = own.annealing.cooling.of(kinks_[kink]);
    }
    best_[lane] = {};
    episodes_[lane] = {&lanes.margin_functions[own.margin_function], own.blend};
    sets_[lane] = own.set;
  }

  /// Of all fresh lanes together, by blocks of inputs that stay in cache.
  void place_starts(const simd::TileState& state, const Lanes& lanes, TileStarts& starts) {
    constexpr size_t kBlock = 1024;
    static constexpr std::array<float, kBlock> kNoMomentum{};
    std::array<const float*, simd::kWideTile> arrays{};
    for (size_t first = 0; first < inputs_; first += kBlock) {
      const size_t count = std::min(kBlock, inputs_ - first);
      for (const size_t lane : fresh_) {
        const Lane& own = lanes.all[first_ + lane];
        starts[lane].make(lanes, own, first, count);
        if (balls_) balls_->bound(lane, *lanes.boxes[own.box].ball, starts[lane], first);
      }
      const auto place = [&](float* tile, std::vector<float> StartState::* values) {
        for (const size_t lane : fresh_)
          arrays[lane] = values == nullptr ? kNoMomentum.data() : (starts[lane].*values).data();
        simd::write_columns(std::span(arrays).first(lanes_), count, tile + first * lanes_);
      };
      place(state.position, &StartState::position);
      place(state.lower, &StartState::lower);
      place(state.upper, &StartState::upper);
      place(state.stride, &StartState::strides);
      place(state.momentum, nullptr);
    }
  }

  /// Takes in the last step's `gradients`, which may be null, and takes the next.
  void move(const simd::TileState& state, const float* gradients) {
    if (!balls_)
      return simd::sweep_lanes(state, {gradients, improved_.data(), sizes_.data(), tile_->inputs()});
    simd::sweep_lanes(state, {gradients, improved_.data()});
    balls_->move(state, sizes_, tile_->inputs());
    simd::sweep_lanes(state, {.sizes = sizes_.data(), .points = tile_->inputs()});
  }

  void follow_schedules(const Lanes& lanes, bool last) {
    std::ranges::copy(widths_, tile_->widths());
    std::ranges::transform(widths_, cooling_, widths_.begin(), std::multiplies());
    for (size_t lane = 0; lane < used_; ++lane) {
      const Lane& own = lanes.all[first_ + lane];
      const int step = episodes_[lane].steps++;
      sizes_[lane] = own.schedule.size_at(step, cosine_shares.data());
      const int view = last || lanes.views.empty() ? 0 : lanes.view_at(own, step);
      episodes_[lane].view = view == 0 ? nullptr : &lanes.views[view * inputs_];
    }
  }

  [[nodiscard]] auto variables_of(size_t lane) const {
    return [inputs = tile_->inputs() + lane, outputs = tile_->outputs() + lane,
            lanes = lanes_](const MarginFunction::Term& term) {
      return (term.input ? inputs : outputs)[term.index * lanes];
    };
  }

  void read_margins(bool counts, bool climbs) {
    task_slopes_.assign(climbs && episodes_[0].margin_function->task ? used_ * outputs_ : 0, 0.0F);
    for (size_t lane = 0; lane < used_; ++lane) {
      const std::span<float> slopes = task_slopes_.empty()
                                          ? std::span<float>()
                                          : std::span(task_slopes_).subspan(lane * outputs_, outputs_);
      readings_[lane] = episodes_[lane].margin_function->read(variables_of(lane), slopes);
      const float score = balls_ ? balls_->score(lane, readings_[lane].margin) : readings_[lane].margin;
      const bool improves = counts && episodes_[lane].view == nullptr && score > best_[lane].margin;
      improved_[lane] = improves ? 1 : 0;
      if (improves) best_[lane] = {score, readings_[lane].alternative};
    }
  }

  void note_nonfinite() {
    zeros_.assign(lanes_, 0);
    const float* values = tile_->outputs();
    for (size_t output = 0; output < outputs_; ++output, values += lanes_) {
      for (size_t lane = 0; lane < lanes_; ++lane) zeros_[lane] += 0 * values[lane];
    }
  }

  void differentiate() {
    float* weights = tile_->output_weights();
    std::fill_n(weights, outputs_ * lanes_, 0.0F);
    for (size_t lane = 0, at = 0; at < task_slopes_.size(); ++lane) {
      for (size_t output = 0; output < outputs_; ++output)
        weights[output * lanes_ + lane] = task_slopes_[at++];
    }
    direct_.clear();
    for (size_t lane = 0; lane < used_; ++lane) {
      episodes_[lane].margin_function->view().for_each_climbing_term(
          readings_[lane], variables_of(lane),
          [&](const MarginFunction::Term& term, float derivative) {
            const size_t at = term.index * lanes_ + lane;
            if (term.input) {
              direct_.emplace_back(at, derivative);
            } else {
              weights[at] += derivative;
            }
          },
          episodes_[lane].blend);
    }
    tile_->backward();
    for (const auto& [at, coefficient] : direct_) tile_->gradients()[at] += coefficient;
  }

  /// Moves one lane of `values` into `scratch_`, and leaves zeros.
  void take_column(float* values) {
    scratch_.resize(inputs_);
    for (size_t input = 0; input < inputs_; ++input)
      scratch_[input] = std::exchange(values[input * lanes_], 0);
  }

  void look_through_views() {
    for (size_t lane = 0; lane < used_; ++lane) {
      if (episodes_[lane].view == nullptr) continue;
      take_column(tile_->inputs() + lane);
      for (size_t input = 0; input < inputs_; ++input)
        tile_->inputs()[input * lanes_ + lane] = scratch_[episodes_[lane].view[input]];
    }
  }

  void pass_back_through_views() {
    for (size_t lane = 0; lane < used_; ++lane) {
      if (episodes_[lane].view == nullptr) continue;
      take_column(tile_->gradients() + lane);
      for (size_t input = 0; input < inputs_; ++input)
        tile_->gradients()[episodes_[lane].view[input] * lanes_ + lane] += scratch_[input];
    }
  }

  std::unique_ptr<simd::Tile> tile_;
  size_t outputs_;
  std::span<const Kink> kinks_;
  size_t first_;
  size_t used_;
  size_t lanes_;
  size_t inputs_;
  hwy::AlignedVector<float> memory_;
  std::vector<std::uint16_t> unpinned_;
  std::vector<float> widths_, cooling_;  // [kink][lane]
  std::vector<MarginFunction::Reading> best_;
  std::vector<Progress> episodes_;
  std::vector<int> sets_;
  std::vector<size_t> fresh_;
  std::vector<MarginFunction::Reading> readings_;
  std::vector<float> task_slopes_;  // [lane][output]; all lanes have a TaskMargin, or none
  std::vector<float> sizes_;        // by lane, of this step
  std::vector<float> improved_;     // by lane; not 0 while its position is its best, and has yet to be copied
  std::vector<std::pair<size_t, float>> direct_;  // gradient of the rows that read inputs
  std::vector<std::pair<size_t, const InputConstraints*>> constrained_;  // the lanes that have constraints
  std::vector<float> zeros_;  // by lane; NaN where an output was not finite
  std::vector<float> scratch_;
  CoverageObservation observation_;
  int confining_box_ = kNoEntry;
  Floats ahead_;  // may be null; see Outcome::gains_ahead
  float gain_ahead_ = 0;
  std::optional<TileBalls> balls_;
};

class FusedStepper : public Stepper {
 public:
  FusedStepper(SimdEngine& engine, const Pace& pace)
      : Stepper(pace), engine_(engine), starts_(engine.pool().size()) {}

  void launch(const Lanes& lanes, const Chunk& chunk, const Coverage& coverage) override {
    if (runners_.empty()) make_runners(lanes.count());
    for (const int lane : lanes.fresh) runner_of(lane).note_fresh(lane);
    engine_.pool().for_each(runners_.size(), [&](size_t index, int thread) {
      runners_[index].run(lanes, chunk, coverage, starts_[thread], outcome_.start_outputs);
    });
    outcome_.gains_ahead.resize(chunk.looks_ahead && engine_.tile_lanes() == 1 ? lanes.count() : 0);
    outcome_.positions_ahead.resize(outcome_.gains_ahead.size());
  }

  Outcome& finish() override {
    outcome_.observation = {};
    for (const TileRunner& runner : runners_) runner.report(outcome_);
    return outcome_;
  }

  std::vector<std::vector<float>> read(std::span<const PointRequest> requests) override {
    const size_t inputs = engine_.dimensions().inputs;
    std::vector<std::vector<float>> positions(requests.size());
    std::vector<simd::ColumnCopy> copies;
    for (size_t i = 0; i < requests.size(); ++i) {
      positions[i].resize(inputs);
      copies.push_back({runner_of(requests[i].lane).column_of(requests[i]), positions[i].data()});
    }
    simd::read_columns(copies, inputs, engine_.tile_lanes());
    return positions;
  }

 private:
  void make_runners(int lanes) {
    const int tile_lanes = engine_.tile_lanes();
    for (int first = 0; first < lanes; first += tile_lanes)
      runners_.emplace_back(engine_, first, std::min(tile_lanes, lanes - first));
    if (pace().reports_starts)
      outcome_.start_outputs.resize(static_cast<size_t>(lanes) * engine_.dimensions().outputs);
    outcome_.best_margins.resize(lanes);
    outcome_.best_alternatives.resize(lanes);
    outcome_.nonfinite.resize(lanes);
  }

  TileRunner& runner_of(int lane) { return runners_[lane / engine_.tile_lanes()]; }

  SimdEngine& engine_;
  std::vector<TileStarts> starts_;  // by thread
  std::vector<TileRunner> runners_;
  Outcome outcome_;
};

}  // namespace

std::unique_ptr<Stepper> make_fused_stepper(SimdEngine& engine, const Pace& pace) {
  return std::make_unique<FusedStepper>(engine, pace);
}

}  // namespace harrow
