#include "torch/stepper/tensor_annealing.h"

namespace harrow {

void TensorAnnealing::stage(const Lanes& lanes, Transfers& transfers) {
  if (kinks_.empty()) return;
  if (!first_widths_.defined()) {
    first_widths_ = at::zeros({std::ssize(kinks_), lanes.count()}, transfers.device());
    cooling_ = at::zeros_like(first_widths_);
    std::ranges::transform(
        kinks_,
        transfers
            .stage(1, std::ssize(kinks_),
                   [this](const at::Tensor& words) { kinds_ = words.flatten().to(at::kLong); })
            .begin(),
        [](const Kink& kink) { return static_cast<int>(kink.kind); });
  }
  spreads_.update(
      lanes.spreads, std::ssize(kinks_), transfers,
      [](std::span<const float> spreads, std::span<std::int32_t> row) { RowWriter(row).append(spreads); });
}

void TensorAnnealing::assign(const LaneColumns& fresh, const at::Tensor& places) const {
  if (kinks_.empty()) return;
  const at::Tensor widths = fresh.temperatures.index_select(1, kinds_)
                                .mul_(spreads_.rows(fresh.spreads).view(at::kFloat))
                                .masked_fill_(fresh.spreads == kNoEntry, 0);
  first_widths_.index_copy_(1, places, widths.t());
  cooling_.index_copy_(1, places, fresh.cooling.index_select(1, kinds_).t());
}

std::vector<at::Tensor> TensorAnnealing::plan(const at::Tensor& steps, at::ScalarType type) const {
  if (kinks_.empty()) return {};
  return cooling_.pow(steps.mT()).mul_(first_widths_).reshape({-1, steps.size(1), 1}).to(type).unbind();
}

}  // namespace harrow
