#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "campaign/worker.h"
#include "fuzz/outbox.h"
#include "fuzz/spec_search.h"

namespace harrow {

/// A rank's side of the trade in seeds: what goes with a row to another rank, and who gets what arrives.
class SeedTrade {
 public:
  /// `specs` is by row.
  explicit SeedTrade(std::span<SpecSearch> specs) : specs_(specs), other_searchers_(specs.size(), 0) {}

  [[nodiscard]] Outbox& outbox() { return outbox_; }
  [[nodiscard]] std::int64_t imported() const { return imported_; }

  /// Sends the best seeds after each row that another rank takes up, and ends the rows that leave. Returns
  /// the rows that are new to this rank.
  std::vector<SpecSearch*> reassign(const Share& share);

  /// A seed goes to its own row if this rank searches that. It also enters other boxes among `neighbours`,
  /// the rank's specs on the same model: several if it is a hit, else one if nobody has taken it.
  void deliver(const TravellingSeed& arrival, std::span<SpecSearch* const> neighbours, Random& random);

 private:
  std::span<SpecSearch> specs_;
  std::vector<int> other_searchers_;
  Outbox outbox_;
  std::int64_t imported_ = 0;
};

}  // namespace harrow
