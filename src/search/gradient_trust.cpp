#include "search/gradient_trust.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace harrow {
namespace {

/// Of the work, for points; and of the evaluations, while some first pass lacks them.
constexpr double kLeastPointShare = 1.0 / 64;
constexpr double kMostPointShare = 0.875;
constexpr double kLeastFirstPassShare = 0.25;

bool has_climbed(const Row& row) {
  const Effort& effort = row.priority.effort;
  if (!row.account.is_home) return effort.climbs > 0;
  return std::min(effort.climbs, effort.visits) >= row.account.first_pass.boxes;
}

}  // namespace

float closed_share(double best, float margin) {
  if (margin >= 0) return 1;
  return std::isfinite(best) && margin > best ? static_cast<float>(1 - margin / best) : 0;
}

void GradientTrust::note_episode(const Row& row, bool has_gradients, float margin, float hidden_gain) {
  const double best = row.account.tally.best_margin;
  const float gain = best < 0 ? closed_share(best, margin) : 0;
  gains_.at(has_gradients ? 1 : 0) += gain;
  if (has_gradients || is_tried()) return;
  // Without a margin at the centre, the gradients are taken to have closed half of the gap.
  const double gap = row.priority.first_gap();
  const double left = gap > 0 ? std::clamp(-best / gap, 0.0, 1.0) : 0.5;
  const auto [flat, is_first] = flat_margins_.try_emplace(row.index(), margin);
  PointTrial point{1, gain * left, is_first ? 1 - left : 0};
  if (gap > 0 && flat->second && *flat->second != margin) {  // it is no plateau, so the steps may have gained
    point.gain_of_gradients += hidden_gain / gap;
    flat->second.reset();
  }
  trial_ += point;
  untold_ += point;
}

void GradientTrust::note_work(double work) {
  work_ += work;
  const double kept = std::pow(1 - work / work_, 2);  // so the last half of the work counts most
  for (double& gain : gains_) gain *= kept;
}

void GradientTrust::note_steps(double work, double evaluations, std::span<Row* const> rows) {
  note_work(work);
  const auto odds = [](double share) {
    return std::min(share, kMostPointShare) / (1 - std::min(share, kMostPointShare));
  };
  // Gradient episodes may gain nothing for long and still break a row, so they are always credited with one.
  earned_work_ = std::min(earned_work_, 0.0) +
                 work * odds(std::max(gains_[0] / (gains_[0] + gains_[1] + 1), kLeastPointShare));
  const auto lacking =
      static_cast<double>(std::ranges::count_if(rows, [&](const Row* row) { return lacks_points(*row); }));
  const double share =
      lacking == 0 ? 0 : std::max(lacking / static_cast<double>(rows.size()), kLeastFirstPassShare);
  owed_points_ = std::min(owed_points_, 0.0) + evaluations * odds(share);
}

void GradientTrust::note_points(double work, double evaluations) {
  note_work(work);
  earned_work_ = std::max(earned_work_ - work, -work);
  owed_points_ = std::max(owed_points_ - evaluations, -evaluations);
}

bool GradientTrust::wants_points(std::span<Row* const> rows) const {
  const bool takes_any = !is_tried() || earned_work_ > 0;
  return (takes_any || owed_points_ > 0) && std::ranges::any_of(rows, [&](const Row* row) {
           return row->wants_lanes() && !(is_patient_ && row->priority.is_closing_in()) &&
                  (takes_any ? has_climbed(*row) : lacks_points(*row));
         });
}

std::vector<Row*> GradientTrust::rows_for_points(std::span<Row* const> rows, size_t count) const {
  constexpr size_t kTrialRows = 4;
  std::vector<Row*> chosen;
  std::ranges::copy_if(rows, std::back_inserter(chosen),
                       [](const Row* row) { return row->wants_lanes() && has_climbed(*row); });
  if (!is_tried()) count = kTrialRows;
  const auto lacks = [&](const Row* row) { return lacks_points(*row); };
  if (is_tried() && std::ranges::any_of(chosen, lacks)) std::erase_if(chosen, std::not_fn(lacks));
  std::ranges::stable_sort(chosen, {}, [&](const Row* row) {
    const auto points = static_cast<double>(row->priority.effort.points);
    return is_tried() ? (points + 1) / std::min(row->priority.weight(), 1.0F) : -points;
  });
  chosen.resize(std::min(chosen.size(), count));
  return chosen;
}

std::int64_t GradientTrust::points_for(const Row& row) const {
  if (row.account.first_pass.free_inputs > 0 && (misleads() || !row.priority.has_slope()))
    return row.account.first_pass.points;
  return row.domain()->moves_box() ? FirstPass::kLeastPoints : 0;
}

bool GradientTrust::lacks_points(const Row& row) const {
  return row.account.owes_first_pass() && has_climbed(row) && row.priority.effort.points < points_for(row);
}

double GradientTrust::progress_of(const Row& row) const {
  if (!is_tried() || !row.account.is_home || !has_climbed(row)) return 0;
  return lacks_points(row)
             ? static_cast<double>(row.priority.effort.points) / static_cast<double>(points_for(row))
             : 1;
}

}  // namespace harrow
