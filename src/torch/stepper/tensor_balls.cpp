#include "torch/stepper/tensor_balls.h"

namespace harrow {

TensorBalls::TensorBalls(Norm norm, const Lanes& lanes, at::Device device) : norm_(norm) {
  for (at::Tensor* buffer : {&below_, &above_, &weights_})
    *buffer = at::zeros({lanes.count(), lanes.inputs}, device);
  for (at::Tensor* buffer : {&radius_, &full_radius_, &widest_})
    *buffer = at::zeros({lanes.count(), 1}, device);
}

void TensorBalls::stage(const Lanes& lanes, Transfers& transfers) {
  table_.update(lanes.boxes, 2 * std::int64_t{lanes.inputs} + 1, transfers,
                [](const Box& box, std::span<std::int32_t> row) {
                  RowWriter writer(row);
                  writer.append(std::vector<float>(box.ball->centre.begin(), box.ball->centre.end()));
                  writer.append(box.ball->weights);
                  writer.field(1, static_cast<float>(box.ball->inner_radius()));
                });
}

void TensorBalls::assign(const LaneColumns& fresh, const at::Tensor& places, const at::Tensor& lower,
                         const at::Tensor& upper) const {
  const std::vector<at::Tensor> ball = table_.rows(fresh.box).view(at::kFloat).split(lower.size(1), 1);
  const at::Tensor below = (lower - ball[0]).mul_(ball[1]);
  const at::Tensor above = (upper - ball[0]).mul_(ball[1]);
  below_.index_copy_(0, places, below);
  above_.index_copy_(0, places, above);
  weights_.index_copy_(0, places, ball[1]);
  widest_.index_copy_(0, places, above.maximum(-below).amax(1, /*keepdim=*/true));
  full_radius_.index_copy_(0, places, ball[2]);
  radius_.index_copy_(0, places, ball[2] * fresh.ball_share);
}

at::Tensor TensorBalls::step(const at::Tensor& position, const at::Tensor& momentum,
                             const at::Tensor& size) const {
  if (norm_ == Norm::kLinf) return momentum.sign().mul_(2 * size * radius_);
  const at::Tensor way = (momentum / weights_).masked_fill_(above_ <= below_, 0);
  const at::Tensor is_blocked = at::where(momentum > 0, position >= 1, position <= 0);
  const at::Tensor length = at::linalg_vector_norm(way.masked_fill(is_blocked, 0), 2, 1, /*keepdim=*/true);
  at::Tensor stride = radius_;  // as stride_in_ball()
  if (norm_ == Norm::kL1) stride = (radius_ * radius_.minimum(widest_)).sqrt_().mul_(kL1Overshoot);
  if (norm_ == Norm::kL0) stride = radius_.sqrt().mul_(widest_).mul_(kL0Overshoot);
  return way * (2 * size * stride / length).nan_to_num_(0, 0, 0);
}

at::Tensor TensorBalls::size_of(const at::Tensor& change) const {
  constexpr std::array kOrders = {static_cast<double>(INFINITY), 2.0, 1.0, 0.0};
  return at::linalg_vector_norm(change, kOrders.at(static_cast<size_t>(norm_)), 1, /*keepdim=*/true);
}

at::Tensor TensorBalls::projected(const at::Tensor& change) const {
  if (norm_ == Norm::kLinf) return change.clamp(-radius_, radius_).clamp_(below_, above_);
  at::Tensor worth = change.abs();
  if (norm_ == Norm::kL0) {
    const at::Tensor kept = change.clamp(below_, above_);
    worth = kept * (2 * change - kept);
  }
  const auto shrunk = [&](const at::Tensor& threshold) {
    if (norm_ == Norm::kL2) return change.addcmul(change, threshold, -1).clamp_(below_, above_);
    if (norm_ == Norm::kL1) return (change - change.clamp(-threshold, threshold)).clamp_(below_, above_);
    return change.masked_fill(worth <= threshold, 0).clamp_(below_, above_);
  };
  at::Tensor outside = at::zeros_like(radius_);
  at::Tensor inside = norm_ == Norm::kL2 ? at::ones_like(radius_) : worth.amax(1, /*keepdim=*/true);
  inside.masked_fill_(size_of(shrunk(outside)) <= radius_, 0);
  for (int round = 0; round < kProjectionRounds; ++round) {
    const at::Tensor middle = (inside + outside).mul_(0.5);
    const at::Tensor fits = size_of(shrunk(middle)) <= radius_;
    inside = at::where(fits, middle, inside);
    outside = at::where(fits, outside, middle);
  }
  return shrunk(inside);
}

at::Tensor TensorBalls::move(const at::Tensor& position, const at::Tensor& momentum,
                             const at::Tensor& size) const {
  const at::Tensor width = above_ - below_;
  at::Tensor change = below_.addcmul(position, width);
  change.masked_fill_(change.abs() <= width * Ball::kDust, 0);
  change = projected(change.add_(step(position, momentum, size)));
  position.copy_((change - below_).div_(width).masked_fill_(width <= 0, 0));
  return size_of(change);
}

at::Tensor TensorBalls::score(const at::Tensor& margins, const at::Tensor& distances, const at::Tensor& size,
                              const LaneColumns& lanes) const {
  const at::Tensor factor = (lanes.tightening * size).add_(1);
  const at::Tensor distance = distances.maximum(full_radius_ * BallRule::kLeastShare);
  const at::Tensor shrinks = (margins >= 0).logical_and_(lanes.tightening != 0);
  radius_.copy_(at::where(shrinks, distance / factor, (radius_ * factor).minimum(full_radius_)));
  return at::where(shrinks, full_radius_ / distance, margins);
}

}  // namespace harrow
