#include <algorithm>
#include <numeric>

#include "search/strategies/scaling.h"
#include "search/strategies/strategy.h"
#include "stepper/mutators.h"

namespace harrow {
namespace {

enum class Mutator : std::uint8_t { kGradient, kBoundary, kRandom };

constexpr float kGradientShare = 0.5F;
constexpr float kBoundaryShare = 0.2F;
constexpr int kGradientSteps = 10;

constexpr float kFirstEnergy = 1;
constexpr float kNoveltyEnergy = 10;
constexpr float kViolationEnergy = 100;

/// The paper has no surrogates, and so no gradient through Sign. This is the middle of adaptive's range.
constexpr float kSoftness = 0.3F;

class PaperStrategy : public Strategy {
 public:
  explicit PaperStrategy(const Options& options) : scaling_(options) {}

  [[nodiscard]] int batch(int /*natural*/, size_t rows) const override { return static_cast<int>(rows); }

  bool add_row(Row& row) override {
    row.corpus().add(
        {.position = row.plan().centre(), .margin = MarginFunction::kUnreachable, .energy = kFirstEnergy});
    return true;
  }

  /// Every episode lasts one chunk, so all lanes are idle, and the whole batch takes one mutator.
  Chunk refill(const Refill& refill) override {
    select_seeds(refill);
    const float draw = refill.random.uniform();
    Mutator mutator = draw < kGradientShare + kBoundaryShare ? Mutator::kBoundary : Mutator::kRandom;
    if (draw < kGradientShare && refill.engine.has_gradients()) mutator = Mutator::kGradient;

    const double width = scaling_.needs_mean_width() ? mean_width(refill) : 0;
    std::vector<float> radius(refill.lanes.inputs);
    for (const int lane : refill.idle) {
      scaling_.radii(*refill.episodes[lane].box, width, radius);
      mutate(mutator, lane, radius, refill);
    }
    const bool climbs = mutator == Mutator::kGradient;
    return {.steps = climbs ? kGradientSteps + 1 : 1, .gradients = climbs, .last_counts_only = true};
  }

  std::optional<Seed> feed_back(const LaneReport& report) override {
    const bool violates = report.best_margin >= 0;
    if (!violates && !report.novel) return std::nullopt;
    const Seed child{report.last_position(), 0, report.best_margin,
                     (report.novel ? kNoveltyEnergy : 0) + (violates ? kViolationEnergy : 0), report.novel};
    return report.episode.row->corpus().add(child) ? std::optional(child) : std::nullopt;
  }

 private:
  /// Drawing a spec by its total energy, and then one of its seeds, is the same as drawing from one corpus.
  static void select_seeds(const Refill& refill) {
    std::vector<double> ends;
    for (Row* row : refill.open) {
      for (Seed& seed : row->inbox()) {
        seed.disjunct = 0;
        row->corpus().add(seed);
      }
      row->inbox().clear();
      ends.push_back(row->corpus().energy() + (ends.empty() ? 0 : ends.back()));
    }
    for (const int lane : refill.idle) {
      const auto drawn =
          std::upper_bound(ends.begin(), ends.end() - 1, refill.random.uniform() * ends.back());
      Row& row = *refill.open[drawn - ends.begin()];
      std::ranges::copy(*row.corpus().draw(refill.random).position,
                        refill.lanes.of(refill.lanes.starts, lane).begin());
      aim_at_all(row, lane, refill);
    }
  }

  static double mean_width(const Refill& refill) {
    double total = 0;
    for (const int lane : refill.idle) {
      const Box& box = *refill.episodes[lane].box;
      total += std::accumulate(box.upper.begin(), box.upper.end(), 0.0) -
               std::accumulate(box.lower.begin(), box.lower.end(), 0.0);
    }
    return total / static_cast<double>(refill.idle.size() * refill.lanes.inputs);
  }

  static void mutate(Mutator mutator, int lane, std::span<const float> radius, const Refill& refill) {
    Lanes& lanes = refill.lanes;
    Episode& episode = refill.episodes[lane];
    const std::span<float> start = lanes.of(lanes.starts, lane);
    lanes.enter(lane, episode.box);
    lanes.softness[lane] = kSoftness;
    switch (mutator) {
      case Mutator::kGradient:
        episode.mutator = "gradient";
        episode.length = kGradientSteps + 1;
        episode.first_size = 2.0F / kGradientSteps;
        confine(lanes, lane, radius, refill.random);
        break;
      case Mutator::kBoundary:
        episode.mutator = "boundary";
        mutators::boundary(start, radius, refill.random);
        break;
      case Mutator::kRandom:
        episode.mutator = "random";
        mutators::noise(start, radius, refill.random);
        break;
    }
  }

  /// Narrows the lane's box to within `radius` of its seed, and starts uniformly in that reach.
  static void confine(Lanes& lanes, int lane, std::span<const float> radius, Random& random) {
    for (size_t i = 0, at = static_cast<size_t>(lane) * lanes.inputs; i < radius.size(); ++i, ++at) {
      const float seed = lanes.starts[at];
      const float from = std::max(seed - radius[i], 0.0F);
      const float to = std::min(seed + radius[i], 1.0F);
      const float lower = point_at(from, lanes.lower[at], lanes.upper[at]);
      lanes.upper[at] = std::max(lower, point_at(to, lanes.lower[at], lanes.upper[at]));
      lanes.lower[at] = lower;
      const float magnified = to > from ? 1 / (to - from) : 0;
      lanes.strides[at] = radius[i] * magnified;
      lanes.starts[at] =
          std::clamp((seed + random.uniform(-radius[i], radius[i]) - from) * magnified, 0.0F, 1.0F);
    }
  }

  Scaling scaling_;
};

}  // namespace

std::unique_ptr<Strategy> make_paper_strategy(const Options& options) {
  return std::make_unique<PaperStrategy>(options);
}

}  // namespace harrow
