#pragma once

#include <any>
#include <cstdint>
#include <forward_list>
#include <map>
#include <memory>
#include <optional>
#include <unordered_set>
#include <utility>
#include <vector>

#include "search/admission.h"
#include "search/context.h"
#include "search/corpus.h"
#include "search/disjunct_ranking.h"
#include "search/first_pass.h"
#include "search/goals.h"
#include "search/priority.h"

namespace harrow {

/// All that one rank knows of one row. It outlives the row's model, which may be unloaded and loaded again.
///
/// A row is *open* from open() to close(), and is searched once it has been bound to its model.
class Row {
 public:
  /// `index` counts from 0. `context` must outlive it.
  Row(int index, SearchContext& context)
      : context_(context),
        tally_{.row = index + 1, .first_pass = 0},
        epsilon_(context.options.epsilon.value_or(0)) {}

  [[nodiscard]] int index() const { return static_cast<int>(tally_.row) - 1; }
  [[nodiscard]] bool is_open() const { return plan_ != nullptr; }
  /// No rank will search it again.
  [[nodiscard]] bool is_done() const { return done_; }

  /// `plan` is at epsilon().
  void open(std::shared_ptr<const SpecPlan> plan);

  /// For a row from data, the largest radius at which it is not broken; 0 for others. When that falls, the
  /// row is suspended, and its search begins anew.
  [[nodiscard]] double epsilon() const { return epsilon_; }
  [[nodiscard]] bool is_narrowed() const { return epsilon_ < context_.options.epsilon.value_or(0); }
  /// Whether that has suspended it since the last call.
  bool take_narrowing() { return std::exchange(was_narrowed_, false); }
  /// Its own finding at a larger radius, to start from.
  [[nodiscard]] std::vector<Finding>& precedents() { return precedents_; }

  /// Meets the model that `engine` runs, or closes the row if there is nothing to search on it. `masking` is
  /// what masking_of() said.
  void bind(Admission admission, std::string_view engine, const std::string& masking,
            const std::string& remark = "");

  /// See Admission. Until its answer is noted, the row counts as one that has not met its model.
  [[nodiscard]] const Floats& unchecked_sample() const { return unchecked_sample_; }
  void note_answer(std::optional<std::int64_t> mistake);
  /// Its next episode is to evaluate its centre, or its unchecked sample; and whether this one is that.
  void owe_probe() { owes_probe_ = true; }
  bool take_probe() { return std::exchange(owes_probe_, false); }
  void note_masking(const std::string& masking) { tally_.masking = masking; }

  /// A row *rests* while the oracle replays hits that should end its search. It gets no lanes meanwhile, and
  /// loses its episodes, so once it has been woken it does not rest again until it is next opened.
  void rest() { repose_ = repose_ == Repose::kWoken ? repose_ : Repose::kResting; }
  void wake() { repose_ = is_resting() ? Repose::kWoken : repose_; }
  [[nodiscard]] bool is_resting() const { return repose_ == Repose::kResting; }
  [[nodiscard]] bool wants_lanes() const { return is_open() && !is_resting(); }

  enum class Reason : std::uint8_t {
    /// It moves to another rank, or makes room for a row that waits. The only one after which it may open
    /// again.
    kSuspended,
    /// It has enough findings, which every rank can count for itself.
    kBroken,
    /// Every target or radius is reached, or its own budget spent.
    kFinished,
    /// Every point has been tried.
    kExhausted,
    kMisclassified,
    kEmpty,
    kError,
  };
  /// The one way to end a row's search. It tells the other ranks and the user, as far as `reason` calls for
  /// that, and frees what only the search needs.
  void close(Reason reason, const std::string& message = "");

  // These need an open row, and domain() a bound one.
  [[nodiscard]] const SpecPlan& plan() const { return *plan_; }
  [[nodiscard]] const std::shared_ptr<const SpecPlan>& shared_plan() const { return plan_; }
  [[nodiscard]] const std::shared_ptr<const Domain>& domain() const { return domain_; }
  /// An estimate in bytes. Rows share that of a common plan.
  [[nodiscard]] double memory() const;
  [[nodiscard]] std::int64_t evaluations_since_opened() const { return tally_.evaluations - opened_at_; }

  [[nodiscard]] std::int64_t evaluations_in_all_attempts() const {
    return earlier_evaluations_ + tally_.evaluations;
  }
  /// Its evaluations, divided by its weight.
  [[nodiscard]] double served() const {
    return static_cast<double>(evaluations_in_all_attempts()) / std::min(priority_.weight(), 1.0F);
  }
  void set_earlier_evaluations(std::int64_t count) { earlier_evaluations_ = count; }
  /// Whether it has had `--spec-evaluations` at this radius and its first pass, or has reached its timeout.
  [[nodiscard]] bool has_spent_budget() const;
  void close_for_budget();
  /// Episodes learn from those before them, so a budget should last for so many chunks.
  static constexpr std::int64_t kLeastChunks = 8;
  /// It is still open after a chunk.
  void note_turn() { ++turns_; }

  /// What that takes. It needs a bound row.
  [[nodiscard]] const FirstPass& first_pass() const { return first_pass_; }
  /// The share that it has had on this rank. Once it has withstood all, it counts as searched at all smaller
  /// radii too, also if it breaks later.
  void note_first_pass(double share);
  [[nodiscard]] bool is_searched() const {
    return is_searched_ || (earlier_evaluations_ > 0 && !is_narrowed());
  }
  /// The share that the run's figures still wait for.
  [[nodiscard]] double first_pass_left() const;

  void set_timeout(double seconds) { timeout_ = seconds; }
  /// Counts its share of the time.
  void charge(double seconds) { tally_.seconds += seconds; }
  /// How many of its disjuncts' own boxes the first pass has yet to reach.
  [[nodiscard]] std::int64_t unvisited_boxes() const;

  // What a strategy works with.
  [[nodiscard]] Corpus& corpus() { return corpus_; }
  [[nodiscard]] const Corpus& corpus() const { return corpus_; }
  [[nodiscard]] DisjunctRanking& ranking() { return ranking_; }
  [[nodiscard]] const DisjunctRanking& ranking() const { return ranking_; }
  [[nodiscard]] GoalCache& goals() { return goals_; }
  [[nodiscard]] Priority& priority() { return priority_; }
  [[nodiscard]] const Priority& priority() const { return priority_; }
  /// See measure_spreads(). Null until an episode needs them.
  [[nodiscard]] const Floats& spreads() const { return spreads_; }
  void set_spreads(Floats spreads) { spreads_ = std::move(spreads); }
  /// Seeds to try as they are, from the back. One that was found for another row has kNoDisjunct.
  [[nodiscard]] std::vector<Seed>& inbox() { return inbox_; }
  static constexpr std::int64_t kNoDisjunct = -1;
  /// Puts another rank's seed into the inbox, which keeps those of most energy. Returns false if it does not
  /// fit.
  bool receive(const Seed& seed);
  /// Whether the next in the inbox is a hit.
  [[nodiscard]] bool has_urgent_mail() const { return !inbox_.empty() && inbox_.back().margin >= 0; }
  /// The best point whose margin comes from a coarse chunk and is too thin to trust, until it gets a lane.
  [[nodiscard]] std::optional<Seed>& doubt() { return doubt_; }

  /// A strategy's own `State` for this row. It lasts until the row is done, and so outlives the strategy.
  template <typename State>
  [[nodiscard]] State& strategy_state() {
    for (std::any& one : strategy_states_) {
      if (State* state = std::any_cast<State>(&one)) return *state;
    }
    return strategy_states_.emplace_front().emplace<State>();
  }

  /// Under quality limits: the share of the way from the original to each bound that its episodes may go.
  [[nodiscard]] float reach() const { return reach_; }
  void set_reach(float reach) { reach_ = reach; }

  [[nodiscard]] const Tally& tally() const { return tally_; }
  /// The evaluation of its centre is no search. It counts with the next, so that a row with evaluations has
  /// been searched.
  void note_probe() { ++probes_; }
  [[nodiscard]] std::int64_t evaluations_with_probes() const { return tally_.evaluations + probes_; }
  void note_evaluations(std::int64_t count) {
    count += std::exchange(probes_, 0);
    tally_.evaluations += count;
    context_.evaluations += count;
  }
  void note_margin(double margin) { tally_.best_margin = std::max(tally_.best_margin, margin); }
  /// That of an episode that is still under way, and so may never end. The search itself goes by the others.
  void note_passing_margin(float margin) { passing_margin_ = std::max(passing_margin_, margin); }
  [[nodiscard]] double best_margin_seen() const {
    return std::max<double>(tally_.best_margin, passing_margin_);
  }
  void note_hit() { ++tally_.violating_lanes; }

  /// Whether a point with this margin in the search is worth a replay. A hit is, unless the row's hits keep
  /// failing. So is a new best that misses by a rounding error, which ONNX Runtime may not make; or
  /// by any margin, where the model's label decides.
  [[nodiscard]] bool is_worth_replay(float margin, Random& random) const;
  void note_failed_replay(float margin);
  /// Whether `--keep-going` wants a hit with this margin in the search as the row's worst case.
  [[nodiscard]] bool is_deeper(float margin) const;
  void note_depth(float margin) { depth_ = std::max(depth_, margin); }

  /// One finding of kind kNonfinite is enough.
  [[nodiscard]] bool has_nonfinite() const { return has_nonfinite_; }
  void note_nonfinite() { has_nonfinite_ = true; }
  /// Whether a point that may give one is worth a replay. That is ever more seldom so.
  bool wants_nonfinite();

  /// Of any rank or attempt. A row without targets closes once it has enough.
  void note_finding(std::uint64_t id, std::int64_t target, double epsilon = 0);
  [[nodiscard]] bool has_finding(std::uint64_t id) const { return findings_.contains(id); }
  [[nodiscard]] bool has_findings() const { return !findings_.empty(); }
  [[nodiscard]] std::int64_t findings_for(std::int64_t target) const;
  /// How many more an open row wants, for all its targets together if it has any.
  [[nodiscard]] std::int64_t missing_findings() const;
  [[nodiscard]] bool has_enough() const { return missing_findings() == 0; }

  /// Takes up the seeds and the disjuncts' margins of an earlier turn or attempt, as far as they fit this
  /// one's options.
  void restore(std::span<const Seed> seeds, std::span<const float> margins = {});

 private:
  enum class Repose : std::uint8_t { kNever, kResting, kWoken };

  void retire_reached_targets();
  void narrow_below(double broken);

  SearchContext& context_;
  Tally tally_;
  double epsilon_;
  bool was_narrowed_ = false;
  bool is_searched_ = false;
  std::int64_t turns_ = 0;        // at this radius
  std::int64_t narrowed_at_ = 0;  // its evaluations by then
  std::vector<Finding> precedents_;
  double timeout_ = kInfinity;
  float depth_ = 0;
  bool done_ = false;
  std::unordered_set<std::uint64_t> findings_;
  std::map<std::int64_t, std::int64_t> findings_by_target_;
  float best_unconfirmed_ = MarginFunction::kUnreachable;
  float passing_margin_ = MarginFunction::kUnreachable;
  Priority priority_;
  std::int64_t earlier_evaluations_ = 0;
  FirstPass first_pass_;
  std::uint32_t probes_ = 0, nonfinite_points_ = 0;
  bool has_nonfinite_ = false;
  float reach_ = 1;
  std::forward_list<std::any> strategy_states_;

  // While it is open. The ranking keeps its turn beyond that.
  std::shared_ptr<const SpecPlan> plan_;
  std::shared_ptr<const Domain> domain_;
  DisjunctRanking ranking_;
  GoalCache goals_;
  Floats spreads_;
  Floats unchecked_sample_;
  std::string engine_;
  bool owes_probe_ = false;
  Corpus corpus_;
  std::vector<Seed> inbox_;
  std::optional<Seed> doubt_;
  std::int64_t opened_at_ = 0;
  Repose repose_ = Repose::kNever;
  /// Its entry in SearchContext::rows_of_spec; null for a row from data.
  int* sharers_ = nullptr;
};

/// A seed, and the row that it was found for.
struct RowSeed {
  int row = 0;
  Seed seed;
};

}  // namespace harrow
