#include "fuzz/model_search.h"

#include <fmt/format.h>

#include <array>
#include <numbers>
#include <utility>

#include "engine/gpu.h"
#include "engine/ort/ort_engine.h"
#include "engine/simd/simd_engine.h"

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

void drop_closed(std::vector<SpecSearch*>& specs) {
  std::erase_if(specs, [](const SpecSearch* spec) { return !spec->open(); });
}

std::unique_ptr<Strategy> choose_strategy(const Options& options, const Engine& engine, const Model& model) {
  if (options.strategy == "paper") return make_paper_strategy(options);
  return engine.has_gradients() ? make_adaptive_strategy(Techniques::from_environment())
                                : make_blind_strategy(model.grids);
}

}  // namespace

ModelSearch::ModelSearch(Confirmer confirmer, std::unique_ptr<Engine> engine, CoverageMap& coverage,
                         SearchContext& context)
    : engine_(std::move(engine)),
      coverage_(coverage),
      context_(context),
      objective_(std::move(confirmer), context.options),
      strategy_(choose_strategy(context.options, *engine_, objective_.confirmer().model())) {}

void ModelSearch::drop_closed_specs() {
  drop_closed(unprobed_);
  drop_closed(open_);
  for (int lane = 0; lane < lanes_.count; ++lane) {
    if (episodes_[lane].spec == nullptr || episodes_[lane].spec->open()) continue;
    episodes_[lane].spec = nullptr;
    polishing_[lane].reset();
  }
}

double ModelSearch::launch() {
  const double probing = probe();
  drop_closed_specs();
  if (open_.empty()) return probing;
  int count = lanes_.count;
  if (count == 0) {
    const int wanted =
        strategy_->batch(engine_->natural_batch(context_.planned_threads()), open_.size() + unprobed_.size());
    count = static_cast<int>(context_.options.batch.value_or(wanted));
  }
  while (true) {
    try {
      if (!stepper_) build_lanes(count);
      start_chunk();
      return probing + running_.value_or(Chunk{}).steps * engine_->work(count);
    } catch (const BatchTooLarge&) {
      if (count == 1) throw;
      count /= 2;
      stepper_.reset();
      release_gpu_memory();
      context_.notices.push_back(fmt::format("{}: out of device memory; going on with a batch of {}",
                                             confirmer().model().name(), count));
    }
  }
}

/// Evaluates the centres of some specs that are new. That ranks their targets, and is a candidate too.
double ModelSearch::probe() {
  drop_closed(unprobed_);
  if (unprobed_.empty()) return 0;
  const auto inputs = static_cast<size_t>(engine_->dimensions().inputs);
  const auto outputs = static_cast<size_t>(engine_->dimensions().outputs);
  const size_t most = std::clamp<size_t>(kProbeFloats / (inputs + outputs), 1,
                                         engine_->natural_batch(context_.planned_threads()));
  const std::span<SpecSearch* const> specs = std::span(unprobed_).first(std::min(unprobed_.size(), most));
  std::vector<float> centres;
  for (const SpecSearch* spec : specs) {
    std::ranges::copy(point_in(*spec->plan->hull(), *spec->plan->centre()), std::back_inserter(centres));
  }
  const auto count = static_cast<int>(specs.size());
  std::vector<float> results(specs.size() * outputs);
  engine_->evaluate({.lanes = count, .inputs = centres, .outputs = results});
  for (size_t i = 0; i < specs.size(); ++i) {
    probe_one(*specs[i], std::span(centres).subspan(i * inputs, inputs),
              std::span(results).subspan(i * outputs, outputs));
  }
  open_.insert(open_.end(), specs.begin(), specs.end());
  unprobed_.erase(unprobed_.begin(), unprobed_.begin() + count);
  confirm();
  return engine_->work(count);
}

void ModelSearch::probe_one(SpecSearch& spec, std::span<const float> centre, std::span<const float> outputs) {
  ++spec.tally.evaluations;
  ++context_.evaluations;
  const SpecPlan& plan = *spec.plan;
  if (plan.targets().share_one_box() && plan.targets().listable()) {
    Goal goal;
    for (std::int64_t target = 0; target < spec.ranking.size(); ++target) {
      goal.clear();
      add_alternative(goal, plan.targets().at(target), *plan.hull());
      spec.ranking.record(
          target,
          goal.read([&](const Goal::Term& t) { return (t.input ? centre : outputs)[t.index]; }).margin);
    }
  }
  const bool polished_later = strategy_->plant(spec);
  const std::vector<double> x(centre.begin(), centre.end());
  const std::vector<double> y(outputs.begin(), outputs.end());
  const Judgement judgement = judge(plan.spec().formula, {x, y});
  spec.tally.best_margin = std::max(spec.tally.best_margin, judgement.margin);
  if (judgement.holds && !polished_later) {
    ++spec.tally.violating_lanes;
    objective_.propose({&spec, plan.hull(), plan.centre(), static_cast<float>(judgement.margin), "centre"});
  }
}

void ModelSearch::build_lanes(int count) {
  lanes_ = Lanes(count, engine_->dimensions().inputs);
  episodes_.assign(count, {});
  polishing_.assign(count, std::nullopt);
  if (auto* simd = dynamic_cast<SimdEngine*>(engine_.get())) {
    stepper_ = make_fused_stepper(*simd, count);
  } else if (const auto* ort = dynamic_cast<OrtEngine*>(engine_.get())) {
    stepper_ = make_exact_stepper(*ort, confirmer().model().input_types);
  } else {
    stepper_ = make_tensor_stepper(*engine_, count, context_.threads);
  }
}

void ModelSearch::start_chunk() {
  idle_.clear();
  for (int lane = 0; lane < lanes_.count; ++lane) {
    lanes_.fresh[lane] = episodes_[lane].spec == nullptr ? 1 : 0;
    if (lanes_.fresh[lane] != 0) idle_.push_back(lane);
  }
  const Chunk chunk = strategy_->refill({idle_, open_, episodes_, lanes_, *engine_, context_.random});
  for (int lane = 0; lane < lanes_.count; ++lane) {
    const Episode& episode = episodes_[lane];
    if (episode.spec == nullptr) lanes_.fresh[lane] = 0;
    lanes_.leaks[lane] = episode.steps_done < episode.leaky_steps ? episode.leak : 0;
    for (int step = 0; step < chunk.steps; ++step) {
      // Step 0 of an episode only evaluates its start, so the schedule begins at step 1.
      const float factor =
          episode.decays ? decay(std::max(episode.steps_done + step - 1, 0), episode.length) : 1;
      lanes_.sizes[static_cast<size_t>(lane) * Chunk::kMostSteps + step] = episode.first_size * factor;
    }
  }
  stepper_->launch(lanes_, chunk, coverage_);
  running_ = chunk;
}

void ModelSearch::collect(Outbox* outbox) {
  if (!running_) return;
  const int steps = running_->steps;
  running_.reset();
  const Outcome& outcome = stepper_->finish();
  coverage_.merge(outcome.newly_fired);
  for (int lane = 0; lane < lanes_.count; ++lane) {
    Episode& episode = episodes_[lane];
    if (episode.spec == nullptr) continue;
    context_.evaluations += steps;
    episode.steps_done += steps;
    episode.spec->tally.evaluations += steps;
    if (episode.spec->open()) review(lane, outcome.best_margins[lane], outcome.novel[lane] != 0, outbox);
  }
}

void ModelSearch::review(int lane, float margin, bool novel, Outbox* outbox) {
  Episode& episode = episodes_[lane];
  SpecSearch& spec = *episode.spec;
  const bool hit = margin >= 0;
  const bool polish = hit && margin < kThinMargin && episode.polish_chunks-- > 0;
  const bool ended = !polish && (hit || episode.steps_done >= episode.length);
  polishing_[lane] = polish ? std::optional(margin) : std::nullopt;
  if (!ended && !novel) return;

  const LaneReport report{lane,
                          episode,
                          margin,
                          ended,
                          novel,
                          [this, lane] { return in_target_box(lane, best_of(lane)); },
                          [this, lane] { return in_target_box(lane, last_of(lane)); }};
  if (const std::optional<Seed> news = strategy_->feed_back(report); news && outbox != nullptr)
    outbox->post(spec.row, *news);
  if (!ended) return;
  spec.tally.best_margin = std::max<double>(spec.tally.best_margin, margin);
  propose(lane, margin);
}

/// Ends the lane's episode with its best point.
void ModelSearch::propose(int lane, float margin) {
  Episode& episode = episodes_[lane];
  SpecSearch& spec = *std::exchange(episode.spec, nullptr);
  spec.tally.violating_lanes += margin >= 0 ? 1 : 0;
  if (objective_.wants(spec, margin, context_.random)) {
    objective_.propose({&spec, episode.box, in_target_box(lane, best_of(lane)), margin, episode.mutator});
  }
}

void ModelSearch::settle() {
  for (int lane = 0; lane < lanes_.count; ++lane) {
    const std::optional<float> margin = std::exchange(polishing_[lane], std::nullopt);
    if (margin && episodes_[lane].spec->open()) propose(lane, *margin);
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

/// A position in the lane's box as one in its target's, which differ where a strategy has narrowed the
/// lane's.
Floats ModelSearch::in_target_box(int lane, std::vector<float> position) const {
  const Box& box = *episodes_[lane].box;
  const std::span lower = lanes_.of(lanes_.lower, lane);
  const std::span upper = lanes_.of(lanes_.upper, lane);
  for (size_t i = 0; i < position.size(); ++i) {
    if (lower[i] == box.lower[i] && upper[i] == box.upper[i]) continue;
    const double point = point_at(position[i], lower[i], upper[i]);
    position[i] =
        static_cast<float>((point - box.lower[i]) / (static_cast<double>(box.upper[i]) - box.lower[i]));
  }
  return share(std::move(position));
}

}  // namespace harrow
