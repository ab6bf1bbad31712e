#include <algorithm>

#include "search/strategies/mutant.h"
#include "search/strategies/schedules.h"
#include "search/strategies/strategy.h"

namespace harrow {
namespace {

/// A chunk is one forward pass, so it takes this many times the lanes to be worth waking the threads.
constexpr int kBatchFactor = 4;
/// Without a criterion, one mutant in so many is kept, so that lineages still grow.
constexpr int kUnguidedInterval = 20;

class MutationalStrategy : public Strategy {
 public:
  using Draw = Mutation (*)(std::shared_ptr<const Parent>, Random&);

  MutationalStrategy(std::unique_ptr<Schedule> schedule, Draw draw, bool guided)
      : schedule_(std::move(schedule)), draw_(draw), guided_(guided) {}

  [[nodiscard]] Pace pace(Pace offered, size_t /*rows*/) const override {
    if (offered.in_flight == 1) offered.lanes *= kBatchFactor;
    return offered;
  }

  /// The original is a seed, and is tried as it is first, for its coverage and its distance.
  bool add_row(Row& row) override {
    const Box& box = *row.domain()->hull();
    const std::vector<double> original = row.domain()->original();
    std::vector<float> position(original.size());
    for (size_t i = 0; i < position.size(); ++i)
      position[i] =
          box.constraints.is_dependent(i) ? 0.5F : position_of(original[i], box.lower[i], box.upper[i]);
    const Seed seed{.position = share(std::move(position)),
                    .margin = MarginFunction::kUnreachable,
                    .energy = schedule_->first_energy(1),
                    .origin = "original"};
    if (!row.search().corpus.empty()) return true;
    row.search().corpus.add(seed);
    row.search().inbox.push_back(seed);
    return true;
  }

  Chunk refill(const Refill& refill) override {
    std::vector<Mutation> mutations;
    auto unread = refill.open.begin();
    for (const int lane : refill.idle) {
      unread = std::find_if(unread, refill.open.end(), [](Row* row) { return !row->search().inbox.empty(); });
      const bool imported = unread != refill.open.end();
      const Mutation& mutation =
          mutations.emplace_back(imported ? take_from_inbox(**unread) : next_mutation(refill));
      aim_at_all(imported ? **unread : *pick_.row, lane, refill);
      Episode& episode = refill.episodes[lane];
      episode.mutator = mutation.name;
      episode.transform = mutation.transform;
      episode.imported = imported && mutation.parent->seed.disjunct != RowSearch::kNoDisjunct;
    }
    std::vector<std::vector<float>> positions(mutations.size());
    refill.pool.for_each(mutations.size(), [&](size_t i, int /*thread*/) {
      positions[i].resize(refill.lanes.inputs);
      mutations[i].make(positions[i], refill.episodes[refill.idle[i]].box);
    });
    for (size_t i = 0; i < positions.size(); ++i) {
      Lane& own = refill.lanes.all[refill.idle[i]];
      own.box = refill.lanes.boxes.number_of(refill.episodes[refill.idle[i]].box);
      own.start.seed = refill.lanes.seeds.add(std::move(positions[i]));
    }
    return {.steps = 1, .gradients = false};
  }

  /// A mutant is kept for new coverage alone, and a failure never is.
  WantedPoints review(const LaneReport& report) override {
    const bool kept =
        report.episode.imported || (guided_ ? report.novel : ++unguided_ % kUnguidedInterval == 0);
    return {.last = kept && report.best_margin < 0};
  }

  std::optional<Seed> keep(const LaneReport& report, const LanePoints& points) override {
    const Episode& episode = report.episode;
    const bool imported = episode.imported;
    const float closeness = 1 - report.distance;
    const Seed child{points.last,  0,        report.best_margin, schedule_->first_energy(closeness),
                     report.novel, "import", episode.transform,  closeness};
    Corpus& corpus = episode.row->search().corpus;
    if (imported) corpus.remove_if([&](const Seed& seed) { return *seed.position == *child.position; });
    return corpus.add(child) && !imported ? std::optional(child) : std::nullopt;
  }

 private:
  static Mutation take_from_inbox(Row& row) {
    auto parent = std::make_shared<const Parent>(row.domain(), row.search().inbox.back());
    row.search().inbox.pop_back();
    return Mutation::none(std::move(parent));
  }

  Mutation next_mutation(const Refill& refill) {
    // A spec that has been closed, or opened anew, has another domain.
    if (pick_.mutants == 0 || !pick_.row->is_open() || pick_.row->domain() != parent_->domain) {
      pick_ = schedule_->pick(refill.open, refill.random);
      parent_ = std::make_shared<const Parent>(pick_.row->domain(), pick_.seed);
    }
    --pick_.mutants;
    return draw_(parent_, refill.random);
  }

  std::unique_ptr<Schedule> schedule_;
  Draw draw_;
  bool guided_;
  std::int64_t unguided_ = 0;
  Schedule::Pick pick_;
  std::shared_ptr<const Parent> parent_;
};

}  // namespace

std::unique_ptr<Strategy> make_mutational_strategy(StrategyRule::Kind kind, bool guided) {
  if (kind == StrategyRule::Kind::kTensorFuzz)
    return std::make_unique<MutationalStrategy>(make_tensorfuzz_schedule(), Mutation::of_noise, guided);
  return std::make_unique<MutationalStrategy>(
      kind == StrategyRule::Kind::kCritical ? make_critical_schedule() : make_deephunter_schedule(),
      Mutation::of_image, guided);
}

}  // namespace harrow
