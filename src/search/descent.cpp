#include "search/descent.h"

#include <algorithm>
#include <numeric>

#include "problem/details.h"
#include "records/contents.h"

namespace harrow {

Descent::Descent(Finding parent, std::shared_ptr<const Domain> domain, Norm norm, bool has_gradients)
    : parent_(std::move(parent)),
      domain_(std::move(domain)),
      transform_(domain_->moves_box() ? transform_of(parent_) : Transform{}),
      own_(disjunct_of(parent_, domain_->query())),
      best_(point_of(parent_.inputs)) {
  Box box = *domain_->box(own_, transform_);
  Ball ball = domain_->ball_around(domain_->original(transform_), box, norm, 0);
  ball.radius = distance_ = ball.distance_to(best_);
  box.ball = std::make_shared<const Ball>(std::move(ball));
  box_ = std::make_shared<const Box>(std::move(box));
  climbs_ = distance_ > 0 && has_gradients && is_stepped(norm) && box_->constraints.empty();
  parent_.inputs = parent_.details = {};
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
  if (!examination.finding || examination.finding->kind != kViolation) return false;
  std::vector<double> point = point_of(examination.finding->inputs);
  const double distance = box_->ball->distance_to(point);
  if (!(distance < distance_)) return point == best_;
  const bool is_thin =
      !climbs_ && examination.finding->margin < std::min<double>(kThinMargin, parent_.margin);
  if (is_thin ||
      (parent_.target != kNoTarget && std::ranges::count(examination.targets, parent_.target) == 0))
    return false;
  best_ = std::move(point);
  distance_ = distance;
  news_ = std::move(examination.finding);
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
