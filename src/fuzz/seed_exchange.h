#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "fuzz/outbox.h"
#include "records/worker.h"
#include "search/row.h"

namespace harrow {

/// A rank's side of the exchange of seeds: what goes with a row to another rank, and who gets what arrives.
class SeedExchange {
 public:
  explicit SeedExchange(std::span<Row> rows) : rows_(rows), other_searchers_(rows.size(), 0) {}

  [[nodiscard]] Outbox& outbox() { return outbox_; }
  [[nodiscard]] std::int64_t imported() const { return imported_; }

  /// Sends the best seeds after each row that another rank takes up, and suspends the rows that leave.
  /// Returns the rows that are new to this rank.
  std::vector<Row*> reassign(const Share& share);

  /// A seed goes to its own row if this rank searches that. It also enters other boxes among `neighbours`,
  /// the rank's rows on the same model: several if it is a hit, else one if nobody has taken it.
  void deliver(const RowSeed& arrival, std::span<Row* const> neighbours, Random& random);

 private:
  std::span<Row> rows_;
  std::vector<int> other_searchers_;
  Outbox outbox_;
  std::int64_t imported_ = 0;
};

}  // namespace harrow
