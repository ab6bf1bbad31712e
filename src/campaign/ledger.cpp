#include "campaign/ledger.h"

#include <algorithm>
#include <utility>

#include "records/settling.h"

namespace harrow {

Score& Score::operator+=(const Score& other) {
  findings += other.findings;
  broken_at.resize(std::max(broken_at.size(), other.broken_at.size()));
  for (size_t radius = 0; radius < other.broken_at.size(); ++radius)
    broken_at[radius] += other.broken_at[radius];
  latest_work = std::max(latest_work, other.latest_work);
  return *this;
}

Ledger::Ledger(const Plan& plan, std::span<const Entry> earlier) : plan_(plan) {
  for (Score* score : {&score_, &earlier_score_})
    score->broken_at.resize(std::max<size_t>(plan.region.radii.size(), 1));
  for (const Entry& entry : earlier) note(entry, &earlier_score_);
}

void Ledger::add(const Holding& holding) {
  Page& page = pages_[holding.row];
  page.is_home = page.is_home || holding.is_home;
  page.is_shared = page.is_shared || holding.part < 1;
  if (page.has_ended) return;
  open_ += holding.part;
  parts_[holding.row] += holding.part;
}

Holding Ledger::holding_of(int row) const {
  return {row, parts_.contains(row) ? parts_.at(row) : 0, pages_.at(row).is_home};
}

Holding Ledger::split_off(int row, double share) {
  Page& page = pages_.at(row);
  page.is_shared = true;  // also if all goes, since a finding may still be on its way to the disk
  const Holding gone{row, share * parts_.at(row), share == 1 && std::exchange(page.is_home, false)};
  if (share == 1) {
    drop(row);
  } else {
    parts_[row] -= gone.part;
    open_ -= gone.part;
  }
  return gone;
}

void Ledger::note_spent(int row) {
  if (is_shared(row)) pages_.at(row).spent_part += holding_of(row).part;
  drop(row);
}

void Ledger::drop(int row) {
  if (const auto part = parts_.extract(row)) open_ -= part.mapped();
}

Ledger::Effect Ledger::enter(const Entry& entry, bool is_known_to_all) {
  Page& page = pages_[static_cast<int>(entry.row)];
  if (!is_known_to_all && entry.id != Entry::kClosed && !ids_.contains(entry.id))
    page.own_entries.push_back(entry);
  return note(entry, page.is_home ? &score_ : nullptr);
}

Ledger::Effect Ledger::note(const Entry& entry, Score* score) {
  const auto row = static_cast<int>(entry.row);
  Page& page = pages_[row];
  if (entry.id != Entry::kClosed) {
    if (!ids_.insert(entry.id).second) return Effect::kNone;
    const size_t least = radius_holding(plan_.region.radii, entry.epsilon);
    if (score != nullptr) {
      ++score->findings;
      score->latest_work = std::max(score->latest_work, entry.work);
      for (size_t radius = least; radius < std::min(page.radius, score->broken_at.size()); ++radius)
        ++score->broken_at[radius];
    }
    const bool narrows = least > 0 && least < page.radius;
    page.radius = std::min(page.radius, least);
    if (narrows && page.spent_part > 0) {
      add({row, std::exchange(page.spent_part, 0), page.is_home});
      return Effect::kRevives;
    }
    if (++page.findings < plan_.stop.quota || !plan_.ends_rows_at_quota()) return Effect::kNone;
  }
  drop(row);
  page.own_entries = {};
  return std::exchange(page.has_ended, true) ? Effect::kNone : Effect::kEnds;
}

std::vector<Entry> Ledger::own_entries(int row) const {
  return pages_.at(row).own_entries;
}

bool Ledger::is_open(int row) const {
  return !pages_.contains(row) || !pages_.at(row).has_ended;
}

bool Ledger::is_shared(int row) const {
  return pages_.contains(row) && pages_.at(row).is_shared;
}

double Ledger::open() const {
  return parts_.empty() ? 0 : std::max(open_, parts_.begin()->second);  // whatever rounding has left
}

}  // namespace harrow
