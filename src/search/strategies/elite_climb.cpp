#include "search/strategies/elites.h"
#include "search/strategies/hill_climb.h"
#include "search/strategies/strategy.h"

namespace harrow {
namespace {

class EliteClimbStrategy : public Strategy {
 public:
  explicit EliteClimbStrategy(const StrategyRule& rule) : elites_(rule) {}

  bool add_row(Row& /*row*/) override { return true; }

  Chunk refill(const Refill& refill) override {
    for (size_t turn = 0; const int lane : refill.idle) {
      Row& row = *refill.open[turn % refill.open.size()];
      const bool is_first = turn++ < refill.open.size() && row.priority.effort.points == 0;
      begin_episode(row, lane, is_first && refill.pace.coarse_error > 0, refill);
    }
    return {.steps = 1, .gradients = false};
  }

  WantedPoints review(const LaneReport& report) override {
    const Episode& episode = report.episode;
    Row& row = *episode.row;
    row.strategy_state<HillClimb>().note_margin(episode, report.best_margin > row.priority.best());
    row.priority.note(report.best_margin);
    row.search().ranking.record(episode.disjunct, report.best_margin);
    return {.best = report.best_margin >= episode.parent_margin};
  }

  std::optional<Seed> keep(const LaneReport& report, const LanePoints& points) override {
    const Episode& episode = report.episode;
    Row& row = *episode.row;
    const float margin = report.best_margin;
    const Seed* const leader = HillClimb::leader_of(row);
    const Seed seed{.position = points.best,
                    .disjunct = episode.disjunct,
                    .margin = margin,
                    .energy = 1,
                    .transform = episode.transform,
                    .lineage = episode.lineage};
    if (episode.parent && margin > episode.parent_margin)
      row.strategy_state<HillClimb>().note_gain(episode, *points.best);
    if (leader != nullptr && margin == leader->margin) {  // it drifts across the plateau
      row.search().corpus.remove_if(
          [&](const Seed& elite) { return !elite.novel && elite.margin == margin; });
      elites_.after(row.priority.effort.taken).add(row.search().corpus, seed);
      return std::nullopt;
    }
    const bool leads = leader == nullptr || margin > leader->margin;
    elites_.after(row.priority.effort.taken).add(row.search().corpus, seed);
    return leads ? std::optional(seed) : std::nullopt;
  }

 private:
  static void begin_episode(Row& row, int lane, bool repeats_leader, const Refill& refill) {
    if (row.query().has_targets())
      row.search().corpus.remove_if(
          [&](const Seed& seed) { return !row.search().ranking.is_open(seed.disjunct); });
    auto& climb = row.strategy_state<HillClimb>();
    const HillClimb::Move move = climb.draw(row, {.restarts = false, .sweeps = true}, refill.random);
    const Seed* const leader = HillClimb::leader_of(row);
    Episode& episode = refill.episodes[lane];
    episode = {.row = &row,
               .disjunct = leader != nullptr ? leader->disjunct : row.search().ranking.draw(refill.random)};
    Lane& own = refill.lanes.all[lane] = {};
    aim_around(lane, refill);
    if (leader != nullptr) {
      episode.lineage = leader->lineage;
      episode.transform = leader->transform;
      episode.parent = leader->position;
      episode.parent_margin = leader->margin;
    }
    episode.repeats_parent = repeats_leader && leader != nullptr;
    if (!episode.repeats_parent) HillClimb::transform(move, episode, refill.random);
    if (!episode.transform.is_identity()) {
      episode.box = row.domain()->box({}, episode.transform);
      own.box = refill.lanes.boxes.number_of(episode.box);
    }
    std::vector<float> position = *(leader != nullptr ? leader->position : row.domain()->centre());
    if (!episode.repeats_parent) climb.make(move, episode, position, refill.random);
    own.start.seed = refill.lanes.seeds.add(std::move(position));
  }

  Elites elites_;
};

}  // namespace

std::unique_ptr<Strategy> make_elite_climb_strategy(const StrategyRule& rule) {
  return std::make_unique<EliteClimbStrategy>(rule);
}

}  // namespace harrow
