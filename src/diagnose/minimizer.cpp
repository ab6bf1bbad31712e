#include "diagnose/minimizer.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "data/distances.h"
#include "diagnose/case.h"
#include "problem/details.h"
#include "records/contents.h"
#include "stepper/stepper.h"

namespace harrow {
namespace {

/// Each round tries so many regions side by side, and narrows the interval as many times.
constexpr int kLanes = 16;
constexpr int kRounds = 2;
constexpr int kSteps = 48;
constexpr float kFirstStep = 0.3F;
/// The radius may grow again by this share, so that inputs can go back to the original.
constexpr double kSlack = 0.25;
constexpr int kLastTries = 200;

/// Within `radius` of the original, in shades, and moving only `free` inputs.
struct Region {
  double radius;
  std::span<const size_t> free;
};

class Minimizer {
 public:
  Minimizer(const Finding& finding, const Domain& domain, const Oracle& oracle, Engine& engine)
      : finding_(finding),
        domain_(domain),
        oracle_(oracle),
        engine_(engine),
        case_(finding, domain),
        transform_(domain.moves_box() ? transform_of(finding) : Transform{}),
        box_(domain.box(case_.disjunct, transform_)),
        anchor_(domain.original(transform_)),
        reference_(domain.palette().shades(anchor_)),
        best_(flatten(finding.inputs)),
        first_(distances_of(best_)),
        lanes_(kLanes, static_cast<int>(best_.size())),
        margin_function_(lanes_.margin_functions.add(case_.margin_function)),
        spreads_(Probe(engine).spreads(case_)) {
    for (size_t i = 0; i < anchor_.size(); ++i) {
      const Bound& bound = (*box_->exact)[i];
      anchor_[i] = box_->constraints.is_dependent(i)
                       ? std::clamp(anchor_[i], bound.low, bound.high)
                       : std::clamp<double>(anchor_[i], box_->lower[i], box_->upper[i]);
    }
    if (engine.has_gradients() && box_->constraints.empty()) stepper_ = make_stepper(engine, {});
  }

  std::optional<Finding> run(const Options& rules) {
    const std::vector<size_t> moved = by_importance();
    const double least = narrow(first_.linf, [&](double radius) { return Region{radius, moved}; });
    const double radius = std::min((1 + kSlack) * least, std::midpoint(least, first_.linf));
    const std::vector<size_t> order = by_importance();
    narrow(static_cast<double>(order.size()),
           [&](double count) { return Region{radius, std::span(order).first(static_cast<size_t>(count))}; });
    restore_greedily();
    const Distances last = distances_of(best_);
    if (last.l2 >= first_.l2 && last.changed >= first_.changed) return std::nullopt;
    std::vector<Tensor> inputs = oracle_.inputs_at(best_);
    Oracle::Verdict verdict = oracle_.examine(domain_, inputs, transform_);
    std::vector<Tensor> details = details_of(domain_, oracle_, inputs, transform_, rules);
    details.push_back(word_tensor("parent", finding_.id));
    const std::uint64_t id = finding_id(finding_.row, inputs);
    return Finding{id,
                   finding_.row,
                   kMinimized,
                   std::move(inputs),
                   std::move(verdict.replay.outputs),
                   verdict.replay.judgement.margin,
                   finding_.seconds,
                   finding_.rank,
                   "minimize",
                   finding_.declarations,
                   finding_.target,
                   std::move(details)};
  }

 private:
  [[nodiscard]] Distances distances_of(std::span<const double> point) const {
    return distances_between(domain_.palette().shades(point), reference_);
  }

  /// The inputs that have moved, those that add most to the margin first.
  [[nodiscard]] std::vector<size_t> by_importance() const {
    const Point slopes =
        Probe(engine_).gradients(std::array{&case_}, std::array{Point(best_.begin(), best_.end())})[0];
    std::vector<size_t> order;
    for (size_t i = 0; i < best_.size(); ++i) {
      if (std::abs(best_[i] - anchor_[i]) > Distances::kRounding * domain_.palette().span(i))
        order.push_back(i);
    }
    std::ranges::stable_sort(order, std::greater(), [&](size_t i) {
      return std::pair(slopes[i] * (best_[i] - anchor_[i]), std::abs(best_[i] - anchor_[i]));
    });
    return order;
  }

  /// Makes `point` the best if it is a finding, with some margin, that is by no distance worse than the
  /// first.
  bool accept(std::vector<double> point) {
    if (domain_.on_grid()) point = domain_.point_of(domain_.nearest_levels(point));
    const std::vector<Tensor> inputs = oracle_.inputs_at(point);
    point = flatten(inputs);
    const Distances distances = distances_of(point);
    if (distances.linf > first_.linf || distances.l2 > first_.l2 || distances.changed > first_.changed)
      return false;
    const Oracle::Verdict verdict = oracle_.examine(domain_, inputs, transform_);
    if (!verdict.fault.empty() ||
        verdict.replay.judgement.margin < std::min<double>(kThinMargin, finding_.margin) ||
        (finding_.target != kNoTarget && std::ranges::count(verdict.targets, finding_.target) == 0))
      return false;
    best_ = std::move(point);
    return true;
  }

  /// Looks for the smallest size, up to `most`, whose region holds a finding, and returns it.
  template <typename RegionOf>
  double narrow(double most, const RegionOf& region_of) {
    double least = 0;
    for (int round = 0; round < kRounds; ++round) {
      const double step = (most - least) / kLanes;
      std::vector<Region> regions;
      regions.reserve(kLanes);
      for (int lane = 0; lane < kLanes; ++lane) regions.push_back(region_of(least + lane * step));
      const std::vector<std::vector<double>> points = best_points_in(regions);
      int lane = 0;
      while (lane < kLanes && (points[lane].empty() || !accept(points[lane]))) ++lane;
      most = least + lane * step;
      least = std::max(least, most - step);
    }
    return most;
  }

  /// For each region, the best point so far moved into it, after a climb if there are gradients. Empty where
  /// the climb shows that it is no finding.
  std::vector<std::vector<double>> best_points_in(std::span<const Region> regions) {
    std::vector<std::vector<double>> points(kLanes, anchor_);
    lanes_.trim_tables(0);
    for (int lane = 0; lane < kLanes; ++lane) {
      Box box{{anchor_.begin(), anchor_.end()}, {anchor_.begin(), anchor_.end()}};
      std::vector<float> start(anchor_.size(), 0);
      for (const size_t i : regions[lane].free) {
        const double reach = regions[lane].radius * domain_.palette().span(i);
        points[lane][i] = std::clamp(best_[i], anchor_[i] - reach, anchor_[i] + reach);
        box.lower[i] = std::max(box_->lower[i], static_cast<float>(anchor_[i] - reach));
        box.upper[i] = std::min(box_->upper[i], static_cast<float>(anchor_[i] + reach));
        start[i] = position_of(points[lane][i], box.lower[i], box.upper[i]);
      }
      lanes_.all[lane] = {.box = lanes_.boxes.add(std::move(box)),
                          .margin_function = margin_function_,
                          .start = {.seed = lanes_.seeds.add(std::move(start))},
                          .schedule = {.size = kFirstStep, .decay_steps = kSteps},
                          .rule = {.persistence = 0.8F},
                          .spreads = spreads_ ? lanes_.spreads.number_of(spreads_) : kNoEntry,
                          .annealing = {kJumpsOnly}};
    }
    if (stepper_) climb(regions, points);
    return points;
  }

  void climb(std::span<const Region> regions, std::span<std::vector<double>> points) {
    lanes_.fresh.resize(kLanes);
    std::iota(lanes_.fresh.begin(), lanes_.fresh.end(), 0);
    stepper_->launch(lanes_, {kSteps}, no_coverage_);
    const std::vector<float> margins = stepper_->finish().best_margins;
    std::vector<PointRequest> requests;
    requests.reserve(kLanes);
    for (const int lane : lanes_.fresh) requests.push_back({lane, /*best=*/true});
    const std::vector<std::vector<float>> positions = stepper_->read(requests);
    for (int lane = 0; lane < kLanes; ++lane) {
      const Box& box = lanes_.boxes[lanes_.all[lane].box];
      for (const size_t i : regions[lane].free)
        points[lane][i] = point_at(positions[lane][i], box.lower[i], box.upper[i]);
      if (margins[lane] < 0) points[lane].clear();
    }
  }

  /// Puts inputs back, the least important first, in runs that double while that works and halve when not.
  void restore_greedily() {
    std::vector<size_t> order = by_importance();
    size_t run = 1;
    for (int tries = 0; tries < kLastTries && !order.empty(); ++tries) {
      run = std::min(run, order.size());
      std::vector<double> point = best_;
      for (const size_t i : std::span(order).last(run)) point[i] = anchor_[i];
      const bool accepted = accept(std::move(point));
      if (accepted || run == 1) order.resize(order.size() - run);
      run = accepted ? 2 * run : (run + 1) / 2;
    }
  }

  const Finding& finding_;
  const Domain& domain_;
  const Oracle& oracle_;
  Engine& engine_;
  const Case case_;
  Transform transform_;
  std::shared_ptr<const Box> box_;
  std::vector<double> anchor_;     // the point of the box that is nearest to the original
  std::vector<double> reference_;  // the original's shades
  std::vector<double> best_;
  Distances first_;
  Lanes lanes_;
  int margin_function_;
  Floats spreads_;
  Coverage no_coverage_;
  std::unique_ptr<Stepper> stepper_;
};

}  // namespace

std::optional<Finding> minimize(const Finding& finding, const Domain& domain, const Oracle& oracle,
                                Engine& engine, const Options& rules) {
  return Minimizer(finding, domain, oracle, engine).run(rules);
}

}  // namespace harrow
