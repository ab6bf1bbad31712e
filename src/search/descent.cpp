#include "search/descent.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/forest_engine.h"
#include "problem/details.h"
#include "records/contents.h"
#include "region/region.h"

namespace harrow {

Descent::Descent(Finding parent, std::shared_ptr<const Domain> domain, Norm norm, const Engine& engine)
    : parent_(std::move(parent)),
      domain_(std::move(domain)),
      transform_(domain_->moves_box() ? transform_of(parent_) : Transform{}),
      own_(disjunct_of(parent_, domain_->query())),
      has_leaves_(engine.name() == ForestEngine::kName),
      best_(point_of(parent_.inputs)) {
  Box box = *domain_->box(own_, transform_);
  // A search of leaves does not keep to the box of the finding's disjunct.
  Ball ball = domain_->ball_around(domain_->original(transform_),
                                   has_leaves_ && transform_.is_identity() ? *domain_->hull() : box, norm, 0);
  ball.radius = distance_ = ball.distance_to(best_);
  box.ball = std::make_shared<const Ball>(std::move(ball));
  box_ = std::make_shared<const Box>(std::move(box));
  way_ = engine.has_gradients() ? Way::kSteps : Way::kTrials;
  if (distance_ == 0 || !is_stepped(norm) || (way_ == Way::kSteps && !box_->constraints.empty()))
    way_ = Way::kBisection;
  parent_.inputs = parent_.details = {};
  plan_trial();
}

double Descent::just_inside() const {
  constexpr double kSliver = 1e-6;
  return box_->ball->norm == Norm::kL0 ? distance_ - 1 : distance_ * (1 - kSliver);
}

/// Trials grow bolder while they succeed, and bisect what is left above a radius that has been ruled out. The
/// last lies just inside the best point, where a search that rules it out has found the least distance.
void Descent::plan_trial() {
  constexpr double kLeastAmbition = 0.01;
  const double radius =
      std::max(distance_ * (1 - ambition_), std::sqrt(std::max(ruled_out_, 0.0) * distance_));
  trial_radius_ = radius > distance_ * (1 - kLeastAmbition) ? just_inside() : radius;
  if (box_->ball->norm == Norm::kL0)
    trial_radius_ = std::min(std::max(std::floor(trial_radius_), ruled_out_ + 1), just_inside());
  trial_box_.reset();
}

void Descent::rule_out_trial() {
  ruled_out_ = trial_radius_;
  plan_trial();
}

void Descent::give_up_trial() {
  if (trial_radius_ == just_inside()) return;
  ambition_ = (1 - trial_radius_ / distance_) / 2;
  plan_trial();
}

Ball Descent::trial_ball() const {
  Ball ball = *box_->ball;
  ball.radius = trial_radius_;
  return ball;
}

const std::shared_ptr<const Box>& Descent::trial_box() {
  if (trial_box_) return trial_box_;
  const Ball ball = trial_ball();
  std::vector<Bound> bounds = box_->exact();
  for (Bound& bound : bounds) {
    const double reach = region_of(ball.norm).reach(ball.radius) / ball.weights[bound.input];
    bound = {bound.input, false, std::clamp(ball.centre[bound.input] - reach, bound.low, bound.high),
             std::clamp(ball.centre[bound.input] + reach, bound.low, bound.high)};
  }
  const Query& query = domain_->query();
  Box box = box_with(std::move(bounds),
                     query.disjuncts().share_one_box() && !query.has_targets() ? box_->disjunct : own_);
  if (ball.norm != Norm::kLinf) box.ball = std::make_shared<const Ball>(ball);
  return trial_box_ = std::make_shared<const Box>(std::move(box));
}

Floats Descent::trial_start() {
  const Box& box = *trial_box();
  std::vector<float> position(best_.size());
  for (size_t i = 0; i < position.size(); ++i)
    position[i] = box.constraints.is_dependent(i) ? 0.5F : position_of(best_[i], box.lower[i], box.upper[i]);
  return share(std::move(position));
}

Descent::Aims Descent::aims(Engine& engine) const {
  constexpr std::uint64_t kMostDisjuncts = 4096;
  constexpr size_t kMostAlternatives = 16;
  constexpr size_t kMostExplored = 9;
  const Query& query = domain_->query();
  const std::vector<float> original(box_->ball->centre.begin(), box_->ball->centre.end());
  std::vector<float> outputs(engine.dimensions().outputs);
  engine.evaluate({.lanes = 1, .inputs = original, .outputs = outputs});
  const auto goal_of = [&](std::span<const std::pair<float, Disjunct>> some) {
    auto goal = std::make_shared<MarginFunction>();
    for (const auto& [margin, disjunct] : some) query.add_alternative(*goal, disjunct, *box_);
    // A hit must outlast another runtime's rounding.
    for (MarginFunction::Row& row : goal->rows)
      row.offset -= static_cast<float>(std::min<double>(kThinMargin, parent_.margin));
    return goal;
  };
  std::vector<std::pair<float, Disjunct>> nearest = {{0, own_}};
  const Disjuncts& disjuncts = query.disjuncts();
  const bool any_will_do =
      !query.has_targets() && disjuncts.share_one_box() && disjuncts.count() <= kMostDisjuncts;
  for (std::uint64_t number = 0; any_will_do && number < disjuncts.count(); ++number) {
    if (Disjunct other = disjuncts.at(number); other != own_) nearest.emplace_back(0, std::move(other));
  }
  const auto variable = [&](const MarginFunction::Term& term) {
    return term.input ? original[term.index] : outputs[term.index];
  };
  for (auto& one : nearest) one.first = goal_of({&one, 1})->read(variable).margin;
  std::ranges::stable_sort(nearest, std::greater(), [](const auto& one) { return one.first; });
  Aims aims{.gap = std::isfinite(nearest[0].first) ? std::max(-nearest[0].first, 0.0F) : 0};
  if (nearest.size() > kMostAlternatives) {
    nearest.resize(kMostAlternatives);
    nearest.emplace_back(0, own_);
  }
  aims.goals = {goal_of(nearest)};
  for (const auto& one : std::span(nearest).first(std::min(nearest.size(), kMostExplored)))
    aims.goals.push_back(goal_of({&one, 1}));
  return aims;
}

bool Descent::take(Examination examination) {
  constexpr double kAmbitionAfterGain = 0.02;
  constexpr double kMostAmbition = 0.8;
  if (!examination.finding || examination.finding->kind != kViolation) return false;
  std::vector<double> point = point_of(examination.finding->inputs);
  const double distance = box_->ball->distance_to(point);
  if (!(distance < distance_)) return point == best_;
  const bool is_thin = way_ != Way::kSteps && !has_leaves_ &&
                       examination.finding->margin < std::min<double>(kThinMargin, parent_.margin);
  if (is_thin ||
      (parent_.target != kNoTarget && std::ranges::count(examination.targets, parent_.target) == 0))
    return false;
  best_ = std::move(point);
  distance_ = distance;
  news_ = std::move(examination.finding);
  ambition_ = std::clamp(2 * ambition_, kAmbitionAfterGain, kMostAmbition);
  plan_trial();
  return true;
}

void Descent::resume_at(const Finding& smaller, const Examine& examine) {
  take(examine(point_of(smaller.inputs)));
  news_.reset();
}

void Descent::bisect(const Examine& examine) {
  constexpr int kRounds = 20;
  const std::vector<double> farthest = best_;
  double safe = 0;
  double unsafe = distance_;
  for (int round = 0; round < kRounds && unsafe > 0; ++round) {
    const double size = round == 0 ? 0 : std::midpoint(safe, unsafe);
    std::vector<double> point = box_->ball->drawn_in(farthest, size);
    if (domain_->on_grid()) point = domain_->grid().nearest(point);
    (take(examine(std::move(point))) ? unsafe : safe) = size;
  }
  ambition_ = kFirstAmbition;
  plan_trial();
}

void Descent::hand_over(std::vector<Finding>& findings) {
  if (!news_) return;
  Finding& smaller = findings.emplace_back(*std::exchange(news_, std::nullopt));
  smaller.row = parent_.row;
  smaller.id = finding_id(smaller.row, smaller.inputs);
  smaller.kind = kMinimized;
  smaller.target = parent_.target;
  smaller.details.push_back(word_tensor("parent", parent_.id));
}

}  // namespace harrow
