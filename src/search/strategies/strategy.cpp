#include "search/strategies/strategy.h"

#include "engine/forest_engine.h"
#include "engine/text_engine.h"
#include "problem/oracle.h"
#include "stepper/starts.h"

namespace harrow {
namespace {

void set_goal(const Goal& goal, int lane, const Refill& refill) {
  refill.episodes[lane].box = goal.box;
  Lane& own = refill.lanes.all[lane];
  own.box = refill.lanes.boxes.number_of(goal.box);
  own.margin_function =
      goal.margin_function ? refill.lanes.margin_functions.number_of(goal.margin_function) : kNoEntry;
}

std::unique_ptr<Strategy> named_strategy(const Plan& plan, Engine& engine, const Oracle& oracle) {
  const StrategyRule& rule = plan.strategy;
  if (auto* of_texts = dynamic_cast<TextEngine*>(&engine)) return make_editing_strategy(*of_texts);
  if (rule.kind == StrategyRule::Kind::kPaper) return make_paper_strategy(rule);
  if (rule.kind != StrategyRule::Kind::kAdaptive)
    return make_mutational_strategy(rule.kind,
                                    engine.has_gradients() && rule.criterion.kind != Criterion::Kind::kNone);
  if (engine.has_gradients()) return make_adaptive_strategy(plan);
  return engine.name() == ForestEngine::kName ? make_leaf_strategy(oracle, plan)
                                              : make_gradient_free_strategy(oracle.model().quantization);
}

}  // namespace

std::unique_ptr<Strategy> make_strategy(const Plan& plan, Engine& engine, const Oracle& oracle) {
  if (const auto& shrinking = plan.stop.shrinking) {
    const std::int64_t evaluations = shrinking->evaluations.value_or(
        engine.name() == ForestEngine::kName ? StopRule::Shrinking::kForTrees : StopRule::Shrinking::kUsual);
    return engine.has_gradients()
               ? make_descending_strategy(evaluations)
               : make_shrinking_strategy(named_strategy(plan, engine, oracle), evaluations);
  }
  std::unique_ptr<Strategy> strategy = named_strategy(plan, engine, oracle);
  return plan.property.ensemble.empty() ? std::move(strategy) : make_transfer_strategy(std::move(strategy));
}

void aim(int lane, const Refill& refill) {
  Episode& episode = refill.episodes[lane];
  const Domain& domain = *episode.row->domain();
  const Disjuncts& disjuncts = domain.query().disjuncts();
  if (!disjuncts.listable()) {
    episode.aims_at_nearest = true;
    set_goal({episode.transform.is_identity() ? domain.hull() : domain.box({}, episode.transform)}, lane,
             refill);
  } else if (episode.transform.is_identity()) {
    set_goal(episode.row->search().goals.of(domain, episode.disjunct), lane, refill);
  } else {
    set_goal(make_goal(domain, disjuncts.at(episode.disjunct), episode.transform), lane, refill);
  }
}

void aim_around(int lane, const Refill& refill) {
  Episode& episode = refill.episodes[lane];
  Row& row = *episode.row;
  episode.aims_at_many = row.search().ranking.size() > 1 && row.query().disjuncts().share_one_box() &&
                         episode.transform.is_identity();
  if (!episode.aims_at_many) return aim(lane, refill);
  set_goal(row.search().goals.around(*row.domain(), episode.disjunct, row.search().ranking), lane, refill);
}

void aim_at_front(int lane, const Refill& refill) {
  Episode& episode = refill.episodes[lane];
  const Row& row = *episode.row;
  episode.aims_at_many = row.search().ranking.size() > 1 && row.query().disjuncts().share_one_box();
  episode.aims_at_many ? set_goal(front_goal(*row.domain(), row.search().ranking), lane, refill)
                       : aim(lane, refill);
}

void aim_at_all(Row& row, int lane, const Refill& refill) {
  const DisjunctRanking& ranking = row.search().ranking;
  auto disjunct = static_cast<std::int64_t>(refill.random.below(ranking.size()));
  while (!ranking.is_open(disjunct)) disjunct = (disjunct + 1) % ranking.size();
  refill.episodes[lane] = {.row = &row, .disjunct = disjunct};
  refill.lanes.all[lane] = {};
  aim_around(lane, refill);
}

void aim_at_nearest(std::span<const int> lanes, const Refill& refill) {
  const size_t most = points_per_pass(refill.engine, refill.lanes.count());
  StartState start;
  for (size_t first = 0; first < lanes.size(); first += most) {
    const std::span<const int> some = lanes.subspan(first, std::min(most, lanes.size() - first));
    std::vector<const Row*> rows;
    std::vector<float> points;
    for (const int lane : some) {
      rows.push_back(refill.episodes[lane].row);
      start.make(refill.lanes, refill.lanes.all[lane]);
      std::ranges::copy(point_in(*refill.episodes[lane].box, start.position), std::back_inserter(points));
    }
    const std::vector<Disjunct> disjuncts = nearest_disjuncts(rows, points, refill.engine);
    for (size_t i = 0; i < some.size(); ++i)
      set_goal(make_goal(*rows[i]->domain(), disjuncts[i], refill.episodes[some[i]].transform), some[i],
               refill);
  }
}

std::vector<Disjunct> nearest_disjuncts(std::span<const Row* const> rows, std::span<const float> points,
                                        Engine& engine) {
  const auto inputs = static_cast<size_t>(engine.dimensions().inputs);
  const auto outputs = static_cast<size_t>(engine.dimensions().outputs);
  std::vector<float> results(rows.size() * outputs);
  engine.evaluate({.lanes = static_cast<int>(rows.size()), .inputs = points, .outputs = results});
  const std::vector<double> x(points.begin(), points.end());
  const std::vector<double> y(results.begin(), results.end());
  std::vector<Disjunct> disjuncts;
  disjuncts.reserve(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    disjuncts.push_back(rows[i]->query().disjuncts().nearest(
        {std::span(x).subspan(i * inputs, inputs), std::span(y).subspan(i * outputs, outputs)}));
  }
  return disjuncts;
}

size_t points_per_pass(const Engine& engine, int lanes) {
  constexpr int kMostFloats = 1 << 20;
  return std::clamp(kMostFloats / (engine.dimensions().inputs + engine.dimensions().outputs), 1, lanes);
}

}  // namespace harrow
