#include "campaign/ledger.h"

namespace harrow {

void Ledger::enter(const Entry& entry) {
  const auto row = static_cast<size_t>(entry.row);
  if (entry.id != Entry::kClosed) {
    if (!ids_.insert(entry.id).second) return;
    if (++findings_[row] == 1) ++broken_count_;
    if (findings_[row] < quota_ || keep_going_) return;
  }
  if (open_[row]) --open_count_;
  open_[row] = false;
}

}  // namespace harrow
