#include "search/model_search.h"

#include <fmt/format.h>

#include <utility>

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
      strategy_(make_strategy(context.options, context.techniques, engine, oracle.model().quantization)),
      model_{engine, oracle.model().input_types, *strategy_, coverage, context},
      pace_(new_stepper()->pace()) {}

std::unique_ptr<Stepper> ModelSearch::new_stepper() const {
  return context_.make_stepper(
      model_.engine, model_.types,
      {context_.planned_threads(), context_.options.batch, context_.device_bytes, bytes_, kernel_});
}

void ModelSearch::drop_closed_rows() {
  drop_closed(unprobed_);
  if (!drop_closed(open_)) return;
  for (const auto* batches : {&idle_, &running_}) {
    for (const std::unique_ptr<LaneBatch>& batch : *batches) batch->drop_closed_rows();
  }
}

double ModelSearch::launch() {
  double probing = 0;
  drop_closed(unprobed_);
  for (const size_t before = open_.size();
       !unprobed_.empty() && std::cmp_less(open_.size() - before, pace_.lanes);)
    probing += probe();
  drop_closed_rows();
  if (open_.empty()) return probing;
  std::unique_ptr<LaneBatch> batch = take_idle_batch();
  try {
    const int steps = batch->launch(open_);
    running_.push_back(std::move(batch));
    return probing + steps * model_.engine.work(pace_.lanes);
  } catch (const OutOfDeviceMemory&) {
    batch->settle(harvest_);
    confirm();
    throw;
  }
}

std::unique_ptr<LaneBatch> ModelSearch::take_idle_batch() {
  if (!std::exchange(pace_is_settled_, true)) {
    const int offered = pace_.lanes;
    pace_ = strategy_->pace(pace_, open_.size() + unprobed_.size());
    pace_.lanes = std::min(pace_.lanes, pace_.most_lanes);
    if (context_.options.evaluations && context_.open_share < 1) {
      // The open rows' first pass must leave enough of the budget for those that wait.
      constexpr double kStepsPerTurn = 32;
      constexpr int kLeastLanes = 16;
      const double most =
          static_cast<double>(*context_.options.evaluations) * context_.open_share / kStepsPerTurn;
      if (most < pace_.lanes)
        pace_.lanes = std::min(pace_.lanes, std::max(static_cast<int>(most) / kLeastLanes, 1) * kLeastLanes);
    }
    if (context_.options.batch || halvings_ > 0) pace_.lanes = offered;
  }
  if (idle_.empty()) return std::make_unique<LaneBatch>(model_, new_stepper(), pace_);
  std::unique_ptr<LaneBatch> batch = std::move(idle_.front());
  idle_.pop_front();
  return batch;
}

/// Evaluates the centres of some rows that are new. That ranks their disjuncts, and is a candidate too.
double ModelSearch::probe() {
  Engine& engine = model_.engine;
  const auto inputs = static_cast<size_t>(engine.dimensions().inputs);
  const auto outputs = static_cast<size_t>(engine.dimensions().outputs);
  const size_t most =
      points_per_pass(engine, halvings_ > 0 ? pace_.lanes : engine.natural_batch(context_.planned_threads()));
  const std::span<Row* const> rows = std::span(unprobed_).first(std::min(unprobed_.size(), most));
  std::vector<float> centres;
  for (const Row* row : rows) {
    std::ranges::copy(point_in(*row->domain()->hull(), *row->domain()->centre()),
                      std::back_inserter(centres));
  }
  const auto count = static_cast<int>(rows.size());
  std::vector<float> results(rows.size() * outputs);
  engine.evaluate({.lanes = count, .inputs = centres, .outputs = results});
  for (size_t i = 0; i < rows.size(); ++i) {
    probe_one(*rows[i], std::span(centres).subspan(i * inputs, inputs),
              std::span(results).subspan(i * outputs, outputs));
  }
  open_.insert(open_.end(), rows.begin(), rows.end());
  unprobed_.erase(unprobed_.begin(), unprobed_.begin() + count);
  confirm();
  return engine.work(count);
}

void ModelSearch::probe_one(Row& row, std::span<const float> centre, std::span<const float> outputs) {
  row.note_probe();
  const SpecPlan& plan = row.plan();
  if (plan.disjuncts().share_one_box() && plan.disjuncts().listable()) {
    MarginFunction margin_function;
    for (std::int64_t disjunct = 0; disjunct < row.ranking().size(); ++disjunct) {
      margin_function.clear();
      plan.add_alternative(margin_function, plan.disjuncts().at(disjunct), *plan.hull());
      row.ranking().record(disjunct, margin_function
                                         .read([&](const MarginFunction::Term& t) {
                                           return (t.input ? centre : outputs)[t.index];
                                         })
                                         .margin);
    }
  }
  const bool centre_counts = strategy_->add_row(row);
  const std::vector<double> x(centre.begin(), centre.end());
  const std::vector<double> y(outputs.begin(), outputs.end());
  const Judgement judgement = judge(plan.spec().formula, {x, y});
  row.note_margin(judgement.margin);
  row.priority().note_centre(static_cast<float>(judgement.margin));
  if (!all_finite(y) && row.wants_nonfinite()) {
    harvest_.candidates.push_back({&row,
                                   row.domain()->hull(),
                                   row.domain()->centre(),
                                   MarginFunction::kUnreachable,
                                   "centre",
                                   {},
                                   /*nonfinite=*/true});
  }
  if (judgement.holds && centre_counts) {
    row.note_hit();
    harvest_.candidates.push_back(
        {&row, row.domain()->hull(), row.domain()->centre(), static_cast<float>(judgement.margin), "centre"});
  }
}

void ModelSearch::collect() {
  if (running_.empty()) return;
  std::unique_ptr<LaneBatch> batch = std::move(running_.front());
  running_.pop_front();
  try {
    batch->collect(harvest_);
  } catch (const OutOfDeviceMemory&) {
    batch->settle(harvest_);
    confirm();
    throw;
  }
  idle_.push_back(std::move(batch));
  confirm();
}

void ModelSearch::confirm() {
  confirm_candidates(std::exchange(harvest_.candidates, {}), oracle_, context_);
}

std::vector<RowSeed> ModelSearch::take_seeds() {
  return std::exchange(harvest_.seeds, {});
}

std::vector<const Row*> ModelSearch::rows_in_lanes() const {
  std::vector<const Row*> rows;
  for (const auto* batches : {&idle_, &running_}) {
    for (const std::unique_ptr<LaneBatch>& batch : *batches) batch->list_rows(rows);
  }
  std::ranges::sort(rows);
  return rows;
}

void ModelSearch::close_finished_rows() {
  for (const std::vector<Row*>* rows : {&open_, &unprobed_}) {
    for (Row* row : *rows) {
      if (!row->is_open()) continue;
      row->note_turn();
      const std::string exhaustion = strategy_->exhaustion(*row);
      const bool reached = row->plan().has_targets() && !context_.options.keep_going && row->has_enough();
      if (reached || !exhaustion.empty()) row->close(Row::Reason::kFinished, exhaustion);
    }
  }
  close_spent_rows();
}

void ModelSearch::close_spent_rows() {
  const auto is_spent = [](const Row& row) { return row.is_open() && row.has_spent_budget(); };
  for (const auto* batches : {&idle_, &running_}) {
    for (const std::unique_ptr<LaneBatch>& batch : *batches) batch->offer_unfinished_hits(is_spent, harvest_);
  }
  confirm();
  for (const std::vector<Row*>* rows : {&open_, &unprobed_}) {
    for (Row* row : *rows) {
      if (is_spent(*row)) row->close_for_budget();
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
  for (const std::unique_ptr<LaneBatch>& batch : idle_) batch->settle(harvest_);
  confirm();
}

void ModelSearch::halve_batch() {
  settle();
  idle_.clear();
  pace_.lanes /= 2;
  ++halvings_;
  context_.output.notices.push_back(fmt::format("{}: out of device memory; going on with a batch of {}",
                                                oracle_.model().name(), pace_.lanes));
}

}  // namespace harrow
