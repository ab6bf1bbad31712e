#include "search/gradient_trust.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace harrow {
namespace {

/// Of the work, for points.
constexpr double kLeastPointShare = 1.0 / 64;
constexpr double kMostPointShare = 0.875;

bool has_climbed(const Row& row) {
  const Effort& effort = row.priority().effort;
  return std::min(effort.climbs, effort.visits) >= row.first_pass().boxes;
}

}  // namespace

float closed_share(double best, float margin) {
  if (margin >= 0) return 1;
  return std::isfinite(best) && margin > best ? static_cast<float>(1 - margin / best) : 0;
}

void GradientTrust::note_episode(const Row& row, bool has_gradients, float margin) {
  const double best = row.tally().best_margin;
  const float gain = best < 0 ? closed_share(best, margin) : 0;
  gains_.at(has_gradients ? 1 : 0) += gain;
  if (has_gradients || is_tried()) return;
  // Without a margin at the centre, the gradients are taken to have closed half of the gap.
  const double gap = row.priority().first_gap();
  const double left = gap > 0 ? std::clamp(-best / gap, 0.0, 1.0) : 0.5;
  if (row.priority().effort.points == 0) trial_gains_[1] += 1 - left;
  trial_gains_[0] += gain * left;
  ++trial_points_;
}

void GradientTrust::note_work(bool has_gradients, double work, std::span<Row* const> rows) {
  work_ += work;
  const double kept = std::pow(1 - work / work_, 2);  // so the last half of the work counts most
  for (double& gain : gains_) gain *= kept;
  if (!has_gradients) {
    credit_ = std::max(credit_ - work, -work);
    return;
  }
  // Gradient episodes may gain nothing for long and still break a row, so they are always credited with one.
  const double earned = gains_[0] / (gains_[0] + gains_[1] + 1);
  const auto lacking = static_cast<double>(std::ranges::count_if(rows, [&](const Row* row) { return lacks_points(*row); }));
  const double share = std::clamp(std::max(earned, lacking / static_cast<double>(rows.size())), kLeastPointShare, kMostPointShare);
  credit_ = std::min(credit_, 0.0) + work * share / (1 - share);
}

bool GradientTrust::wants_points(std::span<Row* const> rows) const {
  return (!is_tried() || credit_ > 0) &&
         std::ranges::any_of(rows, [](const Row* row) { return row->wants_lanes() && has_climbed(*row); });
}

std::vector<Row*> GradientTrust::rows_for_points(std::span<Row* const> rows, size_t count) const {
  constexpr size_t kTrialRows = 4;
  std::vector<Row*> chosen;
  std::ranges::copy_if(rows, std::back_inserter(chosen), [](const Row* row) { return row->wants_lanes() && has_climbed(*row); });
  if (!is_tried()) count = kTrialRows;
  const auto lacks = [&](const Row* row) { return lacks_points(*row); };
  if (is_tried() && std::ranges::any_of(chosen, lacks)) std::erase_if(chosen, std::not_fn(lacks));
  std::ranges::stable_sort(chosen, {}, [&](const Row* row) {
    const auto points = static_cast<double>(row->priority().effort.points);
    return is_tried() ? (points + 1) / std::min(row->priority().weight(), 1.0F) : -points;
  });
  chosen.resize(std::min(chosen.size(), count));
  return chosen;
}

std::int64_t GradientTrust::points_for(const Row& row) const {
  if (misleads() || !row.priority().has_slope()) return row.first_pass().points;
  return row.domain()->moves_box() ? FirstPass::kLeastPoints : 0;
}

bool GradientTrust::lacks_points(const Row& row) const {
  return !row.is_searched() && has_climbed(row) && row.priority().effort.points < points_for(row);
}

double GradientTrust::progress_of(const Row& row) const {
  if (!is_tried() || !has_climbed(row)) return 0;
  return lacks_points(row) ? static_cast<double>(row.priority().effort.points) / static_cast<double>(points_for(row))
                           : 1;
}

}  // namespace harrow
