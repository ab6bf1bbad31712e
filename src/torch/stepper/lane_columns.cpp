#include "torch/stepper/lane_columns.h"

namespace harrow {

LaneColumns::LaneColumns(const at::Tensor& rows) : words(rows) {
  const std::vector<at::Tensor> integers = rows.split(1, 1);
  const std::vector<at::Tensor> floats = rows.view(at::kFloat).split(1, 1);
  const auto integer = [&](size_t offset) { return integers[offset / sizeof(std::int32_t)]; };
  const auto real = [&](size_t offset) { return floats[offset / sizeof(float)]; };
  box = integer(offsetof(Lane, box));
  margin_function = integer(offsetof(Lane, margin_function));
  move = integer(offsetof(Lane, start.move));
  seed = integer(offsetof(Lane, start.seed));
  share = real(offsetof(Lane, start.share));
  distance = real(offsetof(Lane, start.distance));
  size = real(offsetof(Lane, schedule.size));
  decay_steps = integer(offsetof(Lane, schedule.decay_steps));
  persistence = real(offsetof(Lane, rule.persistence));
  growth = real(offsetof(Lane, rule.growth));
  shrinkage = real(offsetof(Lane, rule.shrinkage));
  stride = real(offsetof(Lane, rule.stride));
  spreads = integer(offsetof(Lane, spreads));
  temperatures = rows.view(at::kFloat).narrow(1, offsetof(Lane, annealing.first) / sizeof(float), 2);
  cooling = rows.view(at::kFloat).narrow(1, offsetof(Lane, annealing.cooling) / sizeof(float), 2);
  blend = real(offsetof(Lane, blend));
  set = integer(offsetof(Lane, set));
  origin = integer(offsetof(Lane, random.origin));
  increment = integer(offsetof(Lane, random.increment));
  ball_share = real(offsetof(Lane, ball.share));
  tightening = real(offsetof(Lane, ball.tightening));
}

at::Tensor LaneColumns::random_words(const at::Tensor& counters) const {
  constexpr std::int64_t kWord = 0xFFFFFFFF;
  const at::Tensor x = (increment.to(at::kLong) * counters).add_(origin).bitwise_and_(kWord);
  x.bitwise_xor_(x.bitwise_right_shift(16))
      .mul_(std::int64_t{CounterRandom::kFirstFactor})
      .bitwise_and_(kWord);
  x.bitwise_xor_(x.bitwise_right_shift(15))
      .mul_(std::int64_t{CounterRandom::kSecondFactor})
      .bitwise_and_(kWord);
  return x.bitwise_xor_(x.bitwise_right_shift(15));
}

}  // namespace harrow
