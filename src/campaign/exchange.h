#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "campaign/digest.h"
#include "cluster/tree_reduction.h"

namespace harrow {

/// One rank's side of an epoch: a Digest, which is reduced over all ranks, and at most one parcel of rows
/// from or to another rank. What an epoch exchanges is applied at its end, and the search goes on meanwhile.
/// It reads no clock.
class Exchange {
 public:
  /// Runs a step of the worker's that may fail. The rank must go on with the epoch all the same.
  using Guard = std::function<void(const std::function<void()>&)>;

  /// The arguments must outlive it. Unless it `moves_rows`, each rank keeps those that it has.
  Exchange(
      Post& post, Worker& worker, const Workload& workload, Ledger& ledger, bool moves_rows = true,
      Guard guard = [](const std::function<void()>& step) { step(); });

  /// Takes an entry of this rank's. It enters the ledger at once, or with the others' if its row is shared.
  void announce(const Entry& entry);
  /// Those that have yet to travel.
  [[nodiscard]] const std::deque<Entry>& queue() const { return queue_; }

  /// Collective.
  void start(const Progress& progress);
  /// Passes on what has arrived, and says whether all has. Any thread may call it, between the other two.
  bool advance();
  /// Gives the ledger and the worker what is for them. Returns the entries that they have got.
  std::vector<Entry> apply();

  /// Of all ranks, as of the last apply().
  [[nodiscard]] const Digest& digest() const { return digest_; }
  [[nodiscard]] std::int64_t epochs() const { return epochs_; }
  [[nodiscard]] std::int64_t received_bytes() const { return received_bytes_; }

 private:
  void enter(const Entry& entry, bool is_known_to_all);
  [[nodiscard]] std::vector<RowSummary> summaries() const;
  void describe_rows(Digest& own);
  /// Returns the sum of the parts that have left.
  double hand_over(const Handover& handover);
  void take_over(const std::string& parcel, std::vector<Entry>& entries);

  Post& post_;
  Worker& worker_;
  const Workload& workload_;
  Ledger& ledger_;
  bool moves_rows_;
  Guard guard_;

  std::deque<Entry> queue_;
  std::optional<TreeReduction> reduction_;
  Digest digest_;
  Outlook own_outlook_;
  /// That of the next or the present epoch, if this rank is in one.
  std::optional<Handover> handover_;
  std::optional<std::string> parcel_;
  /// It takes no rows before this epoch, after a parcel that was too long for one.
  std::int64_t rests_until_ = 0;
  std::int64_t epochs_ = 0, received_bytes_ = 0;
};

}  // namespace harrow
