#include "torch/stepper/tensor_stepper.h"

namespace harrow {

TensorStepper::TensorStepper(Engine& engine, int threads)
    : network_(as_tensor_network(engine, threads)),
      device_(network_->device()),
      dimensions_(engine.dimensions()) {}

void TensorStepper::resize(int lanes) {
  graphs_.clear();
  coverage_.reset();
  constraints_ = {};
  views_.reset();
  margin_functions_.emplace(dimensions_, lanes, device_);
  outcome_ = {std::vector<float>(lanes)};
  const at::TensorOptions floats = at::TensorOptions(device_).dtype(at::kFloat);
  for (at::Tensor* buffer : {&position_, &momentum_, &best_, &lower_, &upper_, &stride_})
    *buffer = at::zeros({lanes, dimensions_.inputs}, floats);
  best_margins_ = at::zeros({lanes}, floats);
  smoothing_ = {at::zeros({lanes}, floats), at::zeros({lanes}, floats)};
  step_rules_ = at::zeros({lanes, sizeof(StepRule) / sizeof(float)}, floats);
  sizes_ = at::zeros({lanes, Chunk::kMostSteps}, floats);
  view_numbers_ = at::zeros(sizes_.sizes(), floats.dtype(at::kInt));
}

void TensorStepper::launch(const Lanes& lanes, const Chunk& chunk, const Coverage& coverage) {
  try {
    if (lanes.count != std::ssize(outcome_.best_margins)) resize(lanes.count);
    upload(lanes, coverage);
    if (!device_.is_cuda()) return run_chunk(chunk);
    std::unique_ptr<cuda::Graph>& graph = graphs_[chunk];
    if (!graph) graph = cuda::make_graph();
    const std::string failure = graph->run([&] { run_chunk(chunk); });
    outcome_.notice = failure.empty() ? "" : "note: running without CUDA graphs: " + failure;
    outcome_.replayed = graph->captured();
  } catch (const c10::OutOfMemoryError& error) {
    network_->release();
    resize(0);
    cuda::release_memory();
    throw BatchTooLarge(error.what_without_backtrace());
  }
}

void TensorStepper::upload(const Lanes& lanes, const Coverage& coverage) {
  sizes_.copy_(view_of(std::span(lanes.sizes), sizes_.sizes()));
  smoothing_.leaks.copy_(view_of(std::span(lanes.leaks), {lanes.count}));
  if (!coverage_) coverage_.emplace(coverage, lanes.count, device_);
  if (coverage_->update(lanes.sets)) graphs_.clear();
  if (!lanes.views.empty()) {
    const std::int64_t count = std::ssize(lanes.views) / lanes.inputs;
    if (!views_.defined())
      views_ = view_of(std::span(lanes.views), {count, lanes.inputs}).to(device_, at::kLong);
    view_numbers_.copy_(view_of(std::span(lanes.view_numbers), sizes_.sizes()));
  }

  std::vector<std::int64_t> fresh;
  for (int lane = 0; lane < lanes.count; ++lane) {
    if (lanes.fresh[lane] != 0) fresh.push_back(lane);
  }
  if (fresh.empty()) return;
  const at::Tensor host_index = view_of(std::span(fresh), {std::ssize(fresh)});
  const at::Tensor index = host_index.to(device_);
  const auto refresh = [&](at::Tensor& buffer, std::span<const float> values) {
    buffer.index_copy_(0, index, view_of(values, buffer.sizes()).index_select(0, host_index).to(device_));
  };
  refresh(position_, lanes.starts);
  refresh(lower_, lanes.lower);
  refresh(upper_, lanes.upper);
  refresh(stride_, lanes.strides);
  refresh(smoothing_.softness, lanes.softness);
  refresh(step_rules_, {reinterpret_cast<const float*>(lanes.step_rules.data()),
                        static_cast<size_t>(step_rules_.numel())});
  best_.index_copy_(0, index, position_.index_select(0, index));
  momentum_.index_fill_(0, index, 0);
  best_margins_.index_fill_(0, index, MarginFunction::kUnreachable);
  if (constraints_.update(lanes, fresh, index)) graphs_.clear();
  if (margin_functions_->update(lanes.margin_functions, fresh, index)) graphs_.clear();
}

void TensorStepper::run_chunk(const Chunk& chunk) {
  for (int step = 0; step < chunk.steps; ++step) run_step(chunk, step);
  network_->release();
}

void TensorStepper::run_step(const Chunk& chunk, int step) {
  const bool last = step + 1 == chunk.steps;
  position_.addcmul_(momentum_.sign(), stride_ * sizes_.narrow(1, step, 1)).clamp_(0, 1);
  const at::Tensor points = constraints_.apply(
      lower_.addcmul(position_, lower_, -1).addcmul_(position_, upper_).clamp_(lower_, upper_));
  const at::Tensor view =
      views_.defined() ? views_.index_select(0, view_numbers_.select(1, step)) : at::Tensor();
  const at::Tensor seen = view.defined() ? points.gather(1, view) : points;
  const at::Tensor outputs = network_->forward(seen, smoothing_, chunk.gradients);
  const TensorMargins::Reading reading = margin_functions_->read(seen, outputs);

  if (last || !chunk.last_counts_only) {
    const at::Tensor margins =
        view.defined()
            ? reading.margins.masked_fill(view_numbers_.select(1, step) != 0, MarginFunction::kUnreachable)
            : reading.margins;
    best_.copy_(at::where((margins > best_margins_).unsqueeze(1), position_, best_));
    best_margins_.copy_(best_margins_.maximum(margins));
  }
  if (last) coverage_->observe(*network_, outputs);
  if (!chunk.gradients) return;
  at::Tensor gradient = network_->backward(reading.weights.narrow(1, 0, dimensions_.outputs)) +
                        reading.weights.narrow(1, dimensions_.outputs, dimensions_.inputs);
  if (view.defined()) gradient = at::zeros_like(gradient).scatter_add_(1, view, gradient);
  add_momentum(constraints_.pass_back(gradient));
}

void TensorStepper::add_momentum(const at::Tensor& gradient) {
  const at::Tensor persistence = step_rules_.narrow(1, 0, 1);
  const at::Tensor growth = step_rules_.narrow(1, 1, 1);
  const at::Tensor shrinkage = step_rules_.narrow(1, 2, 1);
  const at::Tensor after = (gradient / gradient.abs().mean(1, /*keepdim=*/true))
                               .nan_to_num_(0, 0, 0)
                               .addcmul_(momentum_, persistence);
  stride_.copy_(
      (stride_ * at::where(momentum_ * after < 0, shrinkage, growth))
          .clamp_(stride_.clamp_max(StepRule::kShortestStride), stride_.clamp_min(StepRule::kLongestStride)));
  momentum_.copy_(after);
}

Outcome& TensorStepper::finish() {
  view_of(std::span(outcome_.best_margins), best_margins_.sizes()).copy_(best_margins_);
  outcome_.observation = coverage_->download();
  return outcome_;
}

void TensorStepper::read_best(int lane, std::span<float> position) {
  view_of(position, {dimensions_.inputs}).copy_(best_[lane]);
}

void TensorStepper::read_last(int lane, std::span<float> position) {
  view_of(position, {dimensions_.inputs}).copy_(position_[lane]);
}

}  // namespace harrow
