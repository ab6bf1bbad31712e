#include "search/model_search.h"

#include <fmt/format.h>

#include <utility>

#include "search/centre.h"
#include "search/coarse_error.h"
#include "search/width.h"

namespace harrow {
namespace {

/// Returns whether there were any.
bool drop_closed(std::vector<Row*>& rows) {
  return std::erase_if(rows, [](const Row* row) { return !row->is_open(); }) > 0;
}

}  // namespace

ModelSearch::ModelSearch(const Oracle& oracle, Engine& engine, Coverage& coverage, SearchContext& context,
                         double bytes, const kernel::Binding* kernel)
    : oracle_(oracle),
      context_(context),
      bytes_(bytes),
      kernel_(kernel),
      strategy_(make_strategy(context.plan, engine, oracle)),
      point_strategy_(!context.plan.stop.shrinking &&
                              context.plan.strategy.kind == StrategyRule::Kind::kAdaptive &&
                              engine.has_gradients()
                          ? make_elite_climb_strategy(context.plan.strategy)
                          : nullptr),
      trust_(engine.dimensions().is_large()),
      model_{engine, oracle, *strategy_, coverage, context, trust_, hunches_},
      pace_(new_stepper()->pace()) {}

std::unique_ptr<Stepper> ModelSearch::new_stepper() const {
  const StrategyRule& rule = context_.plan.strategy;
  return context_.make_stepper(model_.engine, oracle_.model().input_types,
                               {context_.planned_threads(), rule.lanes, context_.device_bytes, bytes_,
                                kernel_, context_.models, rule.paces_as_gpu, rule.cuda_graphs});
}

void ModelSearch::add(Row& row, std::vector<Candidate> candidates) {
  const bool is_new = row.search().unchecked_sample || row.priority.effort.visits == 0;
  if (is_new && probes_in_first_step() && row.query().ranks_at_one_point()) {
    row.search().owes_probe = true;
    open_.push_back(&row);
  } else {
    unprobed_.push_back(&row);
  }
  replays_.offer(std::move(candidates));
}

bool ModelSearch::probes_in_first_step() const {
  return pace_.reports_starts && point_strategy_ && context_.plan.property.ensemble.empty() &&
         !context_.plan.region.is_checked_on_host();
}

bool ModelSearch::has_work() const {
  return std::ranges::any_of(open_, &Row::wants_lanes) || std::ranges::any_of(unprobed_, &Row::wants_lanes);
}

bool ModelSearch::is_full() const {
  return std::ssize(running_) >= pace_.batches ||
         (running_points_ != nullptr && trust_.misleads() && trust_.wants_points(open_));
}

std::vector<LaneBatch*> ModelSearch::batches() const {
  std::vector<LaneBatch*> all;
  for (const auto* some : {&idle_, &running_}) {
    for (const std::unique_ptr<LaneBatch>& batch : *some) all.push_back(batch.get());
  }
  if (fine_) all.push_back(fine_.get());
  if (points_) all.push_back(points_.get());
  return all;
}

void ModelSearch::drop_closed_rows() {
  drop_closed(unprobed_);
  if (!drop_closed(open_) && replays_.empty()) return;
  for (LaneBatch* batch : batches()) batch->free_unwanted_lanes();
}

double ModelSearch::launch() {
  widen();
  const double probing = probe_new_rows();
  drop_closed_rows();
  if (!pace_is_settled_ && std::ranges::any_of(open_, &Row::wants_lanes)) settle_pace();
  try_coarse_steps();
  const auto [demand, fine_demand] = divide_demand(open_, *strategy_, pace_);
  if (demand.rows.empty()) return probing;
  if (point_strategy_ && running_points_ == nullptr && trust_.wants_points(open_))
    return probing + launch_points();
  std::unique_ptr<LaneBatch> batch = take_idle_batch(demand.rows.size());
  const int steps = launch_on(*batch, demand);
  const double work = steps * model_.engine.work(pace_.lanes);
  running_.push_back(std::move(batch));
  narrow_steps_ += steps;

  ++context_.chunks;
  if (point_strategy_) trust_.note_steps(work, steps * pace_.lanes, demand.rows);
  return probing + work + launch_fine_batch(fine_demand);
}

int ModelSearch::point_lanes() const {
  constexpr int kMostLanes = 256;
  if (!point_strategy_) return 0;
  const auto fitting = static_cast<int>(points_per_pass(model_.engine, kMostLanes));
  return std::min({pace_.lanes, trust_.misleads() ? kMostLanes : GradientTrust::kTrialLanes,
                   std::max(fitting, lanes_for_all_threads())});
}

int ModelSearch::lanes_for_all_threads() const {
  return std::min(pace_.lanes, pace_.tile_lanes * context_.planned_threads());
}

double ModelSearch::launch_points() {
  Pace pace = pace_;
  pace.lanes = point_lanes();
  pace.has_coarse_steps = false;
  std::unique_ptr<LaneBatch> batch = std::move(points_);
  if (!batch || batch->lanes() != pace.lanes) {
    batch = std::make_unique<LaneBatch>(LaneBatch::Shared{model_.engine, oracle_, *point_strategy_,
                                                          model_.coverage, context_, trust_, hunches_},
                                        new_stepper(), pace);
  }
  launch_on(*batch, {trust_.rows_for_points(open_, pace.lanes)});
  running_points_ = running_.emplace_back(std::move(batch)).get();
  ++context_.chunks;
  // The host makes each point, while threads or a device may be idle.
  constexpr double kWorkPerPoint = 1e5;
  constexpr double kWorkPerInput = 1e3;
  const double making = pace.lanes * (kWorkPerPoint + kWorkPerInput * model_.engine.dimensions().inputs);
  const double work = model_.engine.work(std::max(pace.lanes, lanes_for_all_threads())) / 2 +
                      making * (context_.plan.budget.counts_work ? 1 : context_.pool.size());
  trust_.note_points(work, pace.lanes);
  return work;
}

int ModelSearch::launch_on(LaneBatch& batch, const Demand& demand) {
  try {
    return batch.launch(demand);
  } catch (const OutOfDeviceMemory&) {
    batch.settle(harvest_);
    confirm();
    throw;
  }
}

double ModelSearch::launch_fine_batch(const Demand& demand) {
  if (fine_escort_ != nullptr || (demand.empty() && !(fine_ && fine_->has_episodes()))) return 0;
  Pace pace = pace_;
  pace.lanes = pace_.fine_lanes();
  pace.has_coarse_steps = false;
  std::unique_ptr<LaneBatch> batch =
      fine_ ? std::move(fine_) : std::make_unique<LaneBatch>(model_, new_stepper(), pace);
  const int steps = launch_on(*batch, demand);
  fine_ = std::move(batch);
  fine_escort_ = running_.back().get();
  return steps * model_.engine.work(pace.lanes);
}

/// That costs the episodes that are under way, so it waits for first passes to end.
void ModelSearch::widen() {
  if (pace_.lanes >= full_lanes_ || narrow_steps_ < kStepsPerDoubling ||
      std::ranges::any_of(
          open_, [](const Row* row) { return row->is_open() && row->account.owes_first_pass(); }))
    return;
  resize_batch(std::min(2 * pace_.lanes, full_lanes_));
}

void ModelSearch::resize_batch(int lanes) {
  settle();
  idle_.clear();
  fine_.reset();
  points_.reset();
  pace_.lanes = lanes;
  narrow_steps_ = 0;
}

/// That costs about three steps. One row at a time may never earn those back, so it then waits for a few.
void ModelSearch::try_coarse_steps() {
  constexpr int kMostTrials = 8;
  constexpr std::int64_t kStepsOfSize = 8;
  constexpr std::int64_t kStepsOfAll = 32;
  const bool is_early = narrow_steps_ < kStepsOfSize && context_.evaluations < kStepsOfAll;
  std::optional<float> own;
  std::optional<float>& error = is_one_of_sizes_ ? context_.of_all_sizes.coarse_error : own;
  if (!owes_coarse_trial_ || open_.empty() || (is_one_of_sizes_ && !error && !runs_on_device() && is_early))
    return;
  owes_coarse_trial_ = false;
  const auto trials = std::min<size_t>(open_.size(), std::min(pace_.lanes, kMostTrials));
  if (!error) error = measure_coarse_error(model_.engine, std::span(open_).first(trials));
  if (!std::isfinite(*error)) return;
  pace_.has_coarse_steps = true;
  pace_.coarse_error = *error;
  for (const std::unique_ptr<LaneBatch>& batch : idle_) batch->take_coarse_steps(*error);
}

void ModelSearch::settle_pace() {
  is_one_of_sizes_ = !open_[0]->query().spec().use.shape.empty();
  if (is_one_of_sizes_) trust_.learn(context_.of_all_sizes.trial);
  owes_coarse_trial_ = std::exchange(pace_.has_coarse_steps, false) &&
                       context_.plan.strategy.techniques.coarse && point_strategy_;
  try_coarse_steps();
  pace_is_settled_ = true;
  const int offered = pace_.lanes;
  const size_t rows = open_.size() + unprobed_.size();
  pace_ = strategy_->pace(pace_, rows);
  pace_.lanes = std::min(pace_.lanes, pace_.most_lanes);
  Stake stake{.rows = expected_rows_ > 0 ? expected_rows_ : static_cast<double>(rows)};
  stake.share = stake.rows / std::max(context_.rows, stake.rows) / context_.ranks;
  if (point_strategy_) pace_.lanes = lanes_for_budget(context_.plan, pace_, stake);
  if (probes_in_first_step() && !runs_on_device())
    pace_.lanes = static_cast<int>(std::min<size_t>(pace_.lanes, std::max<size_t>(rows, pace_.thread_lanes)));
  if (!point_strategy_) pace_.rotation = 1;
  if (context_.plan.budget.evaluations && context_.open_share < 1) {
    // The open rows' first pass must leave enough of the budget for those that wait.
    constexpr double kStepsPerTurn = 32;
    constexpr int kLeastLanes = 16;
    const double most = static_cast<double>(*context_.plan.budget.evaluations) / context_.ranks *
                        context_.open_share / kStepsPerTurn;
    if (most < pace_.lanes)
      pace_.lanes = std::min(pace_.lanes, std::max(static_cast<int>(most) / kLeastLanes, 1) * kLeastLanes);
  }
  if (context_.plan.strategy.lanes || halvings_ > 0) {
    pace_.lanes = offered;
  } else if (point_strategy_) {
    full_lanes_ = std::exchange(
        pace_.lanes, first_lanes(context_.plan, pace_, std::min(stake.rows, context_.rows_per_rank)));
  }
}

/// A rotation has no more batches than it takes to give each of the `rows` a lane. One whose lanes have all
/// come free takes the next rows at once.
std::unique_ptr<LaneBatch> ModelSearch::take_idle_batch(size_t rows) {
  const size_t wanted = std::clamp<size_t>((rows + pace_.lanes - 1) / pace_.lanes, 1, pace_.rotation);
  const auto last_is_free = [&] {
    return pace_.rotation > 1 && !idle_.empty() && !idle_.back()->has_episodes();
  };
  while (last_is_free() && idle_.size() > wanted) idle_.pop_back();
  if (last_is_free()) {
    std::ranges::rotate(idle_, idle_.end() - 1);
  } else if (idle_.size() < wanted) {
    return std::make_unique<LaneBatch>(model_, new_stepper(), pace_);
  }
  std::unique_ptr<LaneBatch> batch = std::move(idle_.front());
  idle_.pop_front();
  return batch;
}

/// As many as a batch has lanes.
double ModelSearch::probe_new_rows() {
  drop_closed(unprobed_);
  const auto resting = std::ranges::stable_partition(unprobed_, &Row::wants_lanes);
  constexpr int kMostFloats = 1 << 23;
  const int natural = halvings_ > 0 ? pace_.lanes : model_.engine.natural_batch(context_.planned_threads());
  const Dimensions& size = model_.engine.dimensions();
  const size_t most = std::clamp(kMostFloats / (size.inputs + size.outputs), 1, natural);
  double work = 0;
  for (size_t left = unprobed_.size() - resting.size(), done = 0;
       left > 0 && std::cmp_less(done, pace_.lanes);) {
    const size_t count = std::min(left, most);
    work += probe(std::span(unprobed_).first(count));
    unprobed_.erase(unprobed_.begin(), unprobed_.begin() + static_cast<std::ptrdiff_t>(count));
    left -= count;
    done += count;
    confirm();
  }
  return work;
}

/// Evaluates the centres of rows that are new. That ranks their disjuncts, and is a candidate too.
double ModelSearch::probe(std::span<Row* const> rows) {
  Engine& engine = model_.engine;
  const auto inputs = static_cast<size_t>(engine.dimensions().inputs);
  const auto outputs = static_cast<size_t>(engine.dimensions().outputs);
  std::vector<float> centres(rows.size() * inputs);
  context_.pool.for_each(rows.size(), [&](size_t i, int /*thread*/) {
    const Domain& domain = *rows[i]->domain();
    std::ranges::copy(point_in(*domain.hull(), *domain.centre()), &centres[i * inputs]);
  });
  const auto count = static_cast<int>(rows.size());
  std::vector<float> results(rows.size() * outputs);
  engine.evaluate({.lanes = count, .inputs = centres, .outputs = results});
  for (size_t i = 0; i < rows.size(); ++i) {
    probe_one(*rows[i], std::span(centres).subspan(i * inputs, inputs),
              std::span(results).subspan(i * outputs, outputs));
  }
  open_.insert(open_.end(), rows.begin(), rows.end());
  return engine.work(count);
}

void ModelSearch::probe_one(Row& row, std::span<const float> centre, std::span<const float> outputs) {
  row.account.note_probe();
  const Judgement judgement = note_centre(row, centre, outputs);
  const bool centre_counts = strategy_->add_row(row);
  row.account.note_margin(judgement.margin);
  const auto is_finite = [](float output) { return std::isfinite(output); };
  if (!std::ranges::all_of(outputs, is_finite) && wants_nonfinite(row)) {
    harvest_.candidates.push_back({&row,
                                   row.domain()->hull(),
                                   row.domain()->centre(),
                                   MarginFunction::kUnreachable,
                                   "centre",
                                   {},
                                   /*nonfinite=*/true});
  }
  if (judgement.holds && centre_counts) {
    ++row.account.tally.violating_lanes;
    harvest_.candidates.push_back(
        {&row, row.domain()->hull(), row.domain()->centre(), static_cast<float>(judgement.margin), "centre"});
  }
}

void ModelSearch::collect() {
  if (running_.empty()) return;
  if (running_.front().get() == fine_escort_) {
    fine_escort_ = nullptr;
    std::unique_ptr<LaneBatch> fine = std::move(fine_);
    collect_from(*fine);
    fine_ = std::move(fine);
  }
  std::unique_ptr<LaneBatch> batch = std::move(running_.front());
  running_.pop_front();
  const bool has_points = batch.get() == running_points_;
  if (has_points) running_points_ = nullptr;
  collect_from(*batch);
  (has_points ? points_ : idle_.emplace_back()) = std::move(batch);
  confirm();
  note_first_passes();
}

void ModelSearch::note_first_passes() {
  if (PointTrial& shared = context_.of_all_sizes.trial; is_one_of_sizes_ && shared.points == 0)
    shared = trust_.trial();
  for (Row* row : open_) {
    if (!row->wants_lanes() || row->account.is_searched()) continue;
    row->account.note_first_pass(point_strategy_ ? trust_.progress_of(*row)
                                                 : static_cast<double>(row->priority.effort.points) /
                                                       static_cast<double>(row->account.first_pass.points),
                                 row->objective.epsilon());
  }
}

void ModelSearch::collect_from(LaneBatch& batch) {
  try {
    batch.collect(harvest_);
  } catch (const OutOfDeviceMemory&) {
    batch.settle(harvest_);
    confirm();
    throw;
  }
}

void ModelSearch::confirm() {
  replays_.offer(std::exchange(harvest_.candidates, {}));
  if (!runs_on_device()) replays_.take_all();
}

bool ModelSearch::outlasts_replays(Row& row) {
  while (replays_.has(row)) replays_.take_next();
  return row.is_open();
}

Lessons ModelSearch::take_lessons() {
  Tuner* tuner = strategy_->tuner();
  return {trust_.take_lessons(), tuner != nullptr ? tuner->take_lessons() : Tuning()};
}

void ModelSearch::learn(const Lessons& lessons) {
  trust_.learn(lessons.trial);
  if (Tuner* tuner = strategy_->tuner()) tuner->learn(lessons.tuning);
}

std::vector<RowSeed> ModelSearch::take_seeds() {
  return std::exchange(harvest_.seeds, {});
}

std::vector<const Row*> ModelSearch::rows_in_lanes() const {
  std::vector<const Row*> rows;
  for (const LaneBatch* batch : batches()) batch->list_rows(rows);
  std::ranges::sort(rows);
  return rows;
}

void ModelSearch::close_finished_rows() {
  for (const std::vector<Row*>* rows : {&open_, &unprobed_}) {
    for (Row* row : *rows) {
      if (!row->wants_lanes()) continue;
      row->account.note_turn();
      const std::string exhaustion = strategy_->exhaustion(*row);
      if (!exhaustion.empty() && outlasts_replays(*row)) row->close(Row::Reason::kExhausted, exhaustion);
    }
  }
  close_spent_rows();
}

void ModelSearch::close_spent_rows() {
  const std::int64_t budget = context_.plan.stop.row_evaluations.value_or(INT64_MAX);
  const auto is_spent = [&](const Row& row) {
    return row.wants_lanes() &&
           (row.account.has_timed_out() || row.account.has_spent(budget, row.evaluations_since_opened()));
  };
  for (const LaneBatch* batch : batches()) batch->offer_unfinished_hits(is_spent, harvest_);
  confirm();
  for (const std::vector<Row*>* rows : {&open_, &unprobed_}) {
    for (Row* row : *rows) {
      if (!is_spent(*row) || !outlasts_replays(*row)) continue;
      const bool is_cut_short = row->account.has_timed_out() && !row->objective.has_findings();
      row->close(Row::Reason::kSpent, is_cut_short ? "it has reached its list's timeout" : "");
    }
  }
}

void ModelSearch::settle() {
  while (!running_.empty()) {
    try {
      collect();
    } catch (const OutOfDeviceMemory&) {  // NOLINT(bugprone-empty-catch): the next launch() meets it again
    }
  }
  for (LaneBatch* batch : batches()) batch->settle(harvest_);
  confirm();
  replays_.take_all();
}

void ModelSearch::halve_batch() {
  resize_batch(pace_.lanes / 2);
  full_lanes_ = 0;
  ++halvings_;
  context_.output.notices.push_back(Notice::info(fmt::format(
      "{}: out of device memory; going on with a batch of {}", oracle_.model().name(), pace_.lanes)));
}

}  // namespace harrow
