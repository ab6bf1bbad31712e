#include "torch/stepper/tensor_stepper.h"

#include <numbers>

#include "torch/engine/fusion.h"
#include "torch/engine/torch_engine.h"
#include "torch/out_of_memory.h"

namespace harrow {
namespace {

// The rule of stepper/step_rule-inl.h, as fusions. Tests hold the two to the same steps.
/// The position, and its point.
HARROW_FUSION(
    kMoved, (float position, float momentum, float stride, float size, float lower, float upper) {
      const float next = within(position + sign_of(momentum) * stride * size, 0, 1);
      return Both{next, between(next, lower, upper)};
    });

/// The momentum, and the stride.
HARROW_FUSION(
    kPushed, (float momentum, float stride, float gradient, float length, float persistence, float growth,
              float shrinkage, float shortest, float longest) {
      const float after = momentum * persistence + finite_or_zero(gradient / length);
      const float next = stride * (sign_of(momentum) * after < 0 ? shrinkage : growth);
      return Both{after, growth == shrinkage ? next : within(next, shortest, longest)};
    });

HARROW_FUSION(kChosen, (float yes, float no, float choice) { return choice != 0 ? yes : no; });

}  // namespace

TensorStepper::TensorStepper(const Engine& engine, const Pace& pace)
    : Stepper(pace),
      stream_(engine.on_gpu() ? reporting_out_of_memory(cuda::make_stream) : nullptr),
      network_(network_of(engine)),
      inputs_(engine.dimensions().inputs),
      outputs_(engine.dimensions().outputs),
      transfers_(network_.device()),
      margin_functions_(engine.dimensions()),
      annealing_(engine.dimensions().kinks) {}

void TensorStepper::on_device(const std::function<void()>& work) {
  reporting_out_of_memory([&] { stream_ ? stream_->enqueue(work) : work(); });
}

void TensorStepper::launch(const Lanes& lanes, const Chunk& chunk, const Coverage& coverage) {
  outcome_.gains_ahead.clear();
  outcome_.positions_ahead.clear();
  on_device([&] {
    if (!coverage_) allocate(lanes, coverage);
    upload(lanes);
    coverage_->share();
    if (stream_ && !margin_functions_.has_tasks()) {
      // Each keeps the memory of a pass for itself.
      if (std::ssize(graphs_) == Pace::kRecordings && !graphs_.contains(chunk)) graphs_.clear();
      std::unique_ptr<cuda::Graph>& graph = graphs_[chunk];
      if (!graph) graph = cuda::make_graph(pace().cuda_graphs);
      const std::string failure = graph->run([&] { run_chunk(chunk); });
      outcome_.notice = failure.empty() ? "" : "running without CUDA graphs: " + failure;
      counts_.graph_replays += graph->captured() ? 1 : 0;
    } else {
      run_chunk(chunk);
    }
    coverage_->share();
    const at::Tensor is_moving = at::linalg_vector_norm(momentum_, 1, 1) > 0;
    std::vector<at::Tensor> results = coverage_->results();
    results.insert(results.end(), {best_margins_, best_alternatives_.to(at::kInt), nonfinite_,
                                   is_moving.to(at::kInt), start_outputs_});
    transfers_.download(results);
    ++counts_.chunks;
  });
}

void TensorStepper::allocate(const Lanes& lanes, const Coverage& coverage) {
  const at::TensorOptions floats(network_.device());
  const std::int64_t count = lanes.count();
  lanes_ = LaneColumns(at::zeros({count, LaneColumns::kWords}, floats.dtype(at::kInt)));
  steps_done_ = at::zeros({count, 1}, floats.dtype(at::kLong));
  best_margins_ = at::zeros({count, 1}, floats);
  best_alternatives_ = at::zeros_like(steps_done_);
  nonfinite_ = at::zeros({count, 1}, floats.dtype(at::kInt));
  start_outputs_ = at::zeros({pace().reports_starts ? count : 0, outputs_}, floats);
  readable_ = at::zeros({2 * count, inputs_}, floats);
  position_ = readable_.narrow(0, 0, count);
  best_ = readable_.narrow(0, count, count);
  for (at::Tensor* buffer : {&momentum_, &lower_, &upper_, &stride_})
    *buffer = at::zeros({count, inputs_}, floats);
  if (const Ball* ball = lanes.boxes[lanes.all[0].box].ball.get())
    balls_.emplace(ball->norm, lanes, network_.device());
  coverage_.emplace(coverage, lanes.count(), transfers_);
  transfers_.stage(std::span(lanes.views),
                   [this](const at::Tensor& words) { views_ = words.view({-1, inputs_}).to(at::kLong); });
}

void TensorStepper::upload(const Lanes& lanes) {
  starts_.stage(lanes, transfers_);
  annealing_.stage(lanes, transfers_);
  if (balls_) balls_->stage(lanes, transfers_);
  const bool other_margins = margin_functions_.stage(lanes, transfers_);
  const bool other_constraints = constraints_.stage(lanes, transfers_);
  if (coverage_->stage(transfers_) || other_margins || other_constraints) {
    graphs_.clear();
    ++reshapings_;
  }
  if (!lanes.fresh.empty()) {
    std::span<std::int32_t> room =
        transfers_.stage(std::ssize(lanes.fresh), 1 + LaneColumns::kWords,
                         [this](const at::Tensor& words) { begin_episodes(words); });
    for (const int lane : lanes.fresh) {
      room[0] = lane;
      std::memcpy(&room[1], &lanes.all[lane], sizeof(Lane));
      room = room.subspan(1 + LaneColumns::kWords);
    }
  }
  transfers_.upload();
  if (!other_margins && !other_constraints) return;
  const at::Tensor all = at::arange(lanes.count(), steps_done_.options());
  margin_functions_.assign(lanes_, all);
  constraints_.assign(lanes_, all);
}

/// Each row of `words` is a lane's place, and then its Lane.
void TensorStepper::begin_episodes(const at::Tensor& words) {
  const at::Tensor places = words.select(1, 0).to(at::kLong);
  const LaneColumns fresh(words.narrow(1, 1, LaneColumns::kWords));
  lanes_.words.index_copy_(0, places, fresh.words);
  const TensorStarts::State start = starts_.make(fresh);
  position_.index_copy_(0, places, start.position);
  best_.index_copy_(0, places, start.position);
  lower_.index_copy_(0, places, start.lower);
  upper_.index_copy_(0, places, start.upper);
  stride_.index_copy_(0, places, start.strides);
  momentum_.index_fill_(0, places, 0);
  steps_done_.index_fill_(0, places, 0);
  best_margins_.index_fill_(0, places, MarginFunction::kUnreachable);
  best_alternatives_.index_fill_(0, places, 0);
  annealing_.assign(fresh, places);
  if (balls_) balls_->assign(fresh, places, start.lower, start.upper);
  margin_functions_.assign(fresh, places);
  constraints_.assign(fresh, places);
}

/// StepSchedule, Annealing and Lanes::view_at(), for a whole chunk at once.
std::vector<TensorStepper::StepPlan> TensorStepper::plan_steps(const Chunk& chunk) {
  const int steps = chunk.steps;
  constexpr int kPoints = StepSchedule::kCosinePoints;
  const at::Tensor step = at::arange(steps, steps_done_.options()).view({steps, 1, 1}) + steps_done_;
  steps_done_.add_(steps);
  const at::Tensor point = (step - 1)
                               .clamp_min_(0)
                               .mul_(kPoints)
                               .div_(lanes_.decay_steps.clamp_min(1), "trunc")
                               .clamp_max_(kPoints - 1);
  const at::Tensor share =
      (point * (std::numbers::pi / kPoints)).cos_().add_(1).div_(2).clamp_min_(StepSchedule::kLeastShare);
  const Tensors sizes = share.masked_fill_(lanes_.decay_steps == 0, 1).mul_(lanes_.size).unbind();
  const Tensors widths = annealing_.plan(step, TorchGraph::type_for(chunk.coarse));
  Tensors views(steps);
  if (views_.defined()) {
    const at::Tensor drawn =
        lanes_.random_words(step + (inputs_ + Lane::kViewsCounter)).remainder_(2 * views_.size(0));
    views = drawn.masked_fill_(drawn >= views_.size(0), 0).unbind();
    views.back() = at::Tensor();
  }
  std::vector<StepPlan> plans;
  plans.reserve(steps);
  const std::ptrdiff_t kinks = std::ssize(widths) / steps;
  for (int i = 0; i < steps; ++i)
    plans.push_back({sizes[i],
                     {widths.begin() + i * kinks, widths.begin() + (i + 1) * kinks},
                     views[i],
                     i == 0,
                     i + 1 == steps});
  return plans;
}

void TensorStepper::run_chunk(const Chunk& chunk) {
  const at::Tensor is_free = lower_ != upper_;
  for (const StepPlan& plan : plan_steps(chunk)) {
    const at::Tensor distances = balls_ ? balls_->move(position_, momentum_, plan.size) : at::Tensor();
    const at::Tensor points = balls_ ? points_at(position_, lower_, upper_) : at::empty_like(position_);
    if (!balls_)
      fused_into(position_, points, kMoved, {position_, momentum_, stride_, plan.size, lower_, upper_});
    const at::Tensor gradient = evaluate(chunk, plan, constraints_.apply(points), distances);
    if (!gradient.defined()) continue;
    push(fused(kChosen, {gradient, {}, is_free}));
    if (chunk.looks_ahead && !stream_ && !balls_) look_ahead(gradient, plan.size);
  }
}

/// Latches the best points, and returns the gradient if there is a use for one.
at::Tensor TensorStepper::evaluate(const Chunk& chunk, const StepPlan& plan, const at::Tensor& points,
                                   const at::Tensor& distances) {
  const at::Tensor view = plan.view.defined() ? views_.index_select(0, plan.view.squeeze(1)) : at::Tensor();
  const at::Tensor seen = view.defined() ? points.gather(1, view) : points;
  const bool observes = plan.is_last && chunk.observes;
  TorchGraph::Trace trace(network_, seen,
                          {.widths = plan.widths,
                           .sharp_bends = chunk.sharp_bends,
                           .coarse = chunk.coarse,
                           .gradients = chunk.gradients,
                           .neurons = observes ? coverage_->reading() : std::nullopt});
  if (plan.is_first && pace().reports_starts) start_outputs_.copy_(trace.outputs());
  const TensorMargins::Reading reading =
      margin_functions_.read(seen, trace.outputs(), lanes_.blend, chunk.gradients);
  const at::Tensor scores =
      balls_ ? balls_->score(reading.margins, distances, plan.size, lanes_) : reading.margins;
  if (plan.is_last || !chunk.last_counts_only) {
    if (view.defined()) scores.masked_fill_(plan.view != 0, MarginFunction::kUnreachable);
    latch_best(scores, reading.alternatives);
  }
  if (plan.is_last) {
    observes ? coverage_->observe(trace, lanes_.set) : coverage_->observe_nothing();
    nonfinite_.copy_(trace.outputs().mul(0).sum(1, /*keepdim=*/true).isnan());
  }
  if (!chunk.gradients || has_ended(chunk)) return {};
  at::Tensor gradient = trace.backward(reading.output_weights);
  if (reading.input_weights.defined()) gradient = gradient + reading.input_weights;
  if (view.defined()) gradient = at::zeros_like(gradient).scatter_add_(1, view, gradient);
  return constraints_.pass_back(gradient);
}

void TensorStepper::latch_best(const at::Tensor& scores, const at::Tensor& alternatives) {
  const at::Tensor improves = scores > best_margins_;
  fused_into(best_, {}, kChosen, {position_, best_, improves});
  if (alternatives.defined()) at::where_out(best_alternatives_, improves, alternatives, best_alternatives_);
  at::fmax_out(best_margins_, best_margins_, scores);
}

/// Only on the CPU is it free to look.
bool TensorStepper::has_ended(const Chunk& chunk) const {
  if (!chunk.ends_at_hits || stream_) return false;
  const std::span margins(best_margins_.const_data_ptr<float>(), best_margins_.numel());
  return std::ranges::all_of(margins, [](float margin) { return margin >= kThinMargin; });
}

void TensorStepper::look_ahead(const at::Tensor& gradient, const at::Tensor& size) {
  const at::Tensor ahead = fused(kMoved, {position_, momentum_, stride_, size, {}, {}}).contiguous();
  const at::Tensor gains = (ahead - position_).mul_(upper_ - lower_).mul_(gradient).sum(1);
  for (std::int64_t lane = 0; lane < ahead.size(0); ++lane) {
    const float* position = ahead.const_data_ptr<float>() + lane * inputs_;
    outcome_.gains_ahead.push_back(gains.const_data_ptr<float>()[lane]);
    outcome_.positions_ahead.push_back(share({position, position + inputs_}));
  }
}

void TensorStepper::push(const at::Tensor& gradient) const {
  const at::Tensor length = at::linalg_vector_norm(gradient, 1, 1, /*keepdim=*/true, at::kFloat);
  fused_into(momentum_, stride_, kPushed,
             {momentum_, stride_, gradient, length, lanes_.persistence, lanes_.growth, lanes_.shrinkage},
             {StepRule::kShortestStride, StepRule::kLongestStride});
}

Outcome& TensorStepper::finish() {
  if (stream_) stream_->wait();
  outcome_.observation = coverage_->take_results(transfers_);
  outcome_.best_margins = transfers_.take<float>(best_margins_.numel());
  outcome_.best_alternatives = transfers_.take<int>(best_margins_.numel());
  outcome_.nonfinite = transfers_.take<int>(best_margins_.numel());
  outcome_.moving = transfers_.take<int>(best_margins_.numel());
  outcome_.start_outputs = transfers_.take<float>(start_outputs_.numel());
  return outcome_;
}

std::vector<std::vector<float>> TensorStepper::read(std::span<const PointRequest> requests) {
  std::vector<int> rows;
  for (const auto& [lane, best] : requests)
    rows.push_back(lane + static_cast<int>(best ? position_.size(0) : 0));
  on_device([&] {
    transfers_.stage(std::span<const int>(rows), [this](const at::Tensor& words) {
      transfers_.download({readable_.index_select(0, words.flatten())});
    });
    transfers_.upload();
  });
  if (stream_) stream_->wait();
  std::vector<std::vector<float>> positions(rows.size());
  for (std::vector<float>& position : positions) position = transfers_.take<float>(inputs_);
  return positions;
}

void TensorStepper::report(DeviceCounts& counts) {
  counts += std::exchange(counts_, {});
  counts.copies += transfers_.take_copies();
}

}  // namespace harrow
