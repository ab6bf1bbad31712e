#include "search/model_search.h"

#include <fmt/format.h>

#include <array>
#include <numbers>
#include <utility>

#include "search/quality_limits.h"

namespace harrow {
namespace {

/// The most floats that one probe of centres may take.
constexpr size_t kProbeFloats = size_t{1} << 20;

/// Half a cosine from 1 to nearly 0, as `step` goes through `length`. It stays at its end beyond that.
float decay(int step, int length) {
  constexpr int kPoints = 256;
  static const std::array<float, kPoints> table = [] {
    std::array<float, kPoints> values{};
    for (int i = 0; i < kPoints; ++i) {
      values[i] =
          std::max(1e-3F, (1 + std::cos(std::numbers::pi_v<float> * static_cast<float>(i) / kPoints)) / 2);
    }
    return values;
  }();
  return table[std::min(step * kPoints / length, kPoints - 1)];
}

void drop_closed(std::vector<Row*>& rows) {
  std::erase_if(rows, [](const Row* row) { return !row->is_open(); });
}

}  // namespace

ModelSearch::ModelSearch(const Oracle& oracle, Engine& engine, std::unique_ptr<Stepper> stepper,
                         Coverage& coverage, SearchContext& context)
    : oracle_(oracle),
      engine_(engine),
      stepper_(std::move(stepper)),
      coverage_(coverage),
      context_(context),
      strategy_(make_strategy(context.options, engine, oracle.model().quantization)) {}

void ModelSearch::drop_closed_rows() {
  drop_closed(unprobed_);
  drop_closed(open_);
  for (int lane = 0; lane < lanes_.count; ++lane) {
    if (episodes_[lane].row == nullptr || episodes_[lane].row->is_open()) continue;
    episodes_[lane].row = nullptr;
    polishing_[lane].reset();
  }
}

double ModelSearch::launch() {
  const double probing = probe();
  drop_closed_rows();
  if (open_.empty()) return probing;
  if (lanes_.count == 0) {
    const int wanted =
        strategy_->batch(engine_.natural_batch(context_.planned_threads()), open_.size() + unprobed_.size());
    resize(static_cast<int>(context_.options.batch.value_or(wanted)));
  }
  while (true) {
    try {
      start_chunk();
      return probing + running_.value_or(Chunk{}).steps * engine_.work(lanes_.count);
    } catch (const BatchTooLarge&) {
      if (lanes_.count == 1) throw;
      resize(lanes_.count / 2);
      context_.output.notices.push_back(fmt::format("{}: out of device memory; going on with a batch of {}",
                                                    oracle_.model().name(), lanes_.count));
    }
  }
}

/// Evaluates the centres of some rows that are new. That ranks their disjuncts, and is a candidate too.
double ModelSearch::probe() {
  drop_closed(unprobed_);
  if (unprobed_.empty()) return 0;
  const auto inputs = static_cast<size_t>(engine_.dimensions().inputs);
  const auto outputs = static_cast<size_t>(engine_.dimensions().outputs);
  const size_t most = std::clamp<size_t>(kProbeFloats / (inputs + outputs), 1,
                                         engine_.natural_batch(context_.planned_threads()));
  const std::span<Row* const> rows = std::span(unprobed_).first(std::min(unprobed_.size(), most));
  std::vector<float> centres;
  for (const Row* row : rows) {
    std::ranges::copy(point_in(*row->domain()->hull(), *row->plan().centre()), std::back_inserter(centres));
  }
  const auto count = static_cast<int>(rows.size());
  std::vector<float> results(rows.size() * outputs);
  engine_.evaluate({.lanes = count, .inputs = centres, .outputs = results});
  for (size_t i = 0; i < rows.size(); ++i) {
    probe_one(*rows[i], std::span(centres).subspan(i * inputs, inputs),
              std::span(results).subspan(i * outputs, outputs));
  }
  open_.insert(open_.end(), rows.begin(), rows.end());
  unprobed_.erase(unprobed_.begin(), unprobed_.begin() + count);
  confirm();
  return engine_.work(count);
}

void ModelSearch::probe_one(Row& row, std::span<const float> centre, std::span<const float> outputs) {
  row.note_evaluations(1);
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
  if (judgement.holds && centre_counts) {
    row.note_hit();
    candidates_.push_back(
        {&row, row.domain()->hull(), plan.centre(), static_cast<float>(judgement.margin), "centre"});
  }
}

void ModelSearch::resize(int lanes) {
  lanes_ = Lanes(lanes, engine_.dimensions().inputs);
  episodes_.assign(lanes, {});
  polishing_.assign(lanes, std::nullopt);
}

void ModelSearch::start_chunk() {
  idle_.clear();
  for (int lane = 0; lane < lanes_.count; ++lane) {
    lanes_.fresh[lane] = episodes_[lane].row == nullptr ? 1 : 0;
    if (lanes_.fresh[lane] != 0) idle_.push_back(lane);
  }
  const Chunk chunk =
      strategy_->refill({idle_, open_, episodes_, lanes_, engine_, context_.random, context_.pool});
  for (int lane = 0; lane < lanes_.count; ++lane) schedule(lane, chunk);
  stepper_->launch(lanes_, chunk, coverage_);
  running_ = chunk;
}

/// Fills in what follows for the lane's next chunk from its episode.
void ModelSearch::schedule(int lane, const Chunk& chunk) {
  Episode& episode = episodes_[lane];
  if (episode.row == nullptr) {
    lanes_.fresh[lane] = 0;
    return;
  }
  const std::int64_t label = episode.row->plan().label();
  if (lanes_.fresh[lane] != 0) {
    lanes_.sets[lane] = coverage_.criterion.set_of(label);
    apply_quality_limits(episode, lanes_, lane, chunk.gradients, types());
  }
  lanes_.leaks[lane] = episode.steps_done < episode.leaky_steps ? episode.leak : 0;
  for (int step = 0; step < chunk.steps; ++step) {
    // Step 0 of an episode only evaluates its start, so the schedule begins at step 1.
    const float factor =
        episode.decays ? decay(std::max(episode.steps_done + step - 1, 0), episode.length) : 1;
    lanes_.sizes[static_cast<size_t>(lane) * Chunk::kMostSteps + step] = episode.first_size * factor;
  }
}

std::vector<RowSeed> ModelSearch::collect() {
  if (!running_) return {};
  const int steps = running_->steps;
  running_.reset();
  Outcome& outcome = stepper_->finish();
  context_.graph_replays += outcome.replayed ? 1 : 0;
  if (!outcome.notice.empty()) context_.output.notices.push_back(outcome.notice);
  coverage_.admit(outcome.observation);
  std::vector<RowSeed> seeds;
  for (int lane = 0; lane < lanes_.count; ++lane) {
    Row* row = episodes_[lane].row;
    if (row == nullptr) continue;
    episodes_[lane].steps_done += steps;
    row->note_evaluations(steps);
    if (!row->is_open()) continue;
    if (std::optional<Seed> seed = review(lane, outcome.best_margins[lane], outcome.observation))
      seeds.push_back({row->index(), std::move(*seed)});
  }
  return seeds;
}

/// Returns the seed that other ranks should have, if there is one.
std::optional<Seed> ModelSearch::review(int lane, float margin, const CoverageObservation& observation) {
  Episode& episode = episodes_[lane];
  Row& row = *episode.row;
  const bool hit = margin >= 0;
  const bool deepens = episode.outlasts_hits && episode.steps_done < episode.length;
  const bool polish = hit && (deepens || (margin < kThinMargin && episode.polish_chunks-- > 0));
  const bool ended = !polish && (hit || episode.steps_done >= episode.length);
  polishing_[lane] = polish ? std::optional(margin) : std::nullopt;
  const bool novel = observation.novel[lane] != 0;
  if (!ended && !novel) return std::nullopt;

  const auto best = [this, lane] { return in_disjunct_box(lane, best_of(lane)); };
  const auto last = [this, lane] { return in_disjunct_box(lane, last_of(lane)); };
  if (ended && row.domain()->has_quality_limits() && !meets_quality_limits(episode, *best(), types()))
    margin = MarginFunction::kUnreachable;
  const float distance = observation.distances.empty() ? 0 : observation.distances[lane];
  std::optional<Seed> news =
      strategy_->feed_back({lane, episode, margin, ended, novel, best, last, distance});
  if (ended) {
    row.note_margin(margin);
    end_episode(lane, margin);
  }
  return news;
}

/// The lane's best point becomes a candidate, if it is worth that.
void ModelSearch::end_episode(int lane, float margin) {
  Episode& episode = episodes_[lane];
  Row& row = *std::exchange(episode.row, nullptr);
  if (margin >= 0) row.note_hit();
  Yield& yield = context_.yields[episode.mutator];
  ++yield.episodes;
  yield.evaluations += episode.steps_done;
  yield.hits += margin >= 0 ? 1 : 0;
  if (row.is_worth_replay(margin, context_.random)) {
    candidates_.push_back({&row, episode.box, in_disjunct_box(lane, best_of(lane)), margin, episode.mutator,
                           episode.transform});
  }
}

void ModelSearch::confirm() {
  confirm_candidates(std::exchange(candidates_, {}), oracle_, context_);
}

void ModelSearch::close_finished_rows() {
  for (const std::vector<Row*>* rows : {&open_, &unprobed_}) {
    for (Row* row : *rows) {
      if (!row->is_open()) continue;
      const std::string exhaustion = strategy_->exhaustion(*row);
      const bool reached = row->plan().has_targets() && !context_.options.keep_going && row->has_enough();
      if (reached || !exhaustion.empty()) row->close(Row::Reason::kFinished, exhaustion);
    }
  }
}

void ModelSearch::settle() {
  for (int lane = 0; lane < lanes_.count; ++lane) {
    const std::optional<float> margin = std::exchange(polishing_[lane], std::nullopt);
    if (margin && episodes_[lane].row->is_open()) end_episode(lane, *margin);
  }
  confirm();
}

std::vector<float> ModelSearch::best_of(int lane) const {
  std::vector<float> position(lanes_.inputs);
  stepper_->read_best(lane, position);
  return position;
}

std::vector<float> ModelSearch::last_of(int lane) const {
  std::vector<float> position(lanes_.inputs);
  stepper_->read_last(lane, position);
  return position;
}

/// A position in the lane's box as one in its disjunct's, which differ where a strategy has narrowed the
/// lane's.
Floats ModelSearch::in_disjunct_box(int lane, std::vector<float> position) const {
  const Box& box = *episodes_[lane].box;
  const std::span lower = lanes_.of(lanes_.lower, lane);
  const std::span upper = lanes_.of(lanes_.upper, lane);
  for (size_t i = 0; i < position.size(); ++i) {
    if (lower[i] == box.lower[i] && upper[i] == box.upper[i]) continue;
    position[i] = position_of(point_at(position[i], lower[i], upper[i]), box.lower[i], box.upper[i]);
  }
  return share(std::move(position));
}

}  // namespace harrow
