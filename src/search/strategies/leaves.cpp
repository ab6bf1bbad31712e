#include <algorithm>
#include <functional>
#include <numeric>
#include <optional>
#include <utility>

#include "forest/leaf_search.h"
#include "problem/oracle.h"
#include "search/descent.h"
#include "search/strategies/strategy.h"

namespace harrow {
namespace {

constexpr std::uint64_t kMostCases = 4096;
/// A row's turn has as many steps as it has had before, within these.
constexpr std::int64_t kLeastTurnSteps = 256, kMostTurnSteps = 8192;
/// So many visits to nodes take some tens of milliseconds, and end a turn.
constexpr std::int64_t kMostTurnWork = 1 << 23;

struct OpenCase {
  std::uint64_t number;
  LeafSearch::Progress progress;
};

/// What the strategy keeps for each row. It is small, as each turn prunes the forest anew.
struct RowLeaves {
  enum class Cover : std::uint8_t { kUnknown, kLeaves, kPoints };
  Cover cover = Cover::kUnknown;
  /// Nothing before its first turn.
  std::optional<LeafSearch::Aim> aim;
  /// The next to have a turn comes first.
  std::vector<OpenCase> open;
  std::int64_t steps = 0;
};

RowLeaves& leaves_of(Row& row) {
  return row.strategy_state<RowLeaves>();
}

/// Whether Cells can describe its domain, and conditions its property.
bool goes_by_leaves(const Row& row, const Forest& forest) {
  const Domain& domain = *row.domain();
  const Clause& formula = row.query().spec().formula;
  const auto is_equality = [](const Comparison* one) { return ordered_inputs(*one).has_value(); };
  bool has_guide = true;
  for_each_clause(formula, [&](const Clause& clause) {
    for (const Comparison& one : clause.comparisons)
      has_guide =
          has_guide && (std::ranges::none_of(one.terms, &Term::output) || condition_of(one, forest, false));
  });
  return has_guide && !domain.has_transforms() && !domain.is_checked_on_host() && !formula.task &&
         std::ranges::all_of(domain.hull()->constraints.comparisons, is_equality) &&
         (row.query().disjuncts().count() <= kMostCases ||
          CaseList(formula, row.query().has_targets()).cases().count() <= kMostCases);
}

/// One lane's work for one row. It only reads the row, but for its `state`.
struct LeafTurn {
  Row& row;
  RowLeaves& state;
  int lane;
  std::int64_t steps;
  std::uint64_t seed;
  LeafSearch::Result result;
  /// It holds only the result's point.
  std::shared_ptr<const Box> box;

  void take(const Oracle& oracle) {
    const Forest& forest = *oracle.model().forest;
    const Domain& domain = *row.domain();
    const CaseList list(row.query().spec().formula, row.query().has_targets());
    const Ball ball = own_ball();
    const Territory territory{domain.hull()->exact(), list.categories(), oracle.model().input_types,
                              domain.on_grid() ? std::optional(domain.grid()) : std::nullopt, ball};
    // Once all targets are reached, each is wanted again.
    if (std::exchange(state.aim, aim()) != aim()) list_cases(list.cases(), forest, ball.centre);
    drop_unwanted_cases();
    const auto judge = [&](const std::vector<double>& point) { return verdict_on(point, ball, oracle); };
    const std::int64_t sharing =
        std::clamp<std::int64_t>(2 * steps / kLeastTurnSteps, 1, std::max<size_t>(state.open.size(), 1));
    size_t served = 0;
    std::int64_t taken = 0;
    for (std::int64_t left = 2 * sharing;
         served < state.open.size() && left > 0 && taken < steps && !result.is_hit; ++served) {
      auto& [number, progress] = state.open[served];
      const Disjunct disjunct = list.cases().at(number);
      const LeafSearch search{forest,          territory,
                              disjunct,        judge,
                              steps / sharing, kMostTurnWork / sharing,
                              aim(),           row.query().spec().heeds_labels};
      LeafSearch::Result found = search.run(progress, seed + served);
      taken += found.steps + 1;
      left -= progress.is_ruled_out() ? 0 : 1;
      if (found.is_hit || result.point.empty()) result = std::move(found);
    }
    std::rotate(state.open.begin(), state.open.begin() + static_cast<std::ptrdiff_t>(served),
                state.open.end());
    if (aim() != LeafSearch::Aim::kDeepest)
      std::erase_if(state.open, [](const OpenCase& one) { return one.progress.is_ruled_out(); });
    result.steps = std::max<std::int64_t>(taken, 1);
    pin(result.point.empty() ? domain.exact_point(*domain.hull(), *domain.centre(), territory.types)
                             : result.point);
  }

 private:
  [[nodiscard]] LeafSearch::Aim aim() const {
    if (row.search().descent) return LeafSearch::Aim::kNearest;
    return row.missing_findings() == 0 ? LeafSearch::Aim::kDeepest : LeafSearch::Aim::kAny;
  }

  [[nodiscard]] Ball own_ball() const {
    const Domain& domain = *row.domain();
    if (row.search().descent) return row.search().descent->trial_ball();
    if (domain.hull()->ball) return *domain.hull()->ball;
    return domain.ball_around(domain.original(), *domain.hull(), Norm::kLinf, kInfinity);
  }

  /// The nearest to being met at `centre` comes first.
  void list_cases(const Disjuncts& cases, const Forest& forest, std::span<const double> centre) const {
    state.open.clear();
    for (std::uint64_t number = 0; number < cases.count(); ++number) state.open.push_back({number});
    if (state.open.size() < 2) return;
    const std::vector<double> outputs = forest.outputs_at(std::vector<float>(centre.begin(), centre.end()));
    std::vector<double> margins(state.open.size(), kInfinity);
    for (std::uint64_t number = 0; number < cases.count(); ++number) {
      for (const Clause* clause : cases.at(number)) {
        for (const Comparison& comparison : clause->comparisons)
          margins[number] = std::min(margins[number], harrow::judge(comparison, {centre, outputs}).margin);
      }
    }
    std::ranges::stable_sort(state.open, std::greater(),
                             [&](const OpenCase& one) { return margins[one.number]; });
  }

  /// With targets, the cases are the disjuncts.
  void drop_unwanted_cases() const {
    const std::span<const std::int64_t> targets = row.query().targets();
    if (targets.empty() || aim() == LeafSearch::Aim::kDeepest) return;
    std::erase_if(state.open, [&](const OpenCase& one) {
      return row.search().descent ? !row.search().descent->aims_at(targets[one.number])
                                  : row.objective.has_reached(targets[one.number]);
    });
  }

  [[nodiscard]] LeafSearch::Verdict verdict_on(const std::vector<double>& point, const Ball& ball,
                                               const Oracle& oracle) const {
    const Domain& domain = *row.domain();
    const Valuation values{point, {}, oracle.model().input_types};
    if (!ball.holds(point)) return LeafSearch::Verdict::kTooFar;
    if (!admits(domain.hull()->exact(), row.query().spec().formula, values))
      return LeafSearch::Verdict::kMisses;
    const Oracle::Verdict verdict = oracle.examine(domain, oracle.inputs_at(point), {});
    if (verdict.fault.empty()) return LeafSearch::Verdict::kBreaks;
    return verdict.replay.outputs.empty() ? LeafSearch::Verdict::kMisses : LeafSearch::Verdict::kHolds;
  }

  /// A position in a wider box would round the point to its neighbour.
  void pin(std::span<const double> point) {
    std::vector<Bound> bounds;
    bounds.reserve(point.size());
    for (const double value : point)
      bounds.push_back({.input = static_cast<std::uint32_t>(bounds.size()), .low = value, .high = value});
    Box pinned = box_with(std::move(bounds), {});
    pinned.disjunct = {&row.query().spec().formula};
    box = std::make_shared<const Box>(std::move(pinned));
  }
};

/// Each lane gives one row a turn of the search of leaves, and then evaluates the point that has come of it.
class LeafStrategy : public Strategy {
 public:
  explicit LeafStrategy(const Oracle& oracle, const Plan& plan)
      : oracle_(oracle), plan_(plan), points_(make_gradient_free_strategy(oracle.model().quantization)) {}

  bool add_row(Row& row) override { return points_->add_row(row); }

  [[nodiscard]] std::string exhaustion(Row& row) const override {
    if (!covers(row)) return points_->exhaustion(row);
    const RowLeaves& state = leaves_of(row);
    if (!state.aim || !state.open.empty()) return "";
    return row.objective.has_findings() ? "tried every combination of leaves that its region reaches"
                                        : "ruled out every combination of leaves that its region reaches";
  }

  Chunk refill(const Refill& refill) override {
    std::vector<Row*> rows;
    std::vector<Row*> others;
    for (Row* row : refill.open) (covers(*row) ? rows : others).push_back(row);
    const size_t lanes = others.empty() ? refill.idle.size() : refill.idle.size() / 2;
    std::vector<LeafTurn> turns = deal_turns(std::move(rows), refill.idle.first(lanes), refill.random);
    refill.pool.for_each(turns.size(), [&](size_t i, int /*thread*/) { turns[i].take(oracle_); });
    for (const LeafTurn& turn : turns) begin_episode(turn, refill);
    if (others.empty()) return {.steps = 1, .gradients = false};
    Refill rest = refill;
    rest.idle = refill.idle.subspan(turns.size());
    rest.open = others;
    return points_->refill(rest);
  }

  WantedPoints review(const LaneReport& report) override {
    if (!covers(*report.episode.row)) return points_->review(report);
    report.episode.row->priority.note(report.best_margin);
    return {};
  }

  std::optional<Seed> keep(const LaneReport& report, const LanePoints& points) override {
    return points_->keep(report, points);
  }

 private:
  bool covers(Row& row) const {
    RowLeaves::Cover& cover = leaves_of(row).cover;
    if (cover == RowLeaves::Cover::kUnknown)
      cover = goes_by_leaves(row, *oracle_.model().forest) ? RowLeaves::Cover::kLeaves
                                                           : RowLeaves::Cover::kPoints;
    return cover == RowLeaves::Cover::kLeaves;
  }

  /// To the rows that have had least, as long as a chunk stays short.
  [[nodiscard]] std::vector<LeafTurn> deal_turns(std::vector<Row*> rows, std::span<const int> lanes,
                                                 Random& random) const {
    constexpr std::int64_t kChunksPerBudget = 16;
    std::erase_if(rows, [&](Row* row) { return !exhaustion(*row).empty(); });
    const auto count = static_cast<std::ptrdiff_t>(std::min(rows.size(), lanes.size()));
    std::ranges::partial_sort(rows, rows.begin() + count, {},
                              [](const Row* row) { return std::pair(row->priority.served(), row->index()); });
    std::int64_t left = std::min(2 * kLeastTurnSteps * std::ssize(lanes),
                                 plan_.budget.evaluations.value_or(INT64_MAX) / kChunksPerBudget + 1);
    std::vector<LeafTurn> turns;
    for (Row* row : std::span(rows).first(count)) {
      RowLeaves& state = leaves_of(*row);
      const std::int64_t most = std::min(kMostTurnSteps, plan_.stop.row_evaluations.value_or(INT64_MAX) / 4);
      const std::int64_t steps = std::max(std::min(state.steps, most), kLeastTurnSteps);
      turns.push_back({*row, state, lanes[turns.size()], steps, random.bits()});
      left -= steps;
      if (left <= 0) break;
    }
    return turns;
  }

  /// The turn's last step is the lane's.
  static void begin_episode(const LeafTurn& turn, const Refill& refill) {
    Row& row = turn.row;
    const std::int64_t steps = turn.result.steps;
    row.search().inbox.clear();
    turn.state.steps += steps;
    row.account.note_evaluations(steps - 1);
    Effort& effort = row.priority.effort;
    effort.points += steps - 1;
    effort.granted += row.account.for_whole_row(steps);
    effort.taken = effort.granted;
    refill.episodes[turn.lane] = {.row = &row, .box = turn.box, .mutator = turn.result.mutator};
    refill.lanes.all[turn.lane] = {.box = refill.lanes.boxes.number_of(turn.box),
                                   .start = {.seed = refill.lanes.seeds.number_of(row.query().centre())}};
  }

  const Oracle& oracle_;
  const Plan& plan_;
  /// For the rows that do not go by leaves.
  std::unique_ptr<Strategy> points_;
};

}  // namespace

std::unique_ptr<Strategy> make_leaf_strategy(const Oracle& oracle, const Plan& plan) {
  return std::make_unique<LeafStrategy>(oracle, plan);
}

}  // namespace harrow
