#include "diff/diff_worker.h"

#include <algorithm>
#include <utility>

#include "diff/source.h"
#include "support/error.h"

namespace harrow::diff {
namespace {

/// So that an epoch under `--evaluations` is a hundred cases.
constexpr double kCaseWork = 1e8;

class DiffWorker : public Worker {
 public:
  DiffWorker(std::vector<Instance> instances, const DiffOptions& options, int gpu, const RandomStream& stream)
      : instances_(std::move(instances)),
        options_(options),
        triage_(options, gpu, Random(stream.seed, (stream.attempt << 32) + stream.rank)),
        rows_(instances_.size()) {
    for (size_t row = 0; row < rows_.size(); ++row) rows_[row].tally.row = static_cast<std::int64_t>(row) + 1;
    if (!options.inputs.empty()) triage_.backends.enable_fallback();
  }

  [[nodiscard]] Workload workload() const override {
    return {std::vector(rows_.size(), 0), {1}, /*closes_rows=*/true, /*differential=*/true};
  }

  void assign(const Share& share) override {
    settle();
    own_ = share.rows;
  }
  bool load_more() override { return false; }
  [[nodiscard]] std::vector<GroupFacts> facts() const override { return {{.cost = 1}}; }

  double advance() override {
    std::erase_if(own_, [&](int row) { return rows_[row].tally.error; });
    if (own_.empty()) return 0;
    const int number = own_[turn_++ % own_.size()];
    Row& row = rows_[number];
    const std::int64_t before = row.tally.evaluations;
    try {
      if (!row.source) open(number);
      row.source->advance(triage_, row.tally);
    } catch (const InputError& fault) {
      row.tally.error = true;
      row.tally.message = fault.what();
      triage_.output.notices.push_back(row.tally.message);
      triage_.output.closed_rows.push_back(number);
    }
    evaluations_ += row.tally.evaluations - before;
    return kCaseWork;
  }

  void settle() override {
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
  void offer(std::span<std::byte> /*block*/) override {}
  void accept(std::span<const std::byte> /*block*/) override {}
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

  void open(int number) {
    const Instance& instance = instances_[number];
    if (!instance.error.empty()) throw InputError(instance.error);
    const bool gradients = instance.recipe.ends_with("grads");
    Row& row = rows_[number];
    if (instance.recipe.ends_with("ops")) {
      row.source = make_operator_source(instance.onnx, options_);
    } else if (instance.onnx_path.empty()) {
      row.source = make_generated_source(options_, gradients);
    } else {
      row.source = instance.vnnlib_path.empty() ? make_mutant_source(instance, cache_, options_, gradients)
                                                : make_box_source(instance, cache_);
      triage_.output.hashes.merge(cache_.hashes_of(instance.models().at(0).path));
      if (!instance.vnnlib_path.empty()) triage_.output.hashes.merge(cache_.hashes_of(instance.vnnlib_path));
    }
    const auto saved = restored_.find(key_of(row));
    if (saved == restored_.end()) return;
    if (const std::vector<Tensor> tensors = saved->second(); !tensors.empty()) row.source->restore(tensors);
  }

  std::vector<Instance> instances_;
  const DiffOptions& options_;
  Triage triage_;
  InputCache cache_;
  std::vector<Row> rows_;
  std::vector<int> own_;
  size_t turn_ = 0;
  std::int64_t evaluations_ = 0;
  CoverageMap no_coverage_;
  SavedSnapshots restored_;
};

}  // namespace

std::unique_ptr<Worker> make_diff_worker(std::vector<Instance> rows, const DiffOptions& options, int gpu,
                                         const RandomStream& stream) {
  return std::make_unique<DiffWorker>(std::move(rows), options, gpu, stream);
}

}  // namespace harrow::diff
