#include "records/settling.h"

#include <algorithm>
#include <functional>

namespace harrow {
namespace {

std::int64_t count_above(const std::vector<std::int64_t>& works, std::int64_t least) {
  return std::ranges::count_if(works, [&](std::int64_t work) { return work > least; });
}

}  // namespace

Settling::Settling(size_t rows, std::vector<double> radii) : radii_(std::move(radii)) {
  if (radii_.empty()) radii_.push_back(kInfinity);
  works_.assign(radii_.size(), std::vector<std::int64_t>(rows, -1));
}

void Settling::note_finding(std::int64_t row, double epsilon, std::int64_t work) {
  for (size_t radius = 0; radius < radii_.size(); ++radius) {
    std::int64_t& first = works_[radius].at(row);
    if (first < 0 && (epsilon <= radii_[radius] || radius + 1 == radii_.size())) first = work;
  }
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
    if (works.empty()) continue;
    const auto last_early = works.begin() + std::ssize(works) / kRowsPerLateOne;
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
