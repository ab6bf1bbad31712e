#include "campaign/settling_forecast.h"

#include <algorithm>

namespace harrow {

SettlingForecast::SettlingForecast(size_t rows, const std::vector<double>& radii, const Attempt& attempt)
    : settling_(rows, radii),
      rows_(static_cast<double>(rows)),
      earlier_evaluations_(attempt.earlier_evaluations) {
  for (const Entry& entry : attempt.earlier_findings)
    settling_.note_finding(entry.row, entry.epsilon, entry.work);
}

void SettlingForecast::enter(const Score& score) {
  entered_.broken_at.resize(score.broken_at.size());
  for (size_t radius = 0; radius < score.broken_at.size(); ++radius)
    settling_.note_broken(radius, score.broken_at[radius] - entered_.broken_at[radius], score.latest_work);
  has_news_ = has_news_ || score.broken_at != entered_.broken_at;
  entered_ = score;
}

double SettlingForecast::seconds_left(const Digest& digest, double seconds) {
  /// Findings that are on their way must not unsettle the run again.
  constexpr double kSpare = 1.05;
  enter(digest.score);
  const Progress& all = digest.progress;
  const auto work = static_cast<double>(1 + earlier_evaluations_ + all.counters.evaluations);
  const double unsearched = all.backlog.first_passes;
  const auto lacking = static_cast<double>(all.backlog.evaluations);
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

  return std::max(seconds * (wanted() / work - 1), all.unannounced > 0 ? 1.0 : 0.0);
}

}  // namespace harrow
