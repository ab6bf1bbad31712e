#include "diagnose/minimizer.h"

#include <algorithm>
#include <numeric>

namespace harrow {
namespace {

/// An episode has about twice the square root of the budget in steps, so more evaluations buy both longer
/// episodes and more of them.
int episode_length(std::int64_t evaluations, int chunk) {
  constexpr double kLongest = 256;
  const double steps = std::min(2 * std::sqrt(static_cast<double>(evaluations)), kLongest);
  return std::max(static_cast<int>(steps) / chunk, 1) * chunk;
}

/// Half of the episodes try other disjuncts, and the rest start from the best point so far.
Descent::Stage stage_of(std::int64_t episode, std::int64_t episodes) {
  using enum Descent::Stage;
  if (episode == 0) return kFirst;
  if (episode == episodes - 1) return kPolish;
  return episode < episodes / 2 ? kExplore : kRefine;
}

}  // namespace

Minimizer::Minimizer(const Ensemble& ensemble, const Options& rules, Norm norm, std::int64_t evaluations,
                     int threads)
    : ensemble_(ensemble),
      rules_(rules),
      norm_(norm),
      stepper_(make_stepper(ensemble.engine(), ensemble.model().input_types, {.threads = threads})),
      length_(episode_length(evaluations, stepper_->pace().steps)),
      episodes_(std::max<std::int64_t>(evaluations / length_, 2)),
      lanes_(stepper_->pace().lanes, ensemble.engine().dimensions().inputs) {}

std::vector<std::optional<Finding>> Minimizer::run(std::span<const Task> tasks,
                                                   const std::function<bool()>& go_on) {
  std::vector<Descent> all;
  all.reserve(tasks.size());
  std::vector<Descent*> climbing;
  for (const Task& task : tasks) {
    Descent& descent = all.emplace_back(task.finding, *task.domain, ensemble_, norm_);
    if (!task.head_start.empty()) descent.accept(task.head_start);
    if (descent.climbs()) climbing.push_back(&descent);
  }
  bool going = !climbing.empty();
  for (std::int64_t episode = 0; episode < episodes_ && going; ++episode)
    going = run_stage(climbing, stage_of(episode, episodes_), go_on);
  std::vector<std::optional<Finding>> results;
  results.reserve(all.size());
  for (Descent& descent : all) {
    if (!descent.climbs() && go_on()) descent.bisect();
    results.push_back(descent.result(rules_));
  }
  return results;
}

/// Gives each one episode, and the lanes that are left over more.
bool Minimizer::run_stage(std::span<Descent* const> descents, Descent::Stage stage,
                          const std::function<bool()>& go_on) {
  const auto descent_of = [&](size_t lane) -> Descent& { return *descents[lane % descents.size()]; };
  lanes_.trim_tables(0);
  lanes_.fresh.resize(lanes_.count());
  std::iota(lanes_.fresh.begin(), lanes_.fresh.end(), 0);
  for (const int lane : lanes_.fresh)
    lanes_.all[lane] = descent_of(lane).episode(stage, length_, lanes_, random_);
  std::vector<float> scores;
  bool going = true;
  for (int done = 0; done < length_ && going; done += stepper_->pace().steps) {
    stepper_->launch(lanes_, {stepper_->pace().steps}, no_coverage_);
    scores = stepper_->finish().best_margins;
    lanes_.fresh.clear();
    going = go_on();
  }
  std::vector<PointRequest> requests;
  for (int lane = 0; lane < lanes_.count(); ++lane) {
    if (descent_of(lane).is_gain(scores[lane])) requests.push_back({lane, /*best=*/true});
  }
  if (requests.empty()) return going;
  std::ranges::stable_sort(requests, std::greater(),
                           [&](const PointRequest& one) { return scores[one.lane]; });
  const std::vector<std::vector<float>> positions = stepper_->read(requests);
  for (size_t i = 0; i < requests.size(); ++i) descent_of(requests[i].lane).offer(positions[i]);
  return going;
}

}  // namespace harrow
