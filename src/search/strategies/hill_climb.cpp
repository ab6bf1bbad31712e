#include "search/strategies/hill_climb.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include "stepper/mutators.h"

namespace harrow {
namespace {

constexpr std::array kMoveNames = {"restart", "corner", "coordinate", "block",
                                   "evolve",  "sweep",  "merge",      "transform"};
/// Of the first five moves.
constexpr std::array kMoveShares = {0.15F, 0.1F, 0.2F, 0.25F, 0.3F};
/// Sweeps come before those where there are many free inputs, and most of all until one has reached each
/// input.
constexpr std::int64_t kLeastInputsToSweep = 16;
constexpr float kFirstSweepShare = 0.7F;
constexpr float kSweepShare = 0.3F;
constexpr float kTransformShare = 0.5F;

float either_end(Random& random) {
  return random.chance(0.5F) ? 1.0F : 0.0F;
}

/// The mean of the parents that aim at `disjunct`, weighted by their energy.
void recombine(const Corpus& corpus, std::int64_t disjunct, std::span<const std::uint32_t> free,
               std::span<float> child) {
  for (const std::uint32_t input : free) {
    float sum = 0;
    float energy = 0;
    for (const Seed& parent : corpus.seeds()) {
      sum += parent.disjunct == disjunct ? parent.energy * (*parent.position)[input] : 0;
      energy += parent.disjunct == disjunct ? parent.energy : 0;
    }
    if (energy > 0) child[input] = sum / energy;
  }
}

void fill_run(std::span<const std::uint32_t> free, std::span<float> position, Random& random) {
  const size_t length = std::min(
      static_cast<size_t>(random.log_uniform(1, static_cast<float>(free.size()) / 4 + 1)), free.size());
  const float side = either_end(random);
  for (const std::uint32_t input : free.subspan(random.below(free.size() - length + 1), length))
    position[input] = side;
}

void fill_square(const Frame& frame, std::span<float> position, Random& random) {
  const auto side = static_cast<std::int64_t>(
      random.log_uniform(1, static_cast<float>(std::min(frame.height, frame.width) + 1) / 2));
  const auto top = static_cast<std::int64_t>(random.below(frame.height - side + 1));
  const auto left = static_cast<std::int64_t>(random.below(frame.width - side + 1));
  for (std::int64_t channel = 0; channel < frame.channels; ++channel) {
    const float end = either_end(random);
    for (std::int64_t row = top; row < top + side; ++row) {
      for (std::int64_t column = left; column < left + side; ++column)
        position[frame.index(channel, row, column)] = end;
    }
  }
}

float centre_of(const Box& box, std::uint32_t input) {
  return position_of(box.ball->centre[input], box.lower[input], box.upper[input]);
}

/// The best points of an L1 ball change few inputs. So one goes to a bound, and another may go back.
void swap_inputs(const Box& box, std::span<const std::uint32_t> free, std::span<float> position,
                 Random& random) {
  if (random.chance(0.5F)) undo_one_change(box, position, random);
  const std::uint32_t input = free[random.below(free.size())];
  position[input] = random.chance(centre_of(box, input)) ? 0 : 1;
}

/// A move that is as wide as the box would drown the parent's own change, once both are scaled into the ball.
void shorten_for_ball(const Box& box, std::span<const float> parent, std::span<float> position,
                      Random& random) {
  constexpr float kLeastShare = 0.05F;
  const Ball& ball = *box.ball;
  double moved = 0;
  double away = 0;
  for (size_t i = 0; i < position.size(); ++i) {
    moved += std::pow((position[i] - parent[i]) * (box.upper[i] - box.lower[i]) * ball.weights[i], 2);
    away += std::pow((point_at(parent[i], box.lower[i], box.upper[i]) - ball.centre[i]) * ball.weights[i], 2);
  }
  const double most = random.log_uniform(kLeastShare, 1) * std::max(std::sqrt(away), ball.radius);
  const auto share = static_cast<float>(std::min(most / std::sqrt(moved), 1.0));
  for (size_t i = 0; i < position.size(); ++i) position[i] = std::lerp(parent[i], position[i], share);
}

}  // namespace

std::vector<std::uint32_t> free_inputs(const Box& box) {
  std::vector<std::uint32_t> free;
  auto next = box.constraints.all.begin();  // these rise, as the bounds do
  for (const Bound& range : box.exact()) {
    const bool dependent = next != box.constraints.all.end() && next->input == range.input;
    if (dependent) ++next;
    if (dependent ? box.lower[range.input] < box.upper[range.input] : range.low < range.high)
      free.push_back(range.input);
  }
  return free;
}

void undo_one_change(const Box& box, std::span<float> position, Random& random) {
  constexpr float kLeastChange = 1e-3F;
  std::vector<std::uint32_t> changed;
  for (std::uint32_t input = 0; input < position.size(); ++input) {
    if (std::abs(position[input] - centre_of(box, input)) > kLeastChange) changed.push_back(input);
  }
  if (changed.empty()) return;
  const std::uint32_t input = changed[random.below(changed.size())];
  position[input] = centre_of(box, input);
}

const Seed* HillClimb::leader_of(const Row& row) {
  const Seed* leader = nullptr;
  for (const Seed& seed : row.search().corpus.seeds()) {  // among equals the newer, to drift across plateaus
    if (seed.margin > MarginFunction::kUnreachable && (leader == nullptr || seed.margin >= leader->margin))
      leader = &seed;
  }
  return leader;
}

HillClimb::Move HillClimb::draw(const Row& row, Repertoire wanted, Random& random) {
  constexpr float kAfresh = kMoveShares[0] + kMoveShares[1];
  const Seed* const leader = leader_of(row);
  const Domain& domain = *row.domain();
  const std::int64_t free = row.account.first_pass.free_inputs;
  if (leader != nullptr) {
    std::erase_if(gains_, [&](const auto& gain) { return (*leader->position)[gain.first] == gain.second; });
    if (!gains_.empty()) return Move::kMerge;
    if (domain.has_transforms() && (free == 0 || random.chance(kTransformShare))) return Move::kTransform;
    const bool is_sparse = domain.hull()->ball && domain.hull()->ball->norm != Norm::kL2;
    if (wanted.sweeps && free >= kLeastInputsToSweep && !is_sparse &&
        random.chance(has_swept_ ? kSweepShare : kFirstSweepShare))
      return Move::kSweep;
  }
  float place = leader == nullptr ? kAfresh * random.uniform()
                : wanted.restarts ? random.uniform()
                                  : std::lerp(kAfresh, 1.0F, random.uniform());
  size_t move = 0;
  while (move + 1 < kMoveShares.size() && (place -= kMoveShares[move]) >= 0) ++move;
  return static_cast<Move>(move);
}

void HillClimb::transform(Move move, Episode& episode, Random& random) {
  const TransformLimits& limits = episode.row->domain()->limits();
  if (starts_afresh(move) || (move == Move::kTransform && random.chance(0.5F))) {
    episode.transform = mutators::any_transform(limits, random);
  } else if (move == Move::kTransform) {
    const std::vector<size_t> free = limits.free();
    mutators::nudge(episode.transform, free[random.below(free.size())], limits, random);
  }
}

void HillClimb::make(Move move, Episode& episode, std::span<float> position, Random& random) {
  const Box& box = *episode.box;
  const Domain& domain = *episode.row->domain();
  const std::vector<std::uint32_t> free = free_inputs(box);
  episode.mutator = kMoveNames.at(static_cast<size_t>(move));
  const bool shortens =
      box.ball && box.ball->norm == Norm::kL2 && !starts_afresh(move) && move != Move::kMerge;
  const std::vector<float> parent(position.begin(), shortens ? position.end() : position.begin());
  if (box.ball && box.ball->norm == Norm::kL1 && !free.empty() && move < Move::kEvolve) {
    episode.mutator = kMoveNames[static_cast<size_t>(Move::kCoordinate)];
    return swap_inputs(box, free, position, random);
  }
  switch (free.empty() && move != Move::kMerge ? Move::kTransform : move) {
    case Move::kRestart:
      for (const std::uint32_t input : free) position[input] = random.uniform();
      break;
    case Move::kCorner:
      for (const std::uint32_t input : free) position[input] = either_end(random);
      break;
    case Move::kCoordinate:
      position[free[random.below(free.size())]] = random.chance(0.5F) ? either_end(random) : random.uniform();
      break;
    case Move::kBlock:
      domain.is_picture() && box.constraints.empty() ? fill_square(domain.frame(), position, random)
                                                     : fill_run(free, position, random);
      break;
    case Move::kEvolve:
      if (random.chance(0.5F)) recombine(episode.row->search().corpus, episode.disjunct, free, position);
      for (const std::uint32_t input : free) mutators::jitter(position.subspan(input, 1), spread_, random);
      break;
    case Move::kSweep: sweep(episode, free, position); break;
    case Move::kMerge:
      for (const auto& [input, place] : std::exchange(gains_, {})) position[input] = place;
      break;
    case Move::kTransform: break;
  }
  if (shortens) shorten_for_ball(box, parent, position, random);
}

/// As SignHunter does: run after run of inputs goes to its farther bound, and each round halves the runs.
void HillClimb::sweep(const Episode& episode, std::span<const std::uint32_t> free,
                      std::span<float> position) {
  constexpr size_t kFirstRuns = 4;
  if (run_ == 0 || next_ >= free.size()) {
    has_swept_ = has_swept_ || run_ == 1;
    run_ = run_ > 1 ? (run_ + 1) / 2 : (free.size() + kFirstRuns - 1) / kFirstRuns;
    next_ = 0;
  }
  const Box& box = *episode.box;
  for (const std::uint32_t input : free.subspan(next_, std::min(run_, free.size() - next_))) {
    const float middle = box.ball ? centre_of(box, input) : 0.5F;
    position[input] = position[input] < middle || position[input] == 0 ? 1 : 0;
  }
  next_ += run_;
}

void HillClimb::note_margin(const Episode& episode, bool is_best) {
  constexpr float kLeastSpread = 1e-5F;
  constexpr float kGrowth = 1.3F;
  if (std::string_view(episode.mutator) != kMoveNames[static_cast<size_t>(Move::kEvolve)]) return;
  spread_ *= is_best ? kGrowth : std::pow(kGrowth, -0.25F);
  if (spread_ < kLeastSpread || spread_ > 1) spread_ = kFirstSpread;
}

void HillClimb::note_gain(const Episode& episode, std::span<const float> position) {
  constexpr size_t kMostGains = 4096;
  constexpr float kRounding = 1e-3F;
  const std::vector<float>& parent = *episode.parent;
  const size_t before = gains_.size();
  for (std::uint32_t input = 0; input < position.size() && gains_.size() <= kMostGains; ++input) {
    if (std::abs(position[input] - parent[input]) > kRounding) gains_.emplace_back(input, position[input]);
  }
  // A change of most inputs would undo the others' gains.
  if (gains_.size() > kMostGains || 2 * (gains_.size() - before) > position.size()) gains_.resize(before);
}

}  // namespace harrow
