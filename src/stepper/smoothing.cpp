#include "stepper/smoothing.h"

#include <array>
#include <cmath>
#include <numbers>

namespace harrow {
namespace {

constexpr size_t kPassFloats = size_t{1} << 23;
constexpr size_t kPassPoints = 256;
/// A normal variable's standard deviation, over the mean difference between two draws of it.
constexpr float kDeviation = 0.5F / std::numbers::inv_sqrtpi_v<float>;

/// Draws `corner` in to the Euclidean length of the longest perturbation in the ball.
void shorten(std::span<float> corner, const Ball& ball) {
  if (ball.norm == Norm::kLinf) return;
  double squares = 0;
  double widest = 0;
  for (size_t i = 0; i < corner.size(); ++i) {
    const double change = std::abs(corner[i] - ball.centre[i]) * ball.weights[i];
    squares += change * change;
    widest = std::max(widest, change);
  }
  const double share =
      stride_in_ball(ball.norm, static_cast<float>(ball.radius), static_cast<float>(widest)) /
      std::sqrt(squares);
  for (size_t i = 0; i < corner.size() && share < 1; ++i)
    corner[i] = static_cast<float>(std::lerp(ball.centre[i], corner[i], share));
}

void draw_corner(const Box& box, Random& random, std::span<float> corner) {
  std::uint64_t bits = 0;
  for (size_t i = 0; i < corner.size(); ++i, bits >>= 1) {
    if (i % 64 == 0) bits = random.bits();
    corner[i] = static_cast<float>(bits & 1);
  }
  take_corner(box, corner);
}

/// Appends the spreads of `boxes`, with one pass.
void measure_some(Engine& engine, std::span<const Box* const> boxes, Random& random,
                  std::vector<Floats>& all) {
  const Dimensions& size = engine.dimensions();
  const size_t pairs = corners_for_spreads(size) / 2;
  const size_t kinks = size.kinks.size();
  const size_t lanes = 2 * pairs * boxes.size();
  const auto memory = std::make_unique_for_overwrite<float[]>(lanes * size.inputs);  // NOLINT(*-c-arrays)
  const std::span points(memory.get(), lanes * size.inputs);
  for (size_t lane = 0; lane < lanes; ++lane)
    draw_corner(*boxes[lane / (2 * pairs)], random, points.subspan(lane * size.inputs, size.inputs));
  std::vector<float> outputs(lanes * size.outputs);
  std::vector<float> differences(lanes / 2 * kinks);
  engine.evaluate(
      {.lanes = static_cast<int>(lanes), .inputs = points, .outputs = outputs, .differences = differences});
  for (size_t box = 0; box < boxes.size(); ++box) {
    std::vector<float> spreads(kinks, 0);
    for (size_t i = 0; i < pairs * kinks; ++i)
      spreads[i % kinks] += differences[box * pairs * kinks + i] * kDeviation / static_cast<float>(pairs);
    std::ranges::replace_if(spreads, [](float spread) { return !std::isnormal(spread); }, 1);
    all.push_back(share(std::move(spreads)));
  }
}

}  // namespace

void take_corner(const Box& box, std::span<float> direction) {
  const std::array bounds = {box.lower.data(), box.upper.data()};  // no branch to mispredict
  for (size_t i = 0; i < direction.size(); ++i) direction[i] = bounds[direction[i] > 0 ? 1 : 0][i];
  std::vector<float> scratch;
  box.constraints.apply(direction.data(), 1, scratch);
  if (box.ball) shorten(direction, *box.ball);
}

int corners_for_spreads(const Dimensions& size) {
  constexpr int kManyInputs = 64;  // any two corners are then about equally far apart
  return size.inputs >= kManyInputs ? 2 : 8;
}

std::vector<Floats> measure_spreads(Engine& engine, std::span<const Box* const> boxes, Random& random) {
  const Dimensions& size = engine.dimensions();
  const size_t points =
      std::clamp<size_t>(kPassFloats / (size.inputs + size.outputs), engine.tile_lanes(), kPassPoints);
  const size_t most = std::max<size_t>(points / corners_for_spreads(size), 1);
  std::vector<Floats> spreads;
  for (size_t first = 0; first < boxes.size(); first += most)
    measure_some(engine, boxes.subspan(first, std::min(most, boxes.size() - first)), random, spreads);
  return spreads;
}

}  // namespace harrow
