#include "campaign/settling_forecast.h"

#include <algorithm>

namespace harrow {

SettlingForecast::SettlingForecast(size_t rows, const std::vector<double>& radii, const Attempt& attempt)
    : settling_(rows, radii),
      rows_(static_cast<double>(rows)),
      earlier_evaluations_(attempt.earlier_evaluations) {
  for (const Entry& entry : attempt.earlier_findings) enter(entry);
}

void SettlingForecast::enter(const Entry& entry) {
  if (entry.id == Entry::kClosed) return;
  settling_.note_finding(entry.row, entry.epsilon, entry.work);
  has_news_ = true;
}

double SettlingForecast::seconds_left(const Epoch& epoch, double seconds) {
  /// Findings that are on their way must not unsettle the run again.
  constexpr double kSpare = 1.05;
  double work = 1 + static_cast<double>(earlier_evaluations_);
  double unsearched = 0;
  double lacking = 0;
  for (const Progress& rank : epoch.ranks) {
    work += static_cast<double>(rank.counters.evaluations);
    unsearched += rank.backlog.first_passes;
    lacking += static_cast<double>(rank.backlog.evaluations);
  }
  // First passes break rows to their end, so the work must then double.
  if (unsearched > 0) return 2 * seconds * rows_ / std::max(rows_ - unsearched, 1.0) - seconds + 1;
  const auto wanted = [&] {
    // See Settling::kLeastEvaluations. A run that has broken at most 1% of its rows is settled even then.
    const bool is_early = lacking > 0 && work_to_settle_ > 0;
    return std::max(kSpare * static_cast<double>(work_to_settle_), is_early ? work + lacking : 0);
  };
  if (has_news_ && (seconds >= next_look_ || work >= wanted())) {
    work_to_settle_ = settling_.work_to_settle();
    has_news_ = false;
    next_look_ = seconds + 1;
  }
  const bool awaits_news =
      std::ranges::any_of(epoch.ranks, [](const Progress& rank) { return rank.unpublished > 0; });
  return std::max(seconds * (wanted() / work - 1), awaits_news ? 1.0 : 0.0);
}

}  // namespace harrow
