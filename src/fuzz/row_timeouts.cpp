#include "fuzz/row_timeouts.h"

#include <utility>

namespace harrow {

void RowTimeouts::set(std::span<const Instance> instances, std::span<const double> spent) {
  for (Row& row : rows_)
    row.account.set_timeout(instances[row.index()].timeout - (spent.empty() ? 0 : spent[row.index()]));
  charged_.assign(rows_.size(), kNeverOpened);
}

void RowTimeouts::charge(double seconds) {
  std::vector<std::pair<Row*, double>> loaded;
  std::vector<std::pair<Row*, double>> searched;
  for (Row& row : rows_) {
    const std::int64_t evaluations = row.account.tally.evaluations;
    std::int64_t& charged = charged_[row.index()];
    if (charged == kNeverOpened) {
      if (!row.is_open() && row.account.tally.engine.empty()) continue;
      loaded.emplace_back(&row, 1);
    } else if (evaluations > charged) {
      searched.emplace_back(&row, static_cast<double>(evaluations - charged));
    }
    charged = evaluations;
  }
  owed_ += seconds;
  const auto& parts = loaded.empty() ? searched : loaded;
  double whole = 0;
  for (const auto& [row, part] : parts) whole += part;
  for (const auto& [row, part] : parts) {
    const double own = owed_ * part / whole;
    loaded.empty() ? row->account.note_seconds(own) : row->account.note_loading(own);
  }
  if (!parts.empty()) owed_ = 0;
}

}  // namespace harrow
