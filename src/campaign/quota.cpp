#include "campaign/quota.h"

#include "records/contents.h"

namespace harrow {

Quota::Quota(std::int64_t places, std::span<const Entry> stored) : places_(places) {
  for (const Entry& entry : stored) take_place(entry);
}

bool Quota::take_place(const Entry& entry) {
  if (placed_.contains(entry.id)) return true;
  std::int64_t& taken = taken_[{entry.row, entry.target}];
  if (taken >= places_) return false;
  ++taken;
  placed_.insert(entry.id);
  return true;
}

void Quota::claim(std::vector<Finding>& findings, const Ledger& ledger, std::vector<Entry>& news) {
  std::vector<Finding> ready;
  for (Finding& finding : findings) {
    bool waits = false;
    if (finding.kind == kViolation && !ledger.is_shared(static_cast<int>(finding.row - 1))) {
      take_place({finding.row - 1, finding.id, finding.target});
    } else if (finding.kind == kViolation) {
      waits = !taken_.try_emplace({finding.row - 1, finding.target}, 0).second;
      news.push_back({finding.row - 1, finding.id, finding.target, finding.epsilon,
                      waits ? Entry::Stage::kClaimed : Entry::Stage::kClaimedFirst});
    }
    Finding& place = waits ? held_[finding.id] : ready.emplace_back();
    place = std::move(finding);
  }
  findings = std::move(ready);
}

std::vector<Finding> Quota::grant(std::span<const Entry> entries) {
  for (const Entry& entry : entries) {
    if (entry.stage == Entry::Stage::kPublished && entry.id != Entry::kClosed) take_place(entry);
  }
  std::vector<Finding> granted;
  for (const Entry::Stage stage : {Entry::Stage::kClaimedFirst, Entry::Stage::kClaimed}) {
    for (const Entry& entry : entries) {
      if (entry.stage != stage) continue;
      const bool has_place = take_place(entry);
      if (auto own = held_.extract(entry.id); own && has_place) granted.push_back(std::move(own.mapped()));
    }
  }
  return granted;
}

std::vector<Finding> Quota::release() {
  std::vector<Finding> all;
  all.reserve(held_.size());
  for (auto& [id, finding] : held_) all.push_back(std::move(finding));
  held_.clear();
  return all;
}

}  // namespace harrow
