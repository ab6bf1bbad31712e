#include <algorithm>
#include <numeric>

#include "fuzz/strategies/mutators.h"
#include "fuzz/strategies/strategy.h"

namespace harrow {
namespace {

/// Drawn log-uniformly for each episode, because no one value suits all networks.
struct Range {
  float low;
  float high;

  float draw(Random& random) const { return random.log_uniform(low, high); }
};

constexpr Range kLength{8, 200};
constexpr Range kFreshSize{0.02F, 1.5F};
constexpr Range kSeededSize{0.003F, 0.5F};
constexpr Range kJitter{0.003F, 0.5F};
constexpr Range kSoftness{0.05F, 1.5F};
constexpr float kFreshShare = 0.6F;
/// Of a spec's episodes, the share that near misses from other ranks may take. Their hits never wait.
constexpr float kImportShare = 0.25F;
constexpr float kPersistence = 0.8F;
constexpr int kPolishChunks = 2;

/// The best point of the target of rank r has energy 1/r^2. All of a spec's novel seeds share this much.
constexpr float kNoveltyEnergy = 0.1F;
constexpr float kHitEnergy = 100;

constexpr int kChunkSteps = 8;
/// Large models take shorter chunks, so that signals and deadlines are seen in time.
constexpr double kLongestChunkWork = 1e11;

class AdaptiveStrategy : public Strategy {
 public:
  [[nodiscard]] int batch(int natural, size_t /*specs*/) const override { return natural; }

  bool plant(SpecSearch& spec) override {
    const std::int64_t target = spec.ranking.leader();
    const float margin = spec.ranking.best(target);
    if (margin < 0 || margin >= kThinMargin) return false;
    spec.inbox.push_back(
        {.position = spec.plan->centre(), .target = target, .margin = margin, .origin = "centre"});
    return true;
  }

  Chunk refill(const Refill& refill) override {
    for (const int lane : refill.idle)
      begin_episode(*refill.open[turn_++ % refill.open.size()], lane, refill);
    const double affordable = kLongestChunkWork / refill.engine.work(refill.engine.natural_batch(1));
    return {static_cast<int>(std::clamp<double>(affordable, 1, kChunkSteps)), /*gradients=*/true,
            kPersistence};
  }

  std::optional<Seed> feed_back(const LaneReport& report) override {
    SpecSearch& spec = *report.episode.spec;
    const std::int64_t target = report.episode.target;
    std::optional<Seed> news;
    if (report.novel) {
      news = Seed{report.last_position(), target, Goal::kUnreachable, kNoveltyEnergy, /*novel=*/true};
      admit(spec.corpus, *news);
    }
    if (report.ended && report.best_margin > spec.ranking.best(target)) {
      spec.ranking.record(target, report.best_margin);
      const Floats best = report.best_position();
      spec.corpus.remove_if([&](const Seed& seed) {
        return seed.target == target && (!seed.novel || *seed.position == *best);
      });
      news = Seed{best, target, report.best_margin, elite_energy(spec.corpus, report.best_margin)};
      admit(spec.corpus, *news);
      if (report.best_margin >= 0) news->energy = kHitEnergy;
    }
    return news;
  }

 private:
  static void begin_episode(SpecSearch& spec, int lane, const Refill& refill) {
    Lanes& lanes = refill.lanes;
    Random& random = refill.random;
    Episode& episode = refill.episodes[lane];
    episode = {.spec = &spec, .decays = true, .polish_chunks = kPolishChunks};
    const std::span<float> start = lanes.of(lanes.starts, lane);
    choose_start(episode, start, random);
    episode.length = static_cast<int>(kLength.draw(random));

    const Target target = resolve_target(spec, episode.target, start, refill.engine);
    episode.box = spec.plan->box(target);
    lanes.enter(lane, episode.box);
    std::ranges::fill(lanes.of(lanes.strides, lane), 1.0F);
    lanes.goals[lane].clear();
    add_alternative(lanes.goals[lane], target, *episode.box);
    lanes.softness[lane] = kSoftness.draw(random);
  }

  static void choose_start(Episode& episode, std::span<float> start, Random& random) {
    SpecSearch& spec = *episode.spec;
    if (!spec.inbox.empty() && (spec.inbox.back().margin >= 0 || random.chance(kImportShare))) {
      const Seed& seed = spec.inbox.back();
      std::ranges::copy(*seed.position, start.begin());
      episode.target = seed.target == SpecSearch::kNoTarget ? spec.ranking.draw(random) : seed.target;
      episode.mutator = seed.origin;
      episode.first_size = kSeededSize.draw(random);
      spec.inbox.pop_back();
    } else if (spec.corpus.empty() || random.chance(kFreshShare)) {
      mutators::scatter(start, random);
      episode.target = spec.ranking.draw(random);
      episode.mutator = "restart";
      episode.first_size = kFreshSize.draw(random);
    } else {
      const Seed& seed = spec.corpus.draw(random);
      std::ranges::copy(*seed.position, start.begin());
      mutators::jitter(start, kJitter.draw(random), random);
      episode.target = seed.target;
      episode.mutator = seed.novel ? "explore" : "refine";
      episode.first_size = kSeededSize.draw(random);
    }
  }

  static float elite_energy(const Corpus& corpus, float margin) {
    const auto better =
        std::ranges::count_if(corpus.seeds(), [&](const Seed& s) { return !s.novel && s.margin > margin; });
    return 1 / static_cast<float>((better + 1) * (better + 1));
  }

  /// Adds `seed`, and brings all energies up to date.
  static void admit(Corpus& corpus, const Seed& seed) {
    corpus.add(seed);
    const std::span<const Seed> seeds = corpus.seeds();
    std::vector<size_t> order(seeds.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {},
                             [&](size_t i) { return std::pair(seeds[i].novel, -seeds[i].margin); });
    const auto novel = static_cast<float>(std::ranges::count_if(seeds, &Seed::novel));
    std::vector<float> energies(seeds.size());
    for (size_t rank = 1; rank <= order.size(); ++rank) {
      const size_t i = order[rank - 1];
      energies[i] = seeds[i].novel ? kNoveltyEnergy / novel : 1 / static_cast<float>(rank * rank);
    }
    corpus.reweigh(energies);
  }

  size_t turn_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> make_adaptive_strategy() {
  return std::make_unique<AdaptiveStrategy>();
}

}  // namespace harrow
