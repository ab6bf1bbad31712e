#include <algorithm>
#include <numeric>

#include "search/strategies/strategy.h"
#include "stepper/mutators.h"

namespace harrow {
namespace {

/// Of a spec's episodes, the share that near misses from other ranks may take. Their hits never wait.
constexpr float kImportShare = 0.25F;
constexpr StepRule kSteady{.persistence = 0.8F};
constexpr StepRule kSelfPaced{.persistence = 0.5F, .growth = 1.2F, .shrinkage = 0.5F};
/// The share of an episode's steps that leak. The rest must follow the true gradient to a true peak.
constexpr float kLeakyShare = 0.25F;
constexpr int kLeastLeakySteps = 8;
constexpr int kPolishSteps = 16;
/// Of the episodes from a seed, the share that change its image transform.
constexpr float kNudgeShare = 0.5F;

/// For an ensemble: even steps with a momentum that never fades, which settle on broad peaks.
constexpr StepRule kHeavy{.persistence = 1};
constexpr float kTransferSize = 0.125F;
constexpr int kTransferSteps = 32;

/// The best point of the rth best disjunct has energy 1/r^2. All of a spec's novel seeds share this much.
constexpr float kNoveltyEnergy = 0.1F;
constexpr float kHitEnergy = 100;

/// For an episode that settles in float32 what a coarse one left in doubt.
constexpr EpisodeParameters kFinishing{
    .seeded = true, .self_paced = true, .size = 0.02F, .length = 64, .softness = 0.1F};

/// What the strategy keeps for each row.
struct RowState {
  float best_doubtful_margin = MarginFunction::kUnreachable;
};

/// The share of the gap between `best` and 0 that `margin` closes.
float closed_share(double best, float margin) {
  if (margin >= 0) return 1;
  return std::isfinite(best) && margin > best ? static_cast<float>(1 - margin / best) : 0;
}

class AdaptiveStrategy : public Strategy {
 public:
  AdaptiveStrategy(const Options& options, const Techniques& techniques, bool transfers)
      : novelty_(static_cast<float>(options.novelty.value_or(kNoveltyEnergy))),
        transfers_(transfers),
        techniques_(techniques),
        tuner_(techniques) {}

  /// A thin hit at the centre is polished first.
  bool add_row(Row& row) override {
    const std::int64_t disjunct = row.ranking().leader();
    const float margin = row.ranking().best(disjunct);
    if (margin < 0 || margin >= kThinMargin) return true;
    row.inbox().push_back(
        {.position = row.plan().centre(), .disjunct = disjunct, .margin = margin, .origin = "centre"});
    return false;
  }

  Chunk refill(const Refill& refill) override {
    float highest = 0;
    for (const Row* row : refill.open) highest = std::max(highest, row->priority().weight());
    for (const int lane : refill.idle) begin_episode(next_row(refill.open, highest), lane, refill);
    return {.steps = refill.pace.steps,
            .coarse = refill.pace.tensor_cores && std::ranges::none_of(refill.episodes, &Episode::precise)};
  }

  WantedPoints review(const LaneReport& report) override {
    WantedPoints wanted{.last = report.novel && novelty_ > 0};
    if (!report.ended) return wanted;
    learn(report);
    Row& row = *report.episode.row;
    const float margin = report.best_margin;
    if (report.episode.leaves_doubt(margin)) {
      float& best = row.strategy_state<RowState>().best_doubtful_margin;
      wanted.best = margin > best;
      best = std::max(best, margin);
    } else if (margin > row.ranking().best(report.episode.disjunct)) {
      wanted.best = true;
      row.ranking().record(report.episode.disjunct, margin);
    }
    return wanted;
  }

  std::optional<Seed> keep(const LaneReport& report, const LanePoints& points) override {
    const Episode& episode = report.episode;
    Corpus& corpus = episode.row->corpus();
    std::optional<Seed> news;
    if (points.last) {
      news = Seed{.position = points.last,
                  .disjunct = episode.disjunct,
                  .margin = MarginFunction::kUnreachable,
                  .energy = novelty_,
                  .novel = true,
                  .transform = episode.transform};
      admit(corpus, *news);
    }
    if (!points.best) return news;
    Seed best{.position = points.best,
              .disjunct = episode.disjunct,
              .margin = report.best_margin,
              .transform = episode.transform};
    if (episode.leaves_doubt(best.margin)) {
      best.origin = episode.mutator;
      best.doubtful = true;
      episode.row->inbox().push_back(std::move(best));
      return news;
    }
    corpus.remove_if([&](const Seed& seed) {
      return seed.disjunct == best.disjunct && (!seed.novel || *seed.position == *best.position);
    });
    best.energy = elite_energy(corpus, best.margin);
    admit(corpus, best);
    if (best.margin >= 0) best.energy = kHitEnergy;
    return best;
  }

 private:
  Row& next_row(std::span<Row* const> open, float highest_weight) {
    while (true) {
      if (turn_ >= open.size()) turn_ = 0;
      if (Row& row = *open[turn_++]; row.priority().takes_turn(highest_weight)) return row;
    }
  }

  void begin_episode(Row& row, int lane, const Refill& refill) {
    Episode& episode = refill.episodes[lane];
    Lane& own = refill.lanes.all[lane];
    // Once a hit has failed its replay, the row's margins are too fine for coarse chunks.
    episode = {.row = &row, .polish_steps = kPolishSteps, .precise = row.tally().unconfirmed > 0};
    const EpisodeParameters parameters = choose_start(episode, own.start, refill);
    aim(lane, refill);
    episode.arms = parameters.arms;
    int length = parameters.length;
    // A new spec gets short episodes first, as it may be an easy one.
    if (techniques_.ramp)
      length = static_cast<int>(std::min<std::int64_t>(length, 16 + row.tally().evaluations / 4));
    own.softness = parameters.softness;
    own.schedule = {.leak = parameters.leak,
                    .leaky_steps = std::max(static_cast<int>(kLeakyShare * static_cast<float>(length)),
                                            kLeastLeakySteps)};
    if (transfers_) {
      episode.length = kTransferSteps;
      own.schedule.size = kTransferSize;
      own.rule = kHeavy;
      return;
    }
    const int steps = refill.pace.steps;
    episode.length = (length + steps - 1) / steps * steps;  // it holds its lane for whole chunks anyway
    own.start.splits = parameters.splits;
    own.schedule.size = parameters.self_paced ? 1 : parameters.size;
    own.schedule.decay_steps = parameters.self_paced ? 0 : episode.length;
    own.rule = parameters.self_paced ? kSelfPaced : kSteady;
    if (parameters.self_paced) own.rule.stride = std::min(parameters.size, StepRule::kLongestStride);
  }

  void learn(const LaneReport& report) {
    Row& row = *report.episode.row;
    const int steps = report.episode.steps_done;
    if (techniques_.priorities) row.priority().note(report.best_margin, steps);
    if (techniques_.tuning && !report.episode.leaves_doubt(report.best_margin))
      tuner_.learn(report.episode.arms, closed_share(row.tally().best_margin, report.best_margin), steps);
  }

  EpisodeParameters choose_start(Episode& episode, Start& start, const Refill& refill) const {
    Row& row = *episode.row;
    Random& random = refill.random;
    if (std::vector<Seed>& inbox = row.inbox();
        !inbox.empty() &&
        (inbox.back().margin >= 0 || inbox.back().doubtful || random.chance(kImportShare))) {
      const Seed seed = std::move(inbox.back());
      inbox.pop_back();
      start = {.seed = refill.lanes.seeds.number_of(seed.position)};
      const bool wanted = seed.disjunct != Row::kNoDisjunct && row.ranking().is_open(seed.disjunct);
      episode.disjunct = wanted ? seed.disjunct : row.ranking().draw(random);
      episode.transform = seed.transform;
      episode.mutator = seed.origin;
      episode.precise = episode.precise || seed.doubtful;
      return seed.doubtful ? kFinishing : tuner_.draw(/*seeded=*/true, random);
    }
    if (row.plan().has_targets())
      row.corpus().remove_if([&](const Seed& seed) { return !row.ranking().is_open(seed.disjunct); });
    const TransformLimits& limits = row.domain()->limits();
    const bool transforms = row.domain()->has_transforms();
    const EpisodeParameters parameters =
        tuner_.draw(row.corpus().empty() ? std::optional(false) : std::nullopt, random);
    if (parameters.seeded) {
      const Seed& seed = row.corpus().draw(random);
      start = {Start::Move::kNoise, refill.lanes.seeds.number_of(seed.position), parameters.jitter};
      episode.disjunct = seed.disjunct;
      episode.transform = seed.transform;
      if (transforms && random.chance(kNudgeShare)) {
        const std::vector<size_t> free = limits.free();
        mutators::nudge(episode.transform, free[random.below(free.size())], limits, random);
      }
      episode.mutator = seed.novel ? "explore" : "refine";
    } else {
      start = {Start::Move::kScatter};
      episode.disjunct = row.ranking().draw(random);
      if (transforms) episode.transform = mutators::any_transform(limits, random);
      episode.mutator = "restart";
    }
    return parameters;
  }

  static float elite_energy(const Corpus& corpus, float margin) {
    const auto better =
        std::ranges::count_if(corpus.seeds(), [&](const Seed& s) { return !s.novel && s.margin > margin; });
    return 1 / static_cast<float>((better + 1) * (better + 1));
  }

  /// Adds `seed`, and brings all energies up to date.
  void admit(Corpus& corpus, const Seed& seed) const {
    corpus.add(seed);
    const std::span<const Seed> seeds = corpus.seeds();
    std::vector<size_t> order(seeds.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {},
                             [&](size_t i) { return std::pair(seeds[i].novel, -seeds[i].margin); });
    const auto novel = static_cast<float>(std::ranges::count_if(seeds, &Seed::novel));
    std::vector<float> energies(seeds.size());
    for (size_t place = 1; place <= order.size(); ++place) {
      const size_t i = order[place - 1];
      energies[i] = seeds[i].novel ? novelty_ / novel : 1 / static_cast<float>(place * place);
    }
    corpus.reweigh(energies);
  }

  float novelty_;
  bool transfers_;
  Techniques techniques_;
  Tuner tuner_;
  size_t turn_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> make_adaptive_strategy(const Options& options, const Techniques& techniques,
                                                 bool transfers) {
  return std::make_unique<AdaptiveStrategy>(options, techniques, transfers);
}

}  // namespace harrow
