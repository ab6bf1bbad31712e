#include "records/settling.h"

#include <algorithm>
#include <functional>

namespace harrow {
namespace {

std::int64_t count_above(const std::vector<std::int64_t>& works, std::int64_t least) {
  return std::ranges::count_if(works, [&](std::int64_t work) { return work > least; });
}

}  // namespace

size_t radius_holding(std::span<const double> radii, double epsilon) {
  return radii.empty() ? 0 : std::lower_bound(radii.begin(), radii.end() - 1, epsilon) - radii.begin();
}

Settling::Settling(size_t rows, std::vector<double> radii)
    : radii_(std::move(radii)), least_radii_(rows, SIZE_MAX), works_(std::max<size_t>(radii_.size(), 1)) {}

void Settling::note_finding(std::int64_t row, double epsilon, std::int64_t work) {
  const size_t first = radius_holding(radii_, epsilon);
  size_t& least = least_radii_.at(row);
  for (size_t radius = first; radius < std::min(least, works_.size()); ++radius) note_broken(radius, 1, work);
  least = std::min(least, first);
}

void Settling::note_broken(size_t radius, std::int64_t rows, std::int64_t work) {
  works_.at(radius).insert(works_[radius].end(), rows, work);
}

std::int64_t Settling::broken_after(std::int64_t work) const {
  return count_above(works_.back(), work);
}

std::int64_t Settling::most_broken_after(std::int64_t work) const {
  std::int64_t most = 0;
  for (const std::vector<std::int64_t>& works : works_) most = std::max(most, count_above(works, work));
  return most;
}

std::int64_t Settling::work_to_settle() const {
  constexpr std::ptrdiff_t kRowsPerLateOne = 100;
  std::int64_t most = 0;
  for (std::vector<std::int64_t> works : works_) {
    const std::ptrdiff_t late = std::ssize(least_radii_) / kRowsPerLateOne;
    if (std::ssize(works) <= late) continue;
    const auto last_early = works.begin() + late;
    std::ranges::nth_element(works, last_early, std::greater());
    most = std::max(most, 2 * *last_early);
  }
  return most;
}

std::int64_t work_of(const FindingEntry& finding, std::int64_t evaluations, double seconds) {
  if (finding.work >= 0 || seconds <= 0) return std::max<std::int64_t>(finding.work, 0);
  return static_cast<std::int64_t>(static_cast<double>(evaluations) * finding.seconds / seconds);
}

}  // namespace harrow
