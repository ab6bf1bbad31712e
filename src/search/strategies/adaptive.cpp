#include <algorithm>
#include <numeric>

#include "search/strategies/strategy.h"
#include "search/strategies/tuner.h"
#include "stepper/mutators.h"

namespace harrow {
namespace {

/// Of a spec's episodes, the share that near misses from other ranks may take. Their hits never wait.
constexpr float kImportShare = 0.25F;
constexpr StepRule kSteady{.persistence = 0.8F};
constexpr StepRule kSelfPaced{.persistence = 0.5F, .growth = 1.2F, .shrinkage = 0.5F};
/// The share of an episode's steps that leak. The rest must follow the true gradient to a true peak.
constexpr float kLeakyShare = 0.25F;
constexpr int kPolishChunks = 2;
/// Of the episodes from a seed, the share that change its image transform.
constexpr float kNudgeShare = 0.5F;

/// For an ensemble: even steps with a momentum that never fades, which settle on broad peaks.
constexpr StepRule kHeavy{.persistence = 1};
constexpr float kTransferSize = 0.125F;
constexpr int kTransferSteps = 32;

/// The best point of the rth best disjunct has energy 1/r^2. All of a spec's novel seeds share this much.
constexpr float kNoveltyEnergy = 0.1F;
constexpr float kHitEnergy = 100;

constexpr int kChunkSteps = 8;
/// Large models take shorter chunks, so that signals and deadlines are seen in time.
constexpr double kLongestChunkWork = 1e11;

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

  [[nodiscard]] int batch(int natural, size_t /*rows*/) const override { return natural; }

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
    parameters_.resize(refill.lanes.count);
    for (const int lane : refill.idle) begin_episode(next_row(refill.open), lane, refill);
    const double affordable = kLongestChunkWork / refill.engine.work(refill.engine.natural_batch(1));
    return {static_cast<int>(std::clamp<double>(affordable, 1, kChunkSteps))};
  }

  std::optional<Seed> feed_back(const LaneReport& report) override {
    Row& row = *report.episode.row;
    const std::int64_t disjunct = report.episode.disjunct;
    std::optional<Seed> news;
    const Transform& transform = report.episode.transform;
    if (report.novel && novelty_ > 0) {
      news = Seed{report.last_position(),
                  disjunct,
                  MarginFunction::kUnreachable,
                  novelty_,
                  /*novel=*/true,
                  "import",
                  transform};
      admit(row.corpus(), *news);
    }
    if (report.ended) learn(report);
    if (report.ended && report.best_margin > row.ranking().best(disjunct)) {
      row.ranking().record(disjunct, report.best_margin);
      const Floats best = report.best_position();
      row.corpus().remove_if([&](const Seed& seed) {
        return seed.disjunct == disjunct && (!seed.novel || *seed.position == *best);
      });
      news = Seed{best,
                  disjunct,
                  report.best_margin,
                  elite_energy(row.corpus(), report.best_margin),
                  /*novel=*/false,
                  "import",
                  transform};
      admit(row.corpus(), *news);
      if (report.best_margin >= 0) news->energy = kHitEnergy;
    }
    return news;
  }

 private:
  Row& next_row(std::span<Row* const> open) {
    while (true) {
      Row& row = *open[turn_++ % open.size()];
      if (open.size() == 1 || row.priority().takes_turn()) return row;
    }
  }

  void begin_episode(Row& row, int lane, const Refill& refill) {
    Lanes& lanes = refill.lanes;
    Episode& episode = refill.episodes[lane];
    episode = {.row = &row, .polish_chunks = kPolishChunks};
    const std::span<float> start = lanes.of(lanes.starts, lane);
    const EpisodeParameters& parameters = parameters_[lane] = choose_start(episode, start, refill.random);
    episode.length = parameters.length;
    // A new spec gets short episodes first, as it may be an easy one.
    if (techniques_.ramp)
      episode.length =
          static_cast<int>(std::min<std::int64_t>(episode.length, 16 + row.tally().evaluations / 4));
    episode.decays = !parameters.self_paced;
    episode.first_size = parameters.self_paced ? 1 : parameters.size;
    episode.leak = parameters.leak;
    episode.leaky_steps = static_cast<int>(kLeakyShare * static_cast<float>(episode.length));

    const Disjunct disjunct = resolve_disjunct(row, episode.disjunct, start, refill.engine);
    episode.box = row.domain()->box(disjunct, episode.transform);
    lanes.enter(lane, episode.box);
    std::ranges::fill(lanes.of(lanes.strides, lane),
                      parameters.self_paced ? std::min(parameters.size, StepRule::kLongestStride) : 1);
    lanes.step_rules[lane] = parameters.self_paced ? kSelfPaced : kSteady;
    lanes.margin_functions[lane].clear();
    row.plan().add_alternative(lanes.margin_functions[lane], disjunct, *episode.box);
    lanes.softness[lane] = parameters.softness;
    if (transfers_) return make_transferable(episode, lanes, lane);
    for (int split = 0; split < parameters.splits; ++split) {
      const size_t input = refill.random.below(start.size());
      float& lower = lanes.of(lanes.lower, lane)[input];
      float& upper = lanes.of(lanes.upper, lane)[input];
      (refill.random.chance(0.5F) ? lower : upper) = std::midpoint(lower, upper);
    }
  }

  static void make_transferable(Episode& episode, Lanes& lanes, int lane) {
    episode.length = kTransferSteps;
    episode.first_size = kTransferSize;
    episode.decays = false;
    std::ranges::fill(lanes.of(lanes.strides, lane), 1);
    lanes.step_rules[lane] = kHeavy;
  }

  void learn(const LaneReport& report) {
    Row& row = *report.episode.row;
    const int steps = report.episode.steps_done;
    if (techniques_.priorities) row.priority().note(report.best_margin, steps);
    if (techniques_.tuning)
      tuner_.learn(parameters_[report.lane], closed_share(row.tally().best_margin, report.best_margin),
                   steps);
  }

  EpisodeParameters choose_start(Episode& episode, std::span<float> start, Random& random) const {
    Row& row = *episode.row;
    if (!row.inbox().empty() && (row.inbox().back().margin >= 0 || random.chance(kImportShare))) {
      const Seed& seed = row.inbox().back();
      std::ranges::copy(*seed.position, start.begin());
      const bool wanted = seed.disjunct != Row::kNoDisjunct && row.ranking().is_open(seed.disjunct);
      episode.disjunct = wanted ? seed.disjunct : row.ranking().draw(random);
      episode.transform = seed.transform;
      episode.mutator = seed.origin;
      row.inbox().pop_back();
      return tuner_.draw(/*seeded=*/true, random);
    }
    if (row.plan().has_targets())
      row.corpus().remove_if([&](const Seed& seed) { return !row.ranking().is_open(seed.disjunct); });
    const TransformLimits& limits = row.domain()->limits();
    const EpisodeParameters parameters =
        tuner_.draw(row.corpus().empty() ? std::optional(false) : std::nullopt, random);
    if (parameters.seeded) {
      const Seed& seed = row.corpus().draw(random);
      std::ranges::copy(*seed.position, start.begin());
      mutators::jitter(start, parameters.jitter, random);
      episode.disjunct = seed.disjunct;
      episode.transform = seed.transform;
      if (const std::vector<size_t> free = limits.free(); !free.empty() && random.chance(kNudgeShare))
        mutators::nudge(episode.transform, free[random.below(free.size())], limits, random);
      episode.mutator = seed.novel ? "explore" : "refine";
    } else {
      mutators::scatter(start, random);
      episode.disjunct = row.ranking().draw(random);
      episode.transform = mutators::any_transform(limits, random);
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
  std::vector<EpisodeParameters> parameters_;  // by lane
  size_t turn_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> make_adaptive_strategy(const Options& options, const Techniques& techniques,
                                                 bool transfers) {
  return std::make_unique<AdaptiveStrategy>(options, techniques, transfers);
}

}  // namespace harrow
