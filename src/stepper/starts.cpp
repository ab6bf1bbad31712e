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

// In these three, `random` counts from the state's first input.
void scatter(std::span<float> position, const CounterRandom random, std::uint32_t on_faces) {
  for (std::uint32_t i = 0; i < position.size(); ++i) {
    const std::uint32_t word = random.word(i);
    const std::array choices = {CounterRandom::uniform(word), static_cast<float>(word >> 31)};
    position[i] = choices[(word & 0xFF) < on_faces ? 1 : 0];  // no branch to mispredict
  }
}

template <typename Draw>
void displace(StartState& state, const Start start, const CounterRandom random, const Draw& draw) {
  for (std::uint32_t i = 0; i < state.position.size(); ++i) {
    const float radius = radius_of(start, state.lower[i], state.upper[i]);
    state.position[i] = clamp_position(state.position[i] + radius * draw(random.word(i)));
  }
}

void confine(StartState& state, const Start start, const CounterRandom random) {
  for (std::uint32_t i = 0; i < state.position.size(); ++i) {
    const float seed = state.position[i];
    const float lower = state.lower[i];
    const float upper = state.upper[i];
    const float radius = radius_of(start, lower, upper);
    const float from = clamp_position(seed - radius);
    const float to = clamp_position(seed + radius);
    state.lower[i] = point_at(from, lower, upper);
    state.upper[i] = std::max(state.lower[i], point_at(to, lower, upper));
    const float magnified = to > from ? 1 / (to - from) : 0;
    const float offset = radius * (2 * CounterRandom::uniform(random.word(i)) - 1);
    state.strides[i] *= radius * magnified;
    state.position[i] = clamp_position((seed + offset - from) * magnified);
  }
}

}  // namespace

void StartState::make(const Lanes& lanes, const Lane& lane) {
  make(lanes, lane, 0, lanes.inputs);
}

void StartState::make(const Lanes& lanes, const Lane& lane, size_t first, size_t count) {
  const auto take = [&](std::vector<float>& part, const std::vector<float>& all) {
    part.assign(all.data() + first, all.data() + first + count);
  };
  take(lower, lanes.boxes[lane.box].lower);
  take(upper, lanes.boxes[lane.box].upper);
  strides.assign(count, lane.rule.stride);
  position.resize(count);
  if (lane.start.move != Move::kScatter) take(position, lanes.seeds[lane.start.seed]);
  CounterRandom random = lane.random;
  random.origin += static_cast<std::uint32_t>(first) * random.increment;
  switch (lane.start.move) {
    case Move::kNone: break;
    case Move::kScatter:
      scatter(position, random, lane.random.word(lanes.inputs + Lane::kFacesCounter) & 0xFF);
      break;
    case Move::kNoise:
      displace(*this, lane.start, random, [](std::uint32_t word) { return CounterRandom::normal(word); });
      break;
    case Move::kBoundary:
      displace(*this, lane.start, random,
               [](std::uint32_t word) { return 2 * static_cast<float>(word >> 31) - 1; });
      break;
    case Move::kNearby: confine(*this, lane.start, random); break;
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
