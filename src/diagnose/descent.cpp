#include "diagnose/descent.h"

#include <algorithm>
#include <numeric>

#include "diagnose/case.h"
#include "problem/details.h"
#include "records/contents.h"

namespace harrow {
namespace {

constexpr std::uint64_t kMostDisjuncts = 4096;
constexpr size_t kMostAlternatives = 16;
constexpr size_t kMostExplored = 9;

}  // namespace

Descent::Descent(const Finding& finding, const Domain& domain, const Ensemble& ensemble, Norm norm)
    : finding_(finding),
      domain_(domain),
      ensemble_(ensemble),
      transform_(domain.moves_box() ? transform_of(finding) : Transform{}),
      best_(flatten(finding.inputs)) {
  const Disjunct own = Case(finding, domain).disjunct;
  Box box = *domain.box(own, transform_);
  Ball ball = domain.ball_around(domain.original(transform_), box, norm, 0);
  ball.radius = distance_ = ball.distance_to(best_);
  box.ball = std::make_shared<const Ball>(std::move(ball));
  box_ = std::make_shared<const Box>(std::move(box));
  if (distance_ == 0 || !ensemble.engine().has_gradients() || !box_->constraints.empty()) return;
  make_goals(own);
  Random random(finding.row);
  spreads_ = measure_spreads(ensemble.engine(), std::array{box_.get()}, random)[0];
}

void Descent::make_goals(const Disjunct& own) {
  const SpecPlan& plan = domain_.plan();
  const Point original(box_->ball->centre.begin(), box_->ball->centre.end());
  const Point outputs = Probe(ensemble_.engine()).outputs(std::array{original})[0];
  const auto goal_of = [&](std::span<const std::pair<float, Disjunct>> some) {
    auto goal = std::make_shared<MarginFunction>();
    for (const auto& [margin, disjunct] : some) plan.add_alternative(*goal, disjunct, *box_);
    // A hit must outlast another runtime's rounding.
    for (MarginFunction::Row& row : goal->rows)
      row.offset -= static_cast<float>(std::min<double>(kThinMargin, finding_.margin));
    return goal;
  };
  std::vector<std::pair<float, Disjunct>> nearest = {{0, own}};
  const bool any_will_do =
      !plan.has_targets() && plan.disjuncts().share_one_box() && plan.disjuncts().count() <= kMostDisjuncts;
  for (std::uint64_t number = 0; any_will_do && number < plan.disjuncts().count(); ++number) {
    if (Disjunct other = plan.disjuncts().at(number); other != own) nearest.emplace_back(0, std::move(other));
  }
  for (auto& one : nearest) {
    one.first = goal_of({&one, 1})
                    ->read([&](const MarginFunction::Term& term) {
                      return (term.input ? original : outputs)[term.index];
                    })
                    .margin;
  }
  std::ranges::stable_sort(nearest, std::greater(), [](const auto& one) { return one.first; });
  gap_ = std::isfinite(nearest[0].first) ? std::max(-nearest[0].first, 0.0F) : 0;
  if (nearest.size() > kMostAlternatives) {
    nearest.resize(kMostAlternatives);
    nearest.emplace_back(0, own);
  }
  goals_ = {goal_of(nearest)};
  for (const auto& one : std::span(nearest).first(std::min(nearest.size(), kMostExplored)))
    goals_.push_back(goal_of({&one, 1}));
}

Lane Descent::episode(Stage stage, int length, Lanes& lanes, Random& random) {
  const bool afresh = stage == Stage::kFirst || stage == Stage::kExplore;
  const auto share = static_cast<float>(distance_ / box_->ball->radius);
  const size_t goal = stage == Stage::kExplore ? 1 + explored_++ % (goals_.size() - 1) : 0;
  const float size = afresh                    ? random.log_uniform(0.3F, 0.6F)
                     : stage == Stage::kRefine ? random.log_uniform(0.05F, 0.4F)
                                               : random.log_uniform(0.01F, 0.03F);
  const float heat = afresh                    ? random.log_uniform(0.7F, 2)
                     : stage == Stage::kRefine ? random.log_uniform(0.02F, 0.5F)
                                               : 0;
  constexpr float kCoolest = 0.002F;
  const float cooling = heat > 0 ? std::pow(kCoolest / heat, 1 / static_cast<float>(length)) : 1;
  return {.box = lanes.boxes.number_of(box_),
          .margin_function = lanes.margin_functions.number_of(goals_[goal]),
          .start = {.seed = lanes.seeds.number_of(position_of_point(afresh ? box_->ball->centre : best_))},
          .schedule = {size, length},
          .rule = {.persistence = 0.5F},
          .spreads = lanes.spreads.number_of(spreads_),
          .annealing = {{share * heat, share * kJumpsOnly.jumps}, {cooling, 1}},
          .blend = stage == Stage::kFirst ? 0.2F * gap_ : 0,
          .random = CounterRandom(random.bits()),
          .ball = {share, stage == Stage::kFirst ? 0.5F : 0.2F}};
}

Floats Descent::position_of_point(std::span<const double> point) const {
  std::vector<float> position(point.size());
  for (size_t i = 0; i < point.size(); ++i)
    position[i] = position_of(point[i], box_->lower[i], box_->upper[i]);
  return share(std::move(position));
}

void Descent::offer(std::span<const float> position) {
  accept(domain_.exact_point(*box_, position, ensemble_.model().input_types));
}

void Descent::bisect() {
  constexpr int kRounds = 20;
  const std::vector<double> farthest = best_;
  double safe = 0;
  double unsafe = distance_;
  for (int round = 0; round < kRounds && unsafe > 0; ++round) {
    const double size = round == 0 ? 0 : std::midpoint(safe, unsafe);
    std::vector<double> point = box_->ball->drawn_in(farthest, size);
    if (domain_.on_grid()) point = domain_.point_of(domain_.nearest_levels(point));
    (accept(point) ? unsafe : safe) = size;
  }
}

bool Descent::accept(const std::vector<double>& point) {
  const std::vector<Tensor> inputs = ensemble_.oracle().inputs_at(point);
  std::vector<double> rounded = flatten(inputs);
  const double distance = box_->ball->distance_to(rounded);
  if (!(distance < distance_)) return rounded == best_;
  Oracle::Verdict verdict = ensemble_.oracle().examine(domain_, inputs, transform_);
  const bool is_thin =
      !climbs() && verdict.replay.judgement.margin < std::min<double>(kThinMargin, finding_.margin);
  if (!verdict.fault.empty() || is_thin ||
      (finding_.target != kNoTarget && std::ranges::count(verdict.targets, finding_.target) == 0))
    return false;
  best_ = std::move(rounded);
  distance_ = distance;
  replay_ = std::move(verdict.replay);
  return true;
}

std::optional<Finding> Descent::result(const Options& rules) const {
  if (!replay_) return std::nullopt;
  Finding smaller{.row = finding_.row,
                  .kind = kMinimized,
                  .inputs = ensemble_.oracle().inputs_at(best_),
                  .seconds = finding_.seconds,
                  .rank = finding_.rank,
                  .mutator = "minimize",
                  .target = finding_.target};
  smaller.id = finding_id(smaller.row, smaller.inputs);
  complete(smaller, *replay_, domain_, ensemble_.oracle(), transform_, rules);
  smaller.details.push_back(word_tensor("parent", finding_.id));
  return smaller;
}

}  // namespace harrow
