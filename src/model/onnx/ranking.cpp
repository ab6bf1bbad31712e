// Lowers the operators that choose the greatest elements. The gradient goes to those that are chosen.

#include <algorithm>

#include "model/onnx/operator.h"

namespace harrow {
namespace {

std::vector<Value> top_k(const Call& call) {
  const Formula x = call.operand(0);
  const size_t axis = call.axis(-1);
  const Formula indices =
      rank(call.integer("largest", 1) != 0 ? x : -x, axis, call.integer_setting("k", 1, {}).at(0));
  return {take_along(x, axis, indices, /*is_kink=*/false), indices};
}

/// For each box, its least two coordinates, its greatest two and its area.
Formula extents_of(const Call& call) {
  const Formula first = slice(call.operand(0), -1, 0, 2);
  const Formula second = slice(call.operand(0), -1, 2, 2);
  const bool is_centred = call.integer("center_point_box", 0) != 0;
  const Formula low = is_centred ? first - second * 0.5F : min(first, second);
  const Formula high = is_centred ? first + second * 0.5F : max(first, second);
  const Formula sides = high - low;
  return low.with(call.build.concatenate({low, high, slice(sides, -1, 0, 1) * slice(sides, -1, 1, 1)}, 2));
}

/// Above 0 where the overlap of two extents is more than `limit` of their union.
Formula excess_overlap(const Formula& one, const Formula& other, float limit) {
  const Formula sides =
      (min(slice(one, -1, 2, 2), slice(other, -1, 2, 2)) - max(slice(one, -1, 0, 2), slice(other, -1, 0, 2)))
          .apply(op::Unary::Kind::kRelu);
  return slice(sides, -1, 0, 1) * slice(sides, -1, 1, 1) * (1 + limit) -
         (slice(one, -1, 4, 1) + slice(other, -1, 4, 1)) * limit;
}

/// Each class's choices in turn, as [batch, class, round]; and the score that each had left.
std::pair<Formula, Formula> choose_boxes(const Call& call, std::int64_t rounds) {
  constexpr float kOut = -1e30F;
  Formula scores = call.operand(1);
  const Shape shape = scores->shape;
  const float limit = call.has_input(3) ? call.input(3).as_scalar() : 0;
  const Formula extents = extents_of(call);
  const Value boxes = Value::of({shape[2]}, sequence(shape[2]));
  std::vector<Value> chosen;
  std::vector<Value> left;
  while (std::ssize(chosen) < rounds) {
    const Formula best = rank(scores, 2, 1);
    chosen.push_back(best);
    left.push_back(take_along(scores, 2, best, /*is_kink=*/false));
    const Formula own = look_up(extents, best.reshape({shape[0], shape[1]}), /*is_kink=*/false);
    const Formula excess = excess_overlap(own.reshape({shape[0], shape[1], 1, 5}),
                                          extents.reshape({shape[0], 1, shape[2], 5}), limit);
    scores = scores + excess.reshape(shape).step(0, 0, kOut) + (best - boxes).step(0, kOut, 0);
  }
  return {scores.with(call.build.concatenate(chosen, 2)), scores.with(call.build.concatenate(left, 2))};
}

/// It gives as many rows as it may: after those of the model come some that it leaves out.
Value non_max_suppression(const Call& call) {
  constexpr std::int64_t kMostComparisons = 1 << 24;
  constexpr float kNoThreshold = -1e29F;
  const Shape& shape = call.input(1).shape;
  require(shape.size() == 3 && call.input(0).shape == Shape{shape[0], shape[2], 4}, "its shapes");
  const std::int64_t rounds = std::min(call.has_input(2) ? call.input(2).as_integer() : 0, shape[2]);
  require(rounds > 0 && rounds * element_count(shape) <= kMostComparisons,
          "it may keep {} boxes of each class", rounds);
  const auto [boxes, scores] = choose_boxes(call, rounds);
  const std::int64_t count = boxes->size();
  const float threshold =
      call.has_input(4) ? std::max(call.input(4).as_scalar(), kNoThreshold) : kNoThreshold;
  const Formula order = rank((scores + -threshold).step(0, 0, 1).reshape({1, count}), 1, count);
  const auto counting = [&](const Shape& along) {
    return call.build.broadcast(Value::of(along, sequence(along[0])), boxes->shape);
  };
  const Formula rows = stack(call.build, {counting({shape[0], 1, 1}), counting({shape[1], 1}), boxes}, 3);
  call.build.uses().has_open_sizes = true;
  return as_whole(look_up(rows.reshape({1, count, 3}), order, /*is_kink=*/false).reshape({count, 3}));
}

}  // namespace

OperatorTable ranking_operators() {
  return {{"NonMaxSuppression", single(non_max_suppression)}, {"TopK", top_k}};
}

}  // namespace harrow
