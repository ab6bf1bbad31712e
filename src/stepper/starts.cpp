#include "stepper/starts.h"

#include <array>

namespace harrow {
namespace {

using Move = Start::Move;

/// As a share of the range.
float radius_of(const Start& start, float lower, float upper) {
  const float width = upper - lower;
  return width > 0 ? std::min(start.share + start.distance / width, Start::kLongestRadius) : 0;
}

void narrow(StartState& state, const Box& box, size_t input, float from, float to) {
  state.lower[input] = point_at(from, box.lower[input], box.upper[input]);
  state.upper[input] = std::max(state.lower[input], point_at(to, box.lower[input], box.upper[input]));
}

void scatter(std::span<float> position, const CounterRandom random) {
  const auto inputs = static_cast<std::uint32_t>(position.size());
  const std::uint32_t on_faces = random.word(inputs + Lane::kFacesCounter) & 0xFF;
  for (std::uint32_t i = 0; i < inputs; ++i) {
    const std::uint32_t word = random.word(i);
    const std::array choices = {CounterRandom::uniform(word), static_cast<float>(word >> 31)};
    position[i] = choices[(word & 0xFF) < on_faces ? 1 : 0];  // no branch to mispredict
  }
}

template <typename Draw>
void displace(std::span<float> position, const Lane lane, const Box& box, const Draw& draw) {
  for (std::uint32_t i = 0; i < position.size(); ++i) {
    position[i] = clamp_position(position[i] + radius_of(lane.start, box.lower[i], box.upper[i]) *
                                                   draw(lane.random.word(i)));
  }
}

void confine(StartState& state, const Lane& lane, const Box& box) {
  for (std::uint32_t i = 0; i < state.position.size(); ++i) {
    const float seed = state.position[i];
    const float radius = radius_of(lane.start, box.lower[i], box.upper[i]);
    const float from = clamp_position(seed - radius);
    const float to = clamp_position(seed + radius);
    narrow(state, box, i, from, to);
    const float magnified = to > from ? 1 / (to - from) : 0;
    const float offset = radius * (2 * CounterRandom::uniform(lane.random.word(i)) - 1);
    state.strides[i] *= radius * magnified;
    state.position[i] = clamp_position((seed + offset - from) * magnified);
  }
}

}  // namespace

void StartState::make(const Lanes& lanes, const Lane& lane) {
  const Box& box = lanes.boxes[lane.box];
  lower = box.lower;
  upper = box.upper;
  strides.assign(lanes.inputs, lane.rule.stride);
  position.resize(lanes.inputs);
  if (lane.start.move != Move::kScatter) position = lanes.seeds[lane.start.seed];
  switch (lane.start.move) {
    case Move::kNone: break;
    case Move::kScatter: scatter(position, lane.random); break;
    case Move::kNoise:
      displace(position, lane, box, [](std::uint32_t word) { return CounterRandom::normal(word); });
      break;
    case Move::kBoundary:
      displace(position, lane, box,
               [](std::uint32_t word) { return 2 * static_cast<float>(word >> 31) - 1; });
      break;
    case Move::kNearby: confine(*this, lane, box); break;
  }
}

void StartState::place(const LaneArrays& arrays, size_t first, size_t gap) const {
  for (size_t input = 0, to = first; input < position.size(); ++input, to += gap) {
    arrays.position[to] = arrays.best[to] = position[input];
    arrays.momentum[to] = 0;
    arrays.lower[to] = lower[input];
    arrays.upper[to] = upper[input];
    arrays.stride[to] = strides[input];
  }
}

void convert_position(const Lanes& lanes, const Lane& lane, const Box& box, std::span<float> position) {
  if (&lanes.boxes[lane.box] == &box && lane.start.move != Move::kNearby) return;
  StartState own;
  own.make(lanes, lane);
  for (size_t i = 0; i < position.size(); ++i) {
    if (own.lower[i] == box.lower[i] && own.upper[i] == box.upper[i]) continue;
    position[i] = position_of(point_at(position[i], own.lower[i], own.upper[i]), box.lower[i], box.upper[i]);
  }
}

}  // namespace harrow
