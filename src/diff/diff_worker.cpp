#include "diff/diff_worker.h"

#include <algorithm>
#include <utility>

#include "diff/source.h"
#include "diff/triage/compiler_pool.h"
#include "support/error.h"

namespace harrow::diff {
namespace {

/// So that an epoch under `--evaluations` is a hundred cases, or ten with a compiler.
constexpr double kCaseWork = 1e8;
constexpr double kCompiledCaseWork = 1e9;
/// Waiting ends no epoch, however long it lasts. It is done in short steps, so that the run hears of signals.
constexpr double kWaitingWork = 1e-3;
constexpr std::chrono::milliseconds kWaitingStep{20};

class DiffWorker : public Worker {
 public:
  DiffWorker(std::vector<Instance> instances, const DiffPlan& plan,
             const std::vector<BackendChoice>& backends, const RandomStream& stream)
      : instances_(std::move(instances)),
        plan_(plan),
        triage_(plan, backends, Random(stream.seed, (stream.attempt << 32) + stream.rank)),
        compilers_(plan, triage_),
        rows_(instances_.size()) {
    for (size_t row = 0; row < rows_.size(); ++row) rows_[row].tally.row = static_cast<std::int64_t>(row) + 1;
  }

  [[nodiscard]] Workload workload() const override {
    return {std::vector(rows_.size(), 0), {1}, /*differential=*/true};
  }

  void assign(std::span<const Holding> holdings) override {
    for (const Holding& holding : holdings) {
      std::erase(own_, holding.row);
      if (holding.part > 0) own_.push_back(holding.row);
    }
  }
  bool load_more() override { return false; }

  /// A row's cases stay with its rank, so one that has begun is only shared with ranks that are idle.
  [[nodiscard]] std::optional<RowSummary> summary(int row) const override {
    if (rows_[row].tally.error) return std::nullopt;
    return RowSummary{.stage =
                          rows_[row].source ? RowSummary::Stage::kFirstPass : RowSummary::Stage::kUntouched};
  }
  void note_closed(int row) override { std::erase(own_, row); }

  double advance() override {
    std::erase_if(own_, [&](int row) { return rows_[row].tally.error; });
    if (own_.empty() && closing_.empty() && compilers_.busy() == 0) return 0;
    if (!own_.empty() && !must_wait()) try_case(own_[turn_++ % own_.size()]);
    from_compilers([&] { compilers_.collect(must_wait() ? kWaitingStep : std::chrono::milliseconds(0)); });
    announce_closed_rows();
    if (must_wait()) return kWaitingWork;
    evaluations_ += std::exchange(waited_for_, 0);
    return compilers_.size() == 0 ? kCaseWork : kCompiledCaseWork;
  }

  void settle() override {
    from_compilers([&] { compilers_.interrupt(); });
    announce_closed_rows();
    for (Row& row : rows_) {
      if (row.source) row.source->settle(triage_, row.tally);
    }
  }

  WorkerOutput take_output() override { return std::exchange(triage_.output, {}); }
  void note_stored(int /*row*/, std::uint64_t id, std::int64_t /*target*/, double /*epsilon*/) override {
    triage_.known.insert(id);
  }

  // Ranks tell each other of groups, through the ledger, and trade nothing else.
  CoverageMap& coverage(int /*group*/) override { return no_coverage_; }

  [[nodiscard]] std::vector<CoverageRecord> coverage_counts() const override { return {}; }

  [[nodiscard]] Counters counters() const override { return {evaluations_}; }

  [[nodiscard]] std::int64_t seeds() const override {
    std::int64_t count = 0;
    for (const Row& row : rows_) count += row.source ? row.source->seeds() : 0;
    return count;
  }

  [[nodiscard]] std::vector<Tally> tallies() const override {
    std::vector<Tally> tallies;
    for (const Row& row : rows_) {
      if (row.source || row.tally.error) tallies.push_back(row.tally);
    }
    return tallies;
  }

  [[nodiscard]] std::vector<Yield> yields() const override { return listed(triage_.yields); }

  [[nodiscard]] std::vector<Count> counts() const override {
    std::vector<Count> counts;
    counts.reserve(triage_.counts.size());
    for (const auto& [name, value] : triage_.counts) counts.push_back({name, value});
    return counts;
  }

  [[nodiscard]] Snapshots save() const override {
    Snapshots snapshots;
    for (const Row& row : rows_) {
      if (row.source) snapshots[key_of(row)].tensors = row.source->save();
    }
    return snapshots;
  }

  void restore(Inheritance inheritance) override { restored_ = std::move(inheritance.snapshots); }

 private:
  struct Row {
    Tally tally;
    std::unique_ptr<Source> source;
  };

  static std::string key_of(const Row& row) { return fmt::format("cases/{}", row.tally.row); }

  /// A budget of work gives each back end each case, so that a seed repeats its run. Under a budget of time,
  /// a busy compiler misses the cases that others can take.
  [[nodiscard]] bool must_wait() const {
    if (plan_.counts_work || own_.empty()) return compilers_.busy() > 0;
    return triage_.backends.has_only_compilers() && compilers_.busy() == compilers_.size();
  }

  void try_case(int number) {
    Row& row = rows_[number];
    const std::int64_t before = row.tally.evaluations;
    const bool is_box = !instances_[number].vnnlib_path.empty();
    if (compilers_.size() > (is_box ? 0 : compilers_.busy())) triage_.last_case.emplace();
    try {
      if (!row.source) open(number);
      row.source->advance(triage_, row.tally);
    } catch (const InputError& fault) {
      close(number, fault);
    }
    std::optional<Case> last = std::exchange(triage_.last_case, {});
    if (last && !last->nets.empty()) {
      last->is_of_box = is_box;
      compilers_.offer(std::move(*last));
    }
    waited_for_ += row.tally.evaluations - before;
  }

  /// A compiler that no longer starts can test no row.
  void from_compilers(const std::function<void()>& step) {
    try {
      step();
    } catch (const InputError& fault) {
      for (const int number : std::exchange(own_, {})) close(number, fault);
    }
  }

  void close(int number, const InputError& fault) {
    rows_[number].tally.error = true;
    rows_[number].tally.message = fault.what();
    triage_.output.notices.push_back(Notice::error(fault.what()));
    closing_.push_back(number);
  }

  /// The run may end on this news, so a compiler first finishes the row's case, which may be why it is
  /// closed.
  void announce_closed_rows() {
    std::erase_if(closing_, [&](int number) {
      if (compilers_.has_case_of(rows_[number].tally)) return false;
      triage_.output.closed_rows.push_back(number);
      return true;
    });
  }

  void open(int number) {
    const Instance& instance = instances_[number];
    if (!instance.error.empty()) throw InputError(instance.error);
    const bool gradients = instance.recipe.ends_with("grads");
    Row& row = rows_[number];
    if (instance.recipe.ends_with("ops")) {
      row.source = make_operator_source(instance.onnx, plan_);
    } else if (instance.onnx_path.empty()) {
      row.source = make_generated_source(plan_, gradients);
    } else {
      row.source = instance.vnnlib_path.empty() ? make_mutant_source(instance, cache_, plan_, gradients)
                                                : make_box_source(instance, cache_);
      triage_.output.hashes.merge(cache_.hashes_of(instance.models().at(0).path));
      if (!instance.vnnlib_path.empty()) triage_.output.hashes.merge(cache_.hashes_of(instance.vnnlib_path));
    }
    const auto saved = restored_.find(key_of(row));
    if (saved == restored_.end()) return;
    if (const std::vector<Tensor> tensors = saved->second(); !tensors.empty()) row.source->restore(tensors);
  }

  std::vector<Instance> instances_;
  const DiffPlan& plan_;
  Triage triage_;
  CompilerPool compilers_;
  InputCache cache_;
  std::vector<Row> rows_;
  std::vector<int> own_, closing_;
  size_t turn_ = 0;
  /// A case joins the first once no compiler is waited for, so that no budget ends before that.
  std::int64_t evaluations_ = 0, waited_for_ = 0;
  CoverageMap no_coverage_;
  SavedSnapshots restored_;
};

}  // namespace

std::unique_ptr<Worker> make_diff_worker(std::vector<Instance> rows, const DiffPlan& plan,
                                         const std::vector<BackendChoice>& backends,
                                         const RandomStream& stream) {
  return std::make_unique<DiffWorker>(std::move(rows), plan, backends, stream);
}

}  // namespace harrow::diff
