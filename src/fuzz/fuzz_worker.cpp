#include "fuzz/fuzz_worker.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "fuzz/resident_set.h"
#include "fuzz/row_timeouts.h"
#include "fuzz/saved_coverage.h"
#include "fuzz/seed_exchange.h"
#include "records/settling.h"
#include "search/descent.h"
#include "support/tensors.h"

namespace harrow {
namespace {

std::vector<Row> make_rows(size_t count, SearchContext& context) {
  std::vector<Row> rows;
  rows.reserve(count);
  while (rows.size() < count) rows.emplace_back(static_cast<int>(rows.size()), context);
  return rows;
}

class FuzzWorker : public Worker {
 public:
  FuzzWorker(std::vector<Instance> instances, const Plan& plan, const Hardware& hardware,
             const RandomStream& stream, Profiles profiles, StepperMaker make_stepper,
             std::shared_ptr<InputCache> files)
      : files_(files ? std::move(files) : std::make_shared<InputCache>(plan)),
        instances_(std::move(instances)),
        plan_(plan),
        gpu_(hardware.gpu),
        random_key_(fmt::format("random/{}/{}", stream.seed, stream.rank)),
        saved_coverage_(plan.strategy.criterion, profiles, stream.rank),
        context_{.plan = plan,
                 .pool = hardware.pool,
                 .random = Random(stream.seed, (stream.attempt << 32) + stream.rank),
                 .profiles = std::move(profiles),
                 .make_stepper = make_stepper,
                 .device_bytes = hardware.gpu_bytes,
                 .ranks = stream.ranks,
                 .rows_per_rank = static_cast<double>(instances_.size()) / stream.ranks},
        rows_(make_rows(instances_.size(), context_)),
        resident_(instances_, rows_, hardware, stream, context_, *files_),
        exchange_(instances_, rows_, resident_, context_),
        timeouts_(rows_) {}

  [[nodiscard]] Workload workload() const override {
    Workload workload{.group_of_row = resident_.group_of_row(), .shares_first_passes = shares_first_passes()};
    // Loading and first passes cost by the model's size. After those, all rows get work alike.
    double alike = 1;
    for (int row = 0; row < std::ssize(rows_); ++row)
      alike += group_of(row).file_bytes / static_cast<double>(rows_.size());
    for (const RowGroup& group : resident_.groups()) {
      workload.guessed_costs.push_back(alike + group.file_bytes);
      workload.loading.push_back(ResidentModel::loading_work_for(group.file_bytes));
    }
    return workload;
  }

  void assign(std::span<const Holding> holdings) override {
    std::vector<Row*> gained;
    for (const Holding& holding : holdings) {
      Row& row = rows_[holding.row];
      const bool was_searching = row.is_held() && !row.is_done();
      row.hold(holding);
      if (row.is_held()) {
        held_.insert(holding.row);
      } else {
        held_.erase(holding.row);
        resident_.saved().forget(holding.row);
      }
      if (row.is_held() && !row.is_done() && !was_searching) gained.push_back(&row);
    }
    resident_.expect(std::move(gained));
  }

  bool load_more() override {
    loading_ = resident_.open_wave(/*may_overlap=*/!plan_.budget.counts_work && !waits_for_all_rows());
    if (resident_.is_reading()) search();  // a device goes on meanwhile
    return loading_;
  }

  double advance() override {
    if (waits_for_all_rows()) return 0;
    const auto open_more = [&] { return !loading_ && resident_.open_wave(/*may_overlap=*/true); };
    const bool opened = open_more();  // rows that had to wait, as memory comes free
    if (const double work = search(); work > 0) return work;
    return opened || open_more() ? kSomeWork : 0;
  }

  void settle() override {
    for (ResidentModel* model : resident_.active()) {
      if (model->search() != nullptr) {
        model->take_arrivals();
        model->search()->settle();
        post_seeds(*model);
      }
      for (const Row* row : model->rows()) {
        if (row->is_open() && row->search().descent)
          row->search().descent->hand_over(context_.output.findings);
      }
    }
    in_flight_.clear();
  }

  WorkerOutput take_output() override {
    for (const Finding& finding : context_.output.findings) exchange_.post(finding);
    std::erase_if(context_.output.hashes,
                  [&](const auto& file) { return !hashed_.insert(file.first).second; });
    return std::exchange(context_.output, {});
  }

  void note_stored(int row, std::uint64_t id, std::int64_t target, double epsilon) override {
    rows_[row].note_finding(id, target, epsilon);
  }

  void note_closed(int row) override { rows_[row].close(Row::Reason::kEnded); }

  void charge(double seconds) override {
    timeouts_.charge(seconds);
    for (const ResidentModel* model : resident_.active()) {
      if (model->search() != nullptr) model->search()->close_spent_rows();
    }
  }

  [[nodiscard]] std::map<int, std::int64_t> coverage_sizes() const override {
    std::map<int, std::int64_t> sizes;
    for (int group = 0; group < std::ssize(resident_.groups()); ++group) {
      if (const size_t cells = resident_.groups()[group].coverage.map.size(); cells > 0)
        sizes[group] = static_cast<std::int64_t>(cells);
    }
    return sizes;
  }

  CoverageMap& coverage(int group) override {
    return context_.plan.strategy.techniques.exchange ? resident_.groups()[group].coverage.map : no_coverage_;
  }

  void share_coverage(int group, std::span<std::uint8_t> cells) override {
    if (context_.plan.strategy.techniques.exchange) resident_.groups()[group].coverage.shared = {cells, gpu_};
  }

  std::vector<Letter> offer(size_t bytes, size_t longest) override { return exchange_.offer(bytes, longest); }
  void accept(const std::string& letter) override { exchange_.accept(letter); }

  [[nodiscard]] std::optional<RowSummary> summary(int index) const override {
    using enum RowSummary::Stage;
    const Row& row = rows_[index];
    if (row.is_done()) return std::nullopt;
    RowSummary summary{
        .effort = row.account.whole_evaluations(), .cost = group_of(index).cost(), .stage = kSearched};
    if (row.priority.is_ranked()) summary.gap = plan_.strategy.techniques.priorities ? row.priority.gap() : 1;
    if (row.account.owes_first_pass())
      summary.stage = summary.effort == 0 && row.priority.effort.granted == 0 ? kUntouched : kFirstPass;
    summary.is_divisible = (summary.stage == kSearched || shares_first_passes()) && lasts_for_two(row);
    return summary;
  }

  [[nodiscard]] std::vector<int> busy_rows() const override { return resident_.busy_rows(); }
  void rank_among(const Standings& elsewhere) override { context_.elsewhere = elsewhere; }

  [[nodiscard]] std::string pack(int row, size_t bytes) const override {
    return resident_.saved().pack(rows_[row], plan_.strategy.techniques.exchange ? bytes : 0);
  }

  void unpack(int row, const std::string& state, double share) override {
    exchange_.imported += static_cast<std::int64_t>(resident_.saved().unpack(rows_[row], state, share));
  }

  [[nodiscard]] Counters counters() const override {
    return {.evaluations = context_.evaluations, .seeds_imported = exchange_.imported};
  }

  [[nodiscard]] std::int64_t seeds() const override {
    std::int64_t count = 0;
    for (const ResidentModel* model : resident_.active()) {
      for (const Row* row : model->rows())
        count += row->is_open() ? std::ssize(row->search().corpus.seeds()) : 0;
    }
    return count;
  }

  [[nodiscard]] Backlog backlog() const override {
    Backlog backlog;
    for (const int index : held_) {
      const Row& row = rows_[index];
      const bool is_decided = row.is_done() || (row.objective.has_findings() && !row.objective.is_narrowed());
      if (!is_decided && row.account.owes_first_pass())
        backlog.first_passes += 1 - row.account.tally.first_pass;
      if (!row.is_done() && !row.objective.has_findings())
        backlog.evaluations +=
            std::llround(row.account.part * (Settling::kLeastEvaluations - row.account.whole_evaluations()));
    }
    return backlog;
  }

  [[nodiscard]] std::vector<Tally> tallies() const override {
    std::vector<Tally> tallies;
    for (const Row& row : rows_) {
      if (row.account.tally.engine.empty() && row.account.tally.message.empty()) continue;
      Tally& tally = tallies.emplace_back(row.account.tally);
      tally.best_margin = row.account.best_margin_seen();
      if (row.objective.has_findings() || (!tally.message.empty() && !tally.message.starts_with(kRemark)))
        continue;
      const std::string remark = tally.message.empty() ? "" : "; " + tally.message;
      if (row.account.owes_first_pass() && row.unvisited_boxes() > 0) {
        tally.message = fmt::format("not searched: {} of its disjuncts' boxes were not reached{}",
                                    row.unvisited_boxes(), remark);
      } else if (tally.unconfirmed > 0) {
        tally.message = fmt::format("{} apparent violations did not meet the spec exactly when replayed{}",
                                    tally.unconfirmed, remark);
      }
    }
    return tallies;
  }

  [[nodiscard]] std::vector<Yield> yields() const override { return context_.yields.list(); }

  [[nodiscard]] std::vector<Count> counts() const override {
    const auto& [chunks, copies, graph_replays, kernel_chunks, kernel_launches] = context_.device_counts;
    std::vector<Count> counts;
    if (chunks > 0) counts = {{"chunks", chunks}, {"device_copies", copies}};
    if (graph_replays > 0) counts.push_back({"graph_replays", graph_replays});
    if (kernel_chunks > 0)
      counts.insert(counts.end(), {{"kernel_chunks", kernel_chunks}, {"kernel_launches", kernel_launches}});
    return counts;
  }

  [[nodiscard]] std::vector<CoverageRecord> coverage_counts() const override {
    std::vector<CoverageRecord> records;
    for (const RowGroup& group : resident_.groups()) {
      for (const CoverageCount& count : group.coverage.counts())
        records.push_back({count, group.first_row + 1, std::string(group.coverage.criterion.name())});
    }
    return records;
  }

  [[nodiscard]] Snapshots save() const override {
    Snapshots snapshots;
    resident_.saved().save(snapshots);
    for (const RowGroup& group : resident_.groups()) saved_coverage_.save(group, snapshots);
    snapshots[random_key_].tensors = {word_tensor("state", context_.random.state())};
    return snapshots;
  }

  void restore(Inheritance inheritance) override {
    const SavedSnapshots& snapshots = inheritance.snapshots;
    for (RowGroup& group : resident_.groups()) saved_coverage_.restore(group, snapshots);
    if (const auto saved = snapshots.find(random_key_); saved != snapshots.end()) {
      for (const Tensor& state : saved->second()) context_.random.set_state(word_in(state));
    }
    if (plan_.stop.list_timeouts) timeouts_.set(instances_, inheritance.seconds);
    for (size_t row = 0; row < inheritance.epsilons.size(); ++row)
      rows_[row].objective.begin_at(inheritance.epsilons[row]);
    context_.earlier_findings = std::move(inheritance.earlier_findings);
    resident_.saved().inherit(std::move(inheritance));
  }

 private:
  /// A first pass is its home's work alone, which the others must leave the evaluations for.
  [[nodiscard]] bool shares_first_passes() const {
    return !plan_.budget.evaluations && !plan_.stop.row_evaluations && !plan_.stop.shrinking;
  }

  /// Whether this rank's part of the row's own budget is several chunks long.
  [[nodiscard]] bool lasts_for_two(const Row& row) const {
    constexpr double kLeastChunks = 4;
    if (!plan_.stop.row_evaluations) return true;
    const double left = static_cast<double>(*plan_.stop.row_evaluations) - row.account.whole().spent;
    return left * row.account.part >= kLeastChunks * group_of(row.index()).last_chunk;
  }

  [[nodiscard]] const RowGroup& group_of(int row) const {
    return resident_.groups()[resident_.group_of_row()[row]];
  }

  /// The paper's batch is as large as the number of specs.
  [[nodiscard]] bool waits_for_all_rows() const {
    return loading_ && plan_.strategy.kind == StrategyRule::Kind::kPaper;
  }

  /// Starts a chunk, or if no row wants one yet, waits for the other threads. Returns 0 if no row is open.
  double search() {
    for (ResidentModel* model : std::vector(resident_.active().begin(), resident_.active().end())) {
      bool has_news = true;
      recovering(*model, [&] { has_news = model->take_due(); });
      if (has_news) resident_.forget_closed(*model);
    }
    while (!resident_.active().empty()) {
      ResidentModel& model = resident_.next_to_serve();
      if (model.is_waiting()) {
        recovering(model, [&] { model.wait(); });
        resident_.forget_closed(model);
        return kSomeWork;
      }
      if (const double work = serve(model); work > 0) return work;
    }
    return 0;
  }

  /// Starts a chunk of `model`, or makes room for one. Returns its work.
  ///
  /// Chunks are taken in by their turn, whichever ends first, so that no result depends on the device's
  /// timing.
  double serve(ResidentModel& model) {
    ModelSearch* search = resident_.make_ready(model);
    if (search != nullptr && search->is_full()) {
      const auto oldest = std::ranges::find(in_flight_, &model, &Flight::model);
      if (oldest != in_flight_.end()) in_flight_.erase(oldest);
      take_in(model);
      return 0;
    }
    double work = 0;
    ++turn_;
    in_flight_.push_back({&model, turn_ + (search == nullptr ? 0 : search->pace().in_flight - 1)});
    if (search != nullptr) recovering(model, [&] { work = search->launch(); });
    model.group().work += work;
    resident_.charge(model, work);
    const auto due = [&] {
      return std::ranges::find_if(in_flight_, [&](const Flight& one) { return one.due <= turn_; });
    };
    for (auto flight = due(); flight != in_flight_.end(); flight = due()) {
      ResidentModel& landed = *flight->model;
      in_flight_.erase(flight);
      take_in(landed);
    }
    return work;
  }

  void take_in(ResidentModel& model) {
    const std::int64_t before = context_.evaluations;
    if (model.search() != nullptr) recovering(model, [&] { model.search()->collect(); });
    model.group().note_chunk(static_cast<double>(context_.evaluations - before));
    if (model.search() != nullptr) post_seeds(model);
    resident_.end_turn(model);
  }

  template <typename Step>
  void recovering(ResidentModel& model, const Step& step) {
    try {
      step();
    } catch (const OutOfDeviceMemory&) {
      resident_.models().make_room_on_device(model);
    } catch (const ModelTooSlow& fault) {
      model.fail(fault);
    }
  }

  void post_seeds(const ResidentModel& model) {
    for (const RowSeed& seed : model.search()->take_seeds()) exchange_.post(seed);
  }

  /// A chunk that has been started, and the turn in which it is taken in at the latest.
  struct Flight {
    ResidentModel* model;
    std::int64_t due;
  };

  std::shared_ptr<InputCache> files_;
  std::vector<Instance> instances_;
  const Plan& plan_;
  int gpu_;
  std::string random_key_;
  SavedCoverage saved_coverage_;
  SearchContext context_;
  std::vector<Row> rows_;  // never resized
  ResidentSet resident_;
  std::set<int> held_;
  bool loading_ = false;  // while load_more() says so
  std::int64_t turn_ = 0;
  std::deque<Flight> in_flight_;
  SeedExchange exchange_;
  RowTimeouts timeouts_;
  std::set<std::string> hashed_;  // the files whose hashes have been handed over
  CoverageMap no_coverage_;
};

}  // namespace

std::unique_ptr<Worker> make_fuzz_worker(std::vector<Instance> instances, const Plan& plan,
                                         const Hardware& hardware, const RandomStream& stream,
                                         Profiles profiles, StepperMaker stepper_maker,
                                         std::shared_ptr<InputCache> files) {
  return std::make_unique<FuzzWorker>(std::move(instances), plan, hardware, stream, std::move(profiles),
                                      stepper_maker, std::move(files));
}

}  // namespace harrow
