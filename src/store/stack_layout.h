#pragma once

#include "store/inventory.h"
#include "store/page_writer.h"

namespace harrow {

/// Where one writer's tensors go in a file.
struct Allotment {
  struct Group {
    /// By item: its list's index in its stack, or -1 if it is not to be written.
    std::vector<std::int64_t> indices;
    /// For each of GroupInventory::layouts, the address of each dataset that is not deflated.
    std::vector<std::vector<std::uint64_t>> datasets;
    /// The address for each of GroupInventory::sizes.
    std::vector<std::uint64_t> chunks;
  };

  std::string file;
  std::array<Group, format::kGroups.size()> groups;
  std::vector<Stretch> stretches;

  void carry(Message& message);
};

/// Makes one group's stacks with room for the lists of `items`, and returns their places. It writes none, but
/// tells `allotments` where they go. In a stack, each writer's lists lie together, in the order of `items`.
std::vector<StackPlace> lay_out_stacks(Hdf5File& file, size_t group, std::span<const Inventory> inventories,
                                       std::span<const Item> items, std::span<Allotment> allotments);

/// An item's lists, as they were when the inventory was taken.
using LoadLists = std::function<StoredLists(size_t item)>;

/// Writes one writer's lists, with one item in memory at a time. Throws InputError if one has changed.
void fill_stacks(PageWriter& file, const Inventory& inventory, const Allotment& allotment,
                 const LoadLists& load);

}  // namespace harrow
