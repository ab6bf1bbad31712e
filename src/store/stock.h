#pragma once

#include "store/crew.h"
#include "store/holdings.h"
#include "store/merge.h"
#include "store/run_folder.h"
#include "store/segment_writer.h"

namespace harrow {

/// A run's files, dealt out among a crew whose rank 0 holds the folder's lock. Each rank has the segments
/// that it wrote, and a part of store.h5. Making one is collective, and so is each method that is not const.
class Stock {
 public:
  /// Each rank reads and checks its own files, and tells rank 0 what is in them. A finding that turns out to
  /// be damaged is named on stderr, and has the kind kDamaged here. Throws InputError.
  Stock(RunFolder folder, Crew& crew);

  /// Only on rank 0: the run, without Catalog::load; the size of its files; and whether some are segments.
  [[nodiscard]] const Catalog& catalog() const { return catalog_; }
  [[nodiscard]] std::int64_t bytes() const;
  [[nodiscard]] bool has_segments() const { return deal_.has_segments; }
  [[nodiscard]] bool has_new_violations() const;

  /// Readies the folder for more segments under the number `attempt`, and leaves store.h5 as it is. The
  /// checkpoints of a killed attempt become one checkpoint.h5. Returns the segments that this rank keeps.
  Bequest hand_over(std::int64_t attempt);

  /// Writes store.h5, the files that sum it up and checkpoint.h5, and only then deletes the segments. Rank 0
  /// gets the run, without Catalog::load.
  MergedRun merge() &&;

 private:
  /// One rank's files.
  struct Deal {
    std::vector<FilePart> segments, checkpoint_segments, store, checkpoint;
    /// Of all ranks.
    bool has_segments = false, has_checkpoint_segments = false;

    void carry(Message& message);
  };

  [[nodiscard]] std::vector<std::string> deal() const;
  Inventory take_inventory();
  void merge_checkpoints();

  RunFolder folder_;
  Crew& crew_;
  Deal deal_;
  Holdings holdings_;
  /// This rank's checkpoint segments that could be read, and what they hold beside snapshots.
  std::vector<FilePart> readable_checkpoints_;
  RunTables checkpoint_tables_;
  std::vector<Inventory> inventories_;
  Catalog catalog_;
};

}  // namespace harrow
