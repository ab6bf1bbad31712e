#pragma once

#include <array>
#include <optional>
#include <vector>

#include "store/finding_tables.h"
#include "store/format.h"
#include "store/message.h"

// What each writer of a file brings to it. An *item* is a finding or a snapshot.
namespace harrow {

/// An item's tensors, for each of format::kGroups that it has some in.
using StoredLists = std::array<std::optional<StoredList>, format::kGroups.size()>;

StoredLists lists_of(const Finding& finding, ListMaker& make);

/// All that it takes to give one writer's lists their places in one group of stacks.
struct GroupInventory {
  struct List {
    /// Among `layouts`, or -1 if the item has no list here.
    std::int32_t layout = -1;
    /// Where those of its deflated tensors begin among `sizes`.
    std::int32_t first_size = 0;
    std::uint64_t checksum = 0, stored_checksum = 0;
  };

  /// Tensors without bytes.
  std::vector<std::vector<Tensor>> layouts;
  /// By item, up to the last that has one.
  std::vector<List> lists;
  std::vector<std::uint64_t> sizes;
  /// The places in `layouts`, by hash_of_layout(). Only the writer has them.
  std::map<std::uint64_t, std::int32_t> numbers;

  [[nodiscard]] List of(size_t item) const { return item < lists.size() ? lists[item] : List{}; }
};

/// One writer's tables, and the few numbers of each of its items. The findings are numbered first.
struct Inventory {
  /// Only rank 0's may have a manifest.
  RunTables tables;
  std::vector<format::FindingRecord> findings;
  std::vector<SeverityTable::Measures> measures;  // by finding
  /// The ids of the findings that have turned out to be damaged.
  std::vector<std::uint64_t> newly_damaged;
  std::vector<format::SnapshotRecord> snapshots;
  /// By snapshot. Of two with one key and attempt, that with the higher number counts.
  std::vector<std::int64_t> precedence;
  std::array<GroupInventory, format::kGroups.size()> groups;
  /// Of the files that it was taken from: their size, and the violations in those that are segments.
  std::int64_t bytes = 0, new_violations = 0;

  void add(format::FindingRecord record, const StoredLists& lists);
  void add(format::SnapshotRecord record, std::int64_t its_precedence, const StoredLists& lists);

  void carry(Message& message);
};

struct Item {
  std::int32_t writer = 0, number = 0;
};

/// The writers' tables, which it takes from them, and one entry for each finding's id. An entry's `file` is
/// its writer, and its `place` its number there.
Catalog catalog_of(std::span<Inventory> inventories);

std::vector<Item> findings_in(const Catalog& catalog);
/// The one that counts for each key.
std::vector<Item> latest_snapshots(std::span<const Inventory> inventories);

}  // namespace harrow
