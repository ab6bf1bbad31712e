#include "campaign/digest.h"

#include <algorithm>
#include <utility>

namespace harrow {

Progress& Progress::operator+=(const Progress& other) {
  counters.evaluations += other.counters.evaluations;
  counters.seeds_imported += other.counters.seeds_imported;
  seeds += other.seeds;
  backlog.first_passes += other.backlog.first_passes;
  backlog.evaluations += other.backlog.evaluations;
  unannounced += other.unannounced;
  stored_bytes += other.stored_bytes;

  pulse += other.pulse;
  funded += other.funded;
  stopping += other.stopping;
  failed += other.failed;
  return *this;
}

Digest& Digest::operator+=(const Digest& other) {
  progress += other.progress;
  score += other.score;
  open += other.open;
  outlook += other.outlook;
  extremes += other.extremes;
  for (const auto& [group, count] : other.cells) cells[group] = std::max(cells[group], count);

  news.insert(news.end(), other.news.begin(), other.news.end());
  std::ranges::sort(news, {}, [](const News& one) { return std::pair(one.turn, one.rank); });
  news.resize(std::min(news.size(), kMostNews));

  mail.insert(mail.end(), other.mail.begin(), other.mail.end());
  std::ranges::stable_sort(mail, std::greater(), [](const Mail& one) { return one.letter.urgency; });
  size_t kept = 0;
  for (size_t bytes = 0; kept < mail.size(); ++kept) {
    bytes += mail[kept].letter.text.size() + sizeof(Mail);
    if (bytes > kMailBytes && kept > 0) break;
  }
  mail.resize(kept);
  return *this;
}

}  // namespace harrow
