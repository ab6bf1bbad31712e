#include "stepper/kernel/kernel_stepper.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "stepper/kernel/goals.h"
#include "stepper/kernel/lane_step.h"
#include "stepper/starts.h"

namespace harrow::kernel {
namespace {

static_assert(kRamp == Kink::kRamp && kLeastWidth == Kink::kLeastWidth);
static_assert(sizeof(Jobs) <= 4096);

class KernelStepper : public Stepper {
 public:
  KernelStepper(const Binding& binding, const Pace& pace)
      : Stepper(pace), network_(binding.network), layout_(network_.layout), launcher_(binding.launcher) {}
  KernelStepper(const KernelStepper&) = delete;
  KernelStepper& operator=(const KernelStepper&) = delete;

  ~KernelStepper() override {
    try {
      if (ticket_) launcher_->wait(*ticket_);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next launch reports it
    }
  }

  void launch(const Lanes& lanes, const Chunk& chunk, const Coverage& coverage) override {
    if (!lanes.views.empty() || !observes(coverage.criterion))
      throw std::logic_error("the kernel does not cover this chunk");
    coverage_ = &coverage;
    std::vector<const Buffer*> uploads;
    if (!state_) {
      allocate(lanes.count());
      uploads.push_back(weights_.get());
    }
    if (const std::array versions = {lanes.boxes.version(), lanes.margin_functions.version()};
        std::exchange(versions_, versions) != versions) {
      pack_goals(lanes);
      uploads.push_back(goals_.get());
    }
    for (const int lane : lanes.fresh) begin_episode(lanes, lane);
    uploads.push_back(state_.get());
    const Job job{.layout = reinterpret_cast<const Layout*>(weights_->on_device()),
                  .records = reinterpret_cast<float*>(state_->on_device()),
                  .firings = reinterpret_cast<int*>(state_->on_device() + record_bytes()),
                  .goals = reinterpret_cast<const char*>(goals_->on_device()),
                  .box_entries = box_entries_,
                  .lanes = lanes_,
                  .blocks = blocks(),
                  .steps = chunk.steps,
                  .threshold = coverage.criterion.threshold,
                  .gradients = chunk.gradients,
                  .last_counts_only = chunk.last_counts_only};
    ticket_ = launcher_->submit(job, layout_.end * sizeof(float), uploads, *state_);
    ++counts_.chunks;
    ++counts_.kernel_chunks;
    counts_.copies += std::ssize(uploads) + 1;
    counts_.kernel_launches += ticket_->leads ? 1 : 0;
  }

  Outcome& finish() override {
    launcher_->wait(*std::exchange(ticket_, nullptr));
    for (int lane = 0; lane < lanes_; ++lane) {
      const Episode& episode = record(lane).episode();
      outcome_.best_margins[lane] = episode.best_margin;
      outcome_.best_alternatives[lane] = static_cast<int>(episode.best_alternative);
      outcome_.nonfinite[lane] = static_cast<int>(episode.nonfinite > 0);
    }
    observe();
    return outcome_;
  }

  std::vector<std::vector<float>> read(std::span<const PointRequest> requests) override {
    std::vector<std::vector<float>> positions;
    for (const auto& [lane, best] : requests) {
      const float* position = best ? record(lane).arrays().best : record(lane).arrays().position;
      positions.emplace_back(position, position + layout_.inputs);
    }
    return positions;
  }

  void report(DeviceCounts& counts) override { counts += std::exchange(counts_, {}); }

 private:
  [[nodiscard]] int blocks() const { return (lanes_ + layout_.lanes - 1) / layout_.lanes; }
  [[nodiscard]] size_t record_bytes() const { return sizeof(float) * lanes_ * layout_.record_floats; }
  [[nodiscard]] Record record(int lane) const { return {records_, lane, layout_}; }

  void allocate(int lanes) {
    lanes_ = lanes;
    const std::span<const std::byte> weights = std::as_bytes(std::span(network_.weights));
    weights_ = launcher_->device().allocate(sizeof(Layout) + weights.size());
    std::memcpy(weights_->on_host().data(), &layout_, sizeof(Layout));
    std::ranges::copy(weights, &weights_->on_host()[sizeof(Layout)]);
    state_ = launcher_->device().allocate(record_bytes() + sizeof(int) * blocks() * layout_.neurons);
    records_ = reinterpret_cast<float*>(state_->on_host().data());
    outcome_.best_margins.resize(lanes);
    outcome_.best_alternatives.resize(lanes);
    outcome_.nonfinite.resize(lanes);
  }

  void pack_goals(const Lanes& lanes) {
    const Goals goals(lanes);
    // With room to grow, since freeing memory waits for all that the device has to do.
    if (!goals_ || goals_->on_host().size() < goals.bytes.size())
      goals_ = launcher_->device().allocate(4 * goals.bytes.size());
    std::ranges::copy(goals.bytes, goals_->on_host().begin());
    box_entries_ = goals.box_entries;
  }

  void begin_episode(const Lanes& lanes, int lane) {
    const Lane& own = lanes.all[lane];
    const Record to = record(lane);
    to.episode() = {.box = static_cast<float>(own.box),
                    .margin_function = static_cast<float>(own.margin_function),
                    .size = own.schedule.size,
                    .decay_steps = static_cast<float>(own.schedule.decay_steps),
                    .rule = own.rule,
                    .blend = own.blend,
                    .is_observed = own.set == kUnobserved ? 0.0F : 1.0F,
                    .best_margin = MarginFunction::kUnreachable};
    start_.make(lanes, own);
    const LaneArrays arrays = to.arrays();
    std::ranges::copy(start_.position, arrays.position);
    std::ranges::copy(start_.position, arrays.best);
    std::ranges::copy(start_.lower, arrays.lower);
    std::ranges::copy(start_.upper, arrays.upper);
    std::ranges::copy(start_.strides, arrays.stride);
    std::fill_n(arrays.momentum, layout_.inputs, 0.0F);
    for (int kink = 0; kink < layout_.kinks; ++kink) {
      to.widths()[kink] =
          own.spreads == kNoEntry ? 0 : lanes.spreads[own.spreads][kink] * own.annealing.first.bends;
      to.cooling()[kink] = own.annealing.cooling.bends;
    }
  }

  /// Of the lanes that reach a new cell, it names only the first of each block.
  void observe() {
    CoverageObservation& observation = outcome_.observation = {};
    observation.novel.resize(lanes_);
    const auto* firings = reinterpret_cast<const int*>(&state_->on_host()[record_bytes()]);
    for (int cell = 0; cell < coverage_->criterion.cells; ++cell) {
      for (int block = 0; block < blocks() && coverage_->map.cells()[cell] == 0; ++block) {
        const int lane = firings[block * layout_.neurons + cell];
        if (lane < 0) continue;
        observation.novel[lane] = 1;
        observation.cells.push_back(cell);
        observation.lanes.push_back(lane);
      }
    }
  }

  const Network& network_;
  const Layout& layout_;
  std::shared_ptr<Launcher> launcher_;
  const Coverage* coverage_ = nullptr;
  int lanes_ = 0;
  std::unique_ptr<Buffer> weights_, goals_;
  std::unique_ptr<Buffer> state_;  // the records, and then the firings
  float* records_ = nullptr;       // on the host
  std::array<std::int64_t, 2> versions_{};
  int box_entries_ = 0;
  std::shared_ptr<Launcher::Ticket> ticket_;
  StartState start_;
  DeviceCounts counts_;
  Outcome outcome_;
};

}  // namespace

bool observes(const CriterionChoice& criterion) {
  return criterion.kind == Criterion::Kind::kNone || criterion.kind == Criterion::Kind::kFiring;
}

std::unique_ptr<Stepper> make_stepper(const Binding& binding, const Pace& pace) {
  return std::make_unique<KernelStepper>(binding, pace);
}

}  // namespace harrow::kernel
