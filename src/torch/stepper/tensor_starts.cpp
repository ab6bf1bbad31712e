#include "torch/stepper/tensor_starts.h"

#include "torch/engine/fusion.h"

namespace harrow {
namespace {

using Move = Start::Move;

HARROW_FUSION(
    kPointAt, (float position, float lower, float upper) { return between(position, lower, upper); });

at::Tensor uniform_of(const at::Tensor& words) {
  return words.bitwise_right_shift(8).to(at::kFloat).mul_(0x1p-24);
}

at::Tensor top_bit(const at::Tensor& words) {
  return words.bitwise_right_shift(31).to(at::kFloat);
}

at::Tensor normal_of(const at::Tensor& words) {
  const at::Tensor pairs = words.bitwise_and(0xFF00FF) + words.bitwise_right_shift(8).bitwise_and_(0xFF00FF);
  const at::Tensor sum = pairs.bitwise_and(0xFFFF).add_(pairs.bitwise_right_shift(16));
  return uniform_of(words).add_(sum).sub_(CounterRandom::kMean).mul_(1 / CounterRandom::kDeviation);
}

}  // namespace

at::Tensor points_at(const at::Tensor& positions, const at::Tensor& lower, const at::Tensor& upper) {
  return fused(kPointAt, {positions, lower, upper});
}

void TensorStarts::stage(const Lanes& lanes, Transfers& transfers) {
  boxes_.update(lanes.boxes, 2 * std::int64_t{lanes.inputs}, transfers,
                [](const Box& box, std::span<std::int32_t> row) {
                  RowWriter writer(row);
                  writer.append(box.lower);
                  writer.append(box.upper);
                });
  seeds_.update(
      lanes.seeds, lanes.inputs, transfers,
      [](std::span<const float> seed, std::span<std::int32_t> row) { RowWriter(row).append(seed); });
  moves_ = 0;
  for (const int lane : lanes.fresh) moves_ |= 1U << static_cast<int>(lanes.all[lane].start.move);
}

TensorStarts::State TensorStarts::make(const LaneColumns& fresh) const {
  const std::vector<at::Tensor> box = boxes_.rows(fresh.box).view(at::kFloat).chunk(2, 1);
  const at::Tensor seed = seeds_.rows(fresh.seed).view(at::kFloat);
  State state{box[0], box[1], seed, fresh.stride.expand_as(seed)};
  if (moves_ == 1U << static_cast<int>(Move::kNone)) return state;

  const std::int64_t inputs = seed.size(1);
  const at::Tensor all_words =
      fresh.random_words(at::arange(inputs + Lane::kFacesCounter + 1, seed.options().dtype(at::kLong)));
  const at::Tensor words = all_words.narrow(1, 0, inputs);
  const at::Tensor width = box[1] - box[0];
  const at::Tensor radius = fresh.share.addcdiv(fresh.distance, width)
                                .clamp_max_(Start::kLongestRadius)
                                .masked_fill_(width <= 0, 0);
  const auto makes = [&](Move move) { return fresh.move == static_cast<int>(move); };
  const auto place = [&](Move move, const at::Tensor& position) {
    state.position = at::where(makes(move), position.clamp_(0, 1), state.position);
  };
  if (needs(Move::kScatter)) {
    const at::Tensor on_faces = all_words.narrow(1, inputs + Lane::kFacesCounter, 1).bitwise_and(0xFF);
    place(Move::kScatter, at::where(words.bitwise_and(0xFF) < on_faces, top_bit(words), uniform_of(words)));
  }
  if (needs(Move::kNoise)) place(Move::kNoise, seed.addcmul(radius, normal_of(words)));
  if (needs(Move::kBoundary)) place(Move::kBoundary, seed.addcmul(radius, top_bit(words).mul_(2).sub_(1)));
  if (needs(Move::kNearby)) {
    const at::Tensor nearby = makes(Move::kNearby);
    const at::Tensor from = at::where(nearby, (seed - radius).clamp_min_(0), 0);
    const at::Tensor to = at::where(nearby, (seed + radius).clamp_max_(1), 1);
    state.lower = points_at(from, box[0], box[1]);
    state.upper = points_at(to, box[0], box[1]).maximum(state.lower);
    const at::Tensor magnified = (to - from).reciprocal_().masked_fill_(to <= from, 0);
    state.strides = at::where(nearby, state.strides * radius * magnified, state.strides);
    place(Move::kNearby, seed.addcmul(radius, uniform_of(words).mul_(2).sub_(1)).sub_(from).mul_(magnified));
  }
  return state;
}

}  // namespace harrow
