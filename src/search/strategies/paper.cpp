#include <algorithm>
#include <map>
#include <numeric>

#include "search/strategies/scaling.h"
#include "search/strategies/strategy.h"

namespace harrow {
namespace {

constexpr float kGradientShare = 0.5F;
constexpr float kBoundaryShare = 0.2F;
constexpr int kGradientSteps = 10;

constexpr float kFirstEnergy = 1;
constexpr float kNovelSeedEnergy = 10;
constexpr float kViolationEnergy = 100;

class PaperStrategy : public Strategy {
 public:
  explicit PaperStrategy(const StrategyRule& rule) : scaling_(rule) {}

  /// Each iteration draws from the corpus that the one before has left.
  [[nodiscard]] Pace pace(Pace offered, size_t rows) const override {
    offered.lanes = static_cast<int>(rows);
    offered.batches = 1;
    return offered;
  }

  bool add_row(Row& row) override {
    row.search().corpus.add(
        {.position = row.domain()->centre(), .margin = MarginFunction::kUnreachable, .energy = kFirstEnergy});
    return true;
  }

  /// Every episode lasts one chunk, so all lanes are idle, and the whole batch takes one mutator.
  Chunk refill(const Refill& refill) override {
    select_seeds(refill);
    const float draw = refill.random.uniform();
    const bool climbs = draw < kGradientShare && refill.engine.has_gradients();
    Start start = scaling_.start(scaling_.needs_mean_width() ? mean_width(refill) : 0);
    const bool to_boundary = draw < kGradientShare + kBoundaryShare;
    start.move = to_boundary ? Start::Move::kBoundary : Start::Move::kNoise;
    const char* mutator = to_boundary ? "boundary" : "random";
    if (climbs) {
      start.move = Start::Move::kNearby;
      mutator = "gradient";
    }
    for (const int lane : refill.idle) {
      Lane& own = refill.lanes.all[lane];
      start.seed = own.start.seed;
      own.start = start;
      own.schedule.size = 2.0F / kGradientSteps;
      own.annealing = {kJumpsOnly};  // the paper has no surrogates, and so no gradient through Sign
      refill.episodes[lane].mutator = mutator;
    }
    return {.steps = climbs ? kGradientSteps + 1 : 1, .gradients = climbs, .last_counts_only = true};
  }

  WantedPoints review(const LaneReport& report) override {
    return {.last = report.best_margin >= 0 || report.novel};
  }

  std::optional<Seed> keep(const LaneReport& report, const LanePoints& points) override {
    const float energy =
        (report.novel ? kNovelSeedEnergy : 0) + (report.best_margin >= 0 ? kViolationEnergy : 0);
    const Seed child{points.last, 0, report.best_margin, energy, report.novel};
    return report.episode.row->search().corpus.add(child) ? std::optional(child) : std::nullopt;
  }

 private:
  /// Drawing a spec by its total energy, and then one of its seeds, is the same as drawing from one corpus.
  static void select_seeds(const Refill& refill) {
    std::vector<double> ends;
    for (Row* row : refill.open) {
      for (Seed& seed : row->search().inbox) {
        seed.disjunct = 0;
        row->search().corpus.add(seed);
      }
      row->search().inbox.clear();
      ends.push_back(row->search().corpus.energy() + (ends.empty() ? 0 : ends.back()));
    }
    for (const int lane : refill.idle) {
      const auto drawn =
          std::upper_bound(ends.begin(), ends.end() - 1, refill.random.uniform() * ends.back());
      Row& row = *refill.open[drawn - ends.begin()];
      aim_at_all(row, lane, refill);
      refill.lanes.all[lane].start.seed =
          refill.lanes.seeds.number_of(row.search().corpus.draw(refill.random).position);
    }
  }

  static double mean_width(const Refill& refill) {
    std::map<int, int> lanes_by_box;
    for (const int lane : refill.idle) ++lanes_by_box[refill.lanes.all[lane].box];
    double total = 0;
    for (const auto& [number, lanes] : lanes_by_box) {
      const Box& box = refill.lanes.boxes[number];
      total += lanes * (std::accumulate(box.upper.begin(), box.upper.end(), 0.0) -
                        std::accumulate(box.lower.begin(), box.lower.end(), 0.0));
    }
    return total / static_cast<double>(refill.idle.size() * refill.lanes.inputs);
  }

  Scaling scaling_;
};

}  // namespace

std::unique_ptr<Strategy> make_paper_strategy(const StrategyRule& rule) {
  return std::make_unique<PaperStrategy>(rule);
}

}  // namespace harrow
