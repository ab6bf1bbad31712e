#include <algorithm>
#include <cmath>

#include "search/descent.h"
#include "search/strategies/strategy.h"

namespace harrow {
namespace {

/// Where a round's episodes start, and how far they step.
enum class Stage : std::uint8_t {
  /// From the original, toward all disjuncts at once.
  kFirst,
  /// From the original, toward each of the nearest disjuncts in turn.
  kExplore,
  /// From the best point, with long steps; and with short ones.
  kRefine,
  kPolish,
};

struct DescentState {
  Descent::Aims aims;
  std::int64_t rounds = 0;  // that have ended
  size_t explored = 0;
};

/// All lanes begin a round together. Each row in the batch has one, and those that are left over more.
class DescendingStrategy : public Strategy {
 public:
  explicit DescendingStrategy(std::int64_t evaluations) : evaluations_(evaluations) {}

  [[nodiscard]] Pace pace(Pace offered, size_t rows) const override {
    const auto tile = static_cast<size_t>(offered.tile_lanes);
    const size_t tiles = std::max<size_t>((rows + tile - 1) / tile, 2);
    if (offered.in_flight == 1)
      offered.lanes = static_cast<int>(std::min<size_t>(offered.lanes, tiles * tile));
    offered.batches = 1;
    return offered;
  }

  bool add_row(Row& /*row*/) override { return false; }

  [[nodiscard]] std::string exhaustion(Row& row) const override {
    return row.strategy_state<DescentState>().rounds >= rounds_ ? "it has had its evaluations" : "";
  }

  Chunk refill(const Refill& refill) override {
    // An episode has about twice the square root of the budget in steps, so more evaluations buy both longer
    // episodes and more of them.
    constexpr double kLongest = 256;
    const int chunk = refill.pace.steps;
    const double steps = std::min(2 * std::sqrt(static_cast<double>(evaluations_)), kLongest);
    length_ = std::max(static_cast<int>(steps) / chunk, 1) * chunk;
    rounds_ = std::max<std::int64_t>(evaluations_ / length_, 2);
    if (refill.idle.size() == refill.episodes.size()) {
      for (const int lane : refill.idle) begin(*refill.open[lane % refill.open.size()], lane, refill);
    }
    return {.steps = chunk, .observes = false};
  }

  WantedPoints review(const LaneReport& report) override {
    if (report.ended) report.episode.row->strategy_state<DescentState>().rounds = report.episode.lineage + 1;
    return {};
  }

  std::optional<Seed> keep(const LaneReport& /*report*/, const LanePoints& /*points*/) override { return {}; }

 private:
  /// Half of the rounds try other disjuncts, and the rest start from the best point so far.
  [[nodiscard]] Stage stage_of(std::int64_t round) const {
    if (round == 0) return Stage::kFirst;
    if (round >= rounds_ - 1) return Stage::kPolish;
    return round < rounds_ / 2 ? Stage::kExplore : Stage::kRefine;
  }

  void begin(Row& row, int lane, const Refill& refill) const {
    constexpr float kLastHeat = 0.002F;
    const Descent& descent = *row.search().descent;
    auto& [aims, round, explored] = row.strategy_state<DescentState>();
    if (aims.goals.empty()) aims = descent.aims(refill.engine);
    const Stage stage = stage_of(round);
    const bool afresh = stage == Stage::kFirst || stage == Stage::kExplore;
    const size_t goal = stage == Stage::kExplore ? 1 + explored++ % (aims.goals.size() - 1) : 0;
    Random& random = refill.random;
    const float size = afresh                    ? random.log_uniform(0.3F, 0.6F)
                       : stage == Stage::kRefine ? random.log_uniform(0.05F, 0.4F)
                                                 : random.log_uniform(0.01F, 0.03F);
    const float heat = afresh                    ? random.log_uniform(0.7F, 2)
                       : stage == Stage::kRefine ? random.log_uniform(0.02F, 0.5F)
                                                 : 0;
    const float cooling = heat > 0 ? std::pow(kLastHeat / heat, 1 / static_cast<float>(length_)) : 1;
    const float share = 1 / descent.depth();
    const Box& box = *descent.box();
    std::vector<float> start(box.lower.size());
    const std::vector<double>& point = afresh ? box.ball->centre : descent.best();
    for (size_t i = 0; i < start.size(); ++i) start[i] = position_of(point[i], box.lower[i], box.upper[i]);

    refill.episodes[lane] = {.row = &row,
                             .box = descent.box(),
                             .mutator = Descent::kMutator,
                             .climbs = true,
                             .length = length_,
                             .outlasts_hits = true,
                             .lineage = round,
                             .transform = descent.transform()};
    Lanes& lanes = refill.lanes;
    lanes.all[lane] = {.box = lanes.boxes.number_of(descent.box()),
                       .margin_function = lanes.margin_functions.number_of(aims.goals[goal]),
                       .start = {.seed = lanes.seeds.add(std::move(start))},
                       .schedule = {size, length_},
                       .rule = {.persistence = 0.5F},
                       .annealing = {{share * heat, share * kJumpsOnly.jumps}, {cooling, 1}},
                       .blend = stage == Stage::kFirst ? 0.2F * aims.gap : 0,
                       .ball = {share, stage == Stage::kFirst ? 0.5F : 0.2F}};
  }

  std::int64_t evaluations_;
  int length_ = 1;
  std::int64_t rounds_ = INT64_MAX;
};

}  // namespace

std::unique_ptr<Strategy> make_descending_strategy(std::int64_t evaluations) {
  return std::make_unique<DescendingStrategy>(evaluations);
}

}  // namespace harrow
