#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "records/catalog.h"

namespace harrow {

/// How much work it took to break each row of a run, at each of its radii. A search has *settled* once the
/// last doubling of its work has broken at most 1% of the rows.
class Settling {
 public:
  /// Until the survivors have had so many evaluations on average, every finding counts as recent: within
  /// first passes, a pause in the findings says nothing of what restarts would find.
  static constexpr std::int64_t kLeastEvaluations = 64;

  /// The `radii` rise. A run that has none gets one that holds every finding.
  Settling(size_t rows, std::vector<double> radii);

  /// A row's findings must come in their order.
  void note_finding(std::int64_t row, double epsilon, std::int64_t work);

  /// The same for so many `rows` that nothing else tells of, at the radius with this number.
  void note_broken(size_t radius, std::int64_t rows, std::int64_t work);

  /// The rows that took more than `work` to break: at the largest radius, and at the one that has most such.
  [[nodiscard]] std::int64_t broken_after(std::int64_t work) const;
  [[nodiscard]] std::int64_t most_broken_after(std::int64_t work) const;

  /// After this much, the search has settled, unless it breaks more.
  [[nodiscard]] std::int64_t work_to_settle() const;

 private:
  std::vector<double> radii_;
  /// By row, the number of the least radius at which it is broken.
  std::vector<size_t> least_radii_;
  /// By radius, one for each row that is broken there.
  std::vector<std::vector<std::int64_t>> works_;
};

/// The number of the least of the rising `radii` that holds a finding at `epsilon`; 0 if there are none.
size_t radius_holding(std::span<const double> radii, double epsilon);

/// See Finding::work. For a store without that, it goes by the finding's time and by the run's totals.
std::int64_t work_of(const FindingEntry& finding, std::int64_t evaluations, double seconds);

}  // namespace harrow
