#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "search/descent.h"
#include "search/strategies/bin_enumerator.h"
#include "search/strategies/hill_climb.h"
#include "search/strategies/strategy.h"

namespace harrow {
namespace {

/// The corpus holds this many best points, whose energy falls from the best to the worst.
constexpr size_t kParents = 6;
/// For a model of trees, this share of all moves goes by their thresholds instead.
constexpr float kThresholdShare = 0.75F;

/// What the strategy keeps for each row.
struct RowClimb {
  HillClimb climb;
  std::optional<BinEnumerator> bins;

  [[nodiscard]] bool exhausted() const { return bins && bins->exhausted(); }
};

RowClimb& state_of(Row& row) {
  return row.strategy_state<RowClimb>();
}

/// Number `index`; or, where they are too many to list, the one nearest to being met at `position`.
Disjunct disjunct_at(const Row& row, std::int64_t index, std::span<const float> position, Engine& engine) {
  if (row.query().disjuncts().listable()) return row.query().disjuncts().at(index);
  return nearest_disjuncts(std::array{&row}, point_in(*row.query().hull(), position), engine)[0];
}

/// In that of the `whole` spec, any disjunct will do.
std::shared_ptr<const Box> box_for(const Episode& episode, bool whole, std::span<const float> start,
                                   Engine& engine) {
  const Row& row = *episode.row;
  const Disjunct disjunct = whole ? Disjunct() : disjunct_at(row, episode.disjunct, start, engine);
  std::shared_ptr<const Box> box = row.domain()->box(disjunct, episode.transform);
  if (whole || !row.query().disjuncts().share_one_box()) return box;
  Box own = box_with(box->exact(), disjunct);
  own.ball = box->ball;
  return std::make_shared<const Box>(std::move(own));
}

class GradientFreeStrategy : public Strategy {
 public:
  explicit GradientFreeStrategy(std::span<const Quantization> quantization)
      : quantization_(quantization),
        has_thresholds_(std::ranges::any_of(
            quantization, [](const Quantization& one) { return !one.thresholds.empty(); })) {}

  bool add_row(Row& row) override {
    RowClimb& state = state_of(row);
    if (!state.bins && !row.domain()->has_transforms() && !row.domain()->on_grid() &&
        !row.domain()->is_checked_on_host() && !row.query().has_targets() && !row.domain()->hull()->ball)
      state.bins = BinEnumerator::of(row.query(), quantization_);
    return true;
  }

  [[nodiscard]] std::string exhaustion(Row& row) const override {
    const RowClimb& state = state_of(row);
    return state.exhausted()
               ? fmt::format("tried all {} points that the model tells apart", state.bins->count())
               : "";
  }

  Chunk refill(const Refill& refill) override {
    for (const int lane : refill.idle) {
      for (size_t tried = 0; tried < refill.open.size() && refill.episodes[lane].row == nullptr; ++tried) {
        Row& row = *refill.open[turn_++ % refill.open.size()];
        if (!state_of(row).exhausted()) begin_episode(row, lane, refill);
      }
    }
    return {.steps = 1, .gradients = false};
  }

  /// Its points never left the host.
  WantedPoints review(const LaneReport& report) override {
    constexpr std::int64_t kPointsBeforeRanking = 8192;  // single points say little of how near a row is
    Priority& priority = report.episode.row->priority;
    priority.note(report.best_margin);
    if (priority.effort.taken > 0 || priority.effort.points >= kPointsBeforeRanking)
      priority.effort.taken += report.episode.row->account.for_whole_row(1);
    return {.best = true};
  }

  std::optional<Seed> keep(const LaneReport& report, const LanePoints& points) override {
    Row& row = *report.episode.row;
    const float margin = report.best_margin;
    row.search().ranking.record(report.episode.disjunct, margin);
    const auto place = static_cast<size_t>(
        std::ranges::count_if(row.search().corpus.seeds(), [&](const Seed& s) { return s.margin > margin; }));
    const bool best =
        std::ranges::all_of(row.search().corpus.seeds(), [&](const Seed& s) { return s.margin < margin; });
    HillClimb& climb = state_of(row).climb;
    climb.note_margin(report.episode, best);
    if (report.episode.parent && margin > report.episode.parent_margin)
      climb.note_gain(report.episode, *points.best);
    if (place >= kParents || margin == MarginFunction::kUnreachable) return std::nullopt;
    const Seed seed{points.best, report.episode.disjunct, margin, 1, /*novel=*/false,
                    "import",    report.episode.transform};
    admit(row.search().corpus, seed);
    return best ? std::optional(seed) : std::nullopt;
  }

 private:
  void begin_episode(Row& row, int lane, const Refill& refill) const {
    Random& random = refill.random;
    Episode& episode = refill.episodes[lane];
    HillClimb& climb = state_of(row).climb;
    const bool imported = !row.search().inbox.empty();
    const std::shared_ptr<Descent>& descent = row.search().descent;
    const bool is_sparse =
        descent && descent->trial_box()->ball && descent->trial_box()->ball->norm != Norm::kL2;
    const HillClimb::Move move =
        climb.draw(row, {.restarts = !descent, .sweeps = !has_thresholds_ && !is_sparse}, random);
    Seed parent{row.domain()->centre(), RowSearch::kNoDisjunct};
    if (imported) {
      parent = row.search().inbox.back();
      row.search().inbox.pop_back();
    } else if (!HillClimb::starts_afresh(move)) {
      parent = HillClimb::takes_leader(move) ? *HillClimb::leader_of(row) : row.search().corpus.draw(random);
    }
    std::vector<float> start = *parent.position;
    // In one box any disjunct will do, unless each is wanted.
    const bool whole = row.query().disjuncts().share_one_box() && !row.query().has_targets();
    episode = {
        .row = &row, .disjunct = parent.disjunct, .mutator = parent.origin, .transform = parent.transform};
    if (whole || parent.disjunct == RowSearch::kNoDisjunct || !row.search().ranking.is_open(parent.disjunct))
      episode.disjunct = whole ? 0 : row.search().ranking.draw(random);
    if (const Seed* leader = HillClimb::leader_of(row);
        leader != nullptr && leader->position == parent.position)
      std::tie(episode.parent, episode.parent_margin) = std::tie(parent.position, parent.margin);
    if (!imported) HillClimb::transform(move, episode, random);
    if (descent) episode.transform = descent->transform();
    episode.box = descent ? descent->trial_box() : box_for(episode, whole, start, refill.engine);
    const bool may_cross = has_thresholds_ && move < HillClimb::Move::kMerge;
    if (!imported && !(may_cross && random.chance(kThresholdShare) &&
                       cross_thresholds(episode, HillClimb::starts_afresh(move), start, random)))
      climb.make(move, episode, start, random);
    if (std::optional<BinEnumerator>& bins = state_of(row).bins; bins && !bins->visit(start)) {
      bins->visit_next(start);
      episode.mutator = "cell";
    }
    refill.lanes.all[lane] = {.box = refill.lanes.boxes.number_of(episode.box),
                              .start = {.seed = refill.lanes.seeds.add(std::move(start))}};
  }

  /// Takes each input to any of its cells, or a few to cells near theirs. Returns false if none has several.
  bool cross_thresholds(Episode& episode, bool restarts, std::span<float> start, Random& random) const {
    const Box& box = *episode.box;
    std::vector<std::pair<std::uint32_t, ThresholdCells>> cut;
    for (const std::uint32_t input : free_inputs(box)) {
      const ThresholdCells cells(quantization_[input].thresholds, box.lower[input], box.upper[input]);
      if (cells.count() > 1 && !box.constraints.is_dependent(input)) cut.emplace_back(input, cells);
    }
    if (cut.empty()) return false;
    episode.mutator = "threshold";
    if (box.ball) {  // what one input takes of the radius, another may have to give back
      restarts = false;
      if (random.chance(0.5F)) undo_one_change(box, start, random);
    }
    for (size_t moves = 0; restarts ? moves < cut.size() : moves == 0 || random.chance(0.5F); ++moves) {
      const auto& [input, cells] = cut[restarts ? moves : random.below(cut.size())];
      const auto step = restarts
                            ? random.below(cells.count())
                            : static_cast<size_t>(random.log_uniform(1, static_cast<float>(cells.count())));
      start[input] = cells.position_in(
          (cells.cell_at(start[input]) + (random.chance(0.5F) ? step : cells.count() - step)) %
          cells.count());
    }
    return true;
  }

  /// Among equals the newer comes first, so that the search drifts across plateaus.
  static void admit(Corpus& corpus, const Seed& seed) {
    corpus.add(seed);
    const std::span<const Seed> seeds = corpus.seeds();
    std::vector<float> energies;
    for (const Seed& one : seeds) {
      const auto ahead = [&](const Seed& other) {
        return other.margin > one.margin || (other.margin == one.margin && &other > &one);
      };
      const auto place = static_cast<size_t>(std::ranges::count_if(seeds, ahead)) + 1;
      energies.push_back(place > kParents ? 0 : 1 / static_cast<float>(place * place));
    }
    corpus.rearrange([&](std::vector<Seed>& all) {
      for (size_t i = 0; i < all.size(); ++i) all[i].energy = energies[i];
      std::erase_if(all, [](const Seed& one) { return one.energy == 0; });
    });
  }

  std::span<const Quantization> quantization_;
  bool has_thresholds_;
  size_t turn_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> make_gradient_free_strategy(std::span<const Quantization> quantization) {
  return std::make_unique<GradientFreeStrategy>(quantization);
}

}  // namespace harrow
