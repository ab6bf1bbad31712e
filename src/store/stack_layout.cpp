#include "store/stack_layout.h"

#include <algorithm>
#include <unordered_map>

#include "harrow/error.h"

namespace harrow {
namespace {

void allot(std::vector<Stretch>& stretches, Stretch more) {
  if (stretches.empty() || stretches.back().end() != more.address) stretches.push_back({more.address});
  stretches.back().size += more.size;
}

class GroupLayout {
 public:
  GroupLayout(Hdf5File& file, size_t group, std::span<const Inventory> inventories,
              std::span<Allotment> allotments)
      : file_(file),
        group_(group),
        name_(format::kGroups.at(group)),
        inventories_(inventories),
        allotments_(allotments) {
    for (size_t writer = 0; writer < inventories.size(); ++writer) {
      const GroupInventory& own = inventories[writer].groups[group];
      allotments[writer].groups[group] = {std::vector<std::int64_t>(own.lists.size(), -1),
                                          std::vector<std::vector<std::uint64_t>>(own.layouts.size()),
                                          std::vector<std::uint64_t>(own.sizes.size())};
      std::ranges::transform(own.layouts, std::back_inserter(layout_hashes_.emplace_back()), hash_of_layout);
    }
  }

  std::vector<StackPlace> place(std::span<const Item> items) {
    std::vector<StackPlace> places(items.size());
    std::vector<Item> holders(items.begin(), items.end());
    std::vector<std::vector<Item>> stacks;
    std::unordered_map<std::uint64_t, std::int64_t> numbers;  // by the hash of a layout
    std::unordered_map<std::uint64_t, Item> originals;        // by checksum
    for (size_t i = 0; i < items.size(); ++i) {
      const GroupInventory::List list = list_of(items[i]);
      if (list.layout < 0) continue;
      const auto [number, is_new] =
          numbers.try_emplace(layout_hashes_[items[i].writer][list.layout], stacks.size());
      if (is_new) stacks.emplace_back();
      places[i].stack = number->second;
      if (group_ == format::kOriginals) {
        const auto [holder, is_first] = originals.try_emplace(list.checksum, items[i]);
        holders[i] = holder->second;
        if (!is_first) continue;
      }
      stacks[number->second].push_back(items[i]);
    }
    for (std::int64_t number = 0; std::vector<Item>& members : stacks) {
      std::ranges::stable_sort(members, {}, &Item::writer);
      make_stack(number++, members);
    }
    for (size_t i = 0; i < items.size(); ++i) {
      if (places[i].stack != StackPlace::kNone)
        places[i].index = allotted(holders[i]).indices[holders[i].number];
    }
    return places;
  }

 private:
  [[nodiscard]] const GroupInventory& held(Item item) const {
    return inventories_[item.writer].groups[group_];
  }
  [[nodiscard]] GroupInventory::List list_of(Item item) const { return held(item).of(item.number); }
  Allotment::Group& allotted(Item item) { return allotments_[item.writer].groups[group_]; }

  void make_stack(std::int64_t number, std::span<const Item> members) {
    const std::string path = stack_path(name_, number);
    const std::vector<Tensor>& layout = held(members[0]).layouts[list_of(members[0]).layout];
    file_.make_group(path);
    std::vector<std::uint64_t> datasets;
    size_t deflated = 0;
    for (const Tensor& tensor : layout) {
      datasets.push_back(is_deflated(tensor) ? 0 : make_plain(path, tensor, members));
      if (is_deflated(tensor)) make_deflated(path, tensor, deflated++, members);
    }
    std::vector<std::uint64_t> checksums;
    std::vector<std::uint64_t> stored_checksums;
    for (const Item item : members) {
      const GroupInventory::List list = list_of(item);
      allotted(item).indices[item.number] = std::ssize(checksums);
      if (allotted(item).datasets[list.layout].empty()) allotted(item).datasets[list.layout] = datasets;
      checksums.push_back(list.checksum);
      stored_checksums.push_back(list.stored_checksum);
    }
    file_.write_column(checksums_path(name_, number), checksums);
    if (deflated > 0) file_.write_column(stored_checksums_path(name_, number), stored_checksums);
  }

  std::uint64_t make_plain(const std::string& path, const Tensor& tensor, std::span<const Item> members) {
    const std::uint64_t address = file_.reserve_plain(path, tensor, members.size());
    const size_t size = plain_size(tensor);
    for (size_t i = 0; size > 0 && i < members.size(); ++i)
      allot(allotments_[members[i].writer].stretches, {address + i * size, size});
    return address;
  }

  /// `tensor` has so many deflated ones `before` it in its list.
  void make_deflated(const std::string& path, const Tensor& tensor, size_t before,
                     std::span<const Item> members) {
    std::vector<std::uint64_t> sizes;
    sizes.reserve(members.size());
    for (const Item item : members) sizes.push_back(held(item).sizes[list_of(item).first_size + before]);
    const std::vector<std::uint64_t> addresses = file_.reserve_deflated(path, tensor, sizes);
    for (size_t i = 0; i < members.size(); ++i) {
      allotted(members[i]).chunks[list_of(members[i]).first_size + before] = addresses[i];
      allot(allotments_[members[i].writer].stretches, {addresses[i], sizes[i]});
    }
  }

  Hdf5File& file_;
  size_t group_;
  std::string name_;
  std::span<const Inventory> inventories_;
  std::span<Allotment> allotments_;
  std::vector<std::vector<std::uint64_t>> layout_hashes_;  // by writer
};

void fill_list(PageWriter& file, const GroupInventory::List& known, const Allotment::Group& allotted,
               std::int64_t index, const std::optional<StoredList>& list) {
  if (!list || list->stored_checksum != known.stored_checksum)
    throw InputError("a file of the run changed while it was copied, and nothing is lost; try again");
  size_t chunk = known.first_size;
  list->for_each([&](size_t i, std::span<const std::byte> bytes) {
    file.write(list->layout->sizes[i] ? allotted.datasets[known.layout][i] + index * bytes.size()
                                      : allotted.chunks[chunk++],
               bytes);
  });
}

}  // namespace

void Allotment::carry(Message& message) {
  message.carry(file, stretches);
  for (Group& group : groups) message.carry(group.indices, group.datasets, group.chunks);
}

std::vector<StackPlace> lay_out_stacks(Hdf5File& file, size_t group, std::span<const Inventory> inventories,
                                       std::span<const Item> items, std::span<Allotment> allotments) {
  return GroupLayout(file, group, inventories, allotments).place(items);
}

void fill_stacks(PageWriter& file, const Inventory& inventory, const Allotment& allotment,
                 const LoadLists& load) {
  size_t items = 0;
  for (const Allotment::Group& group : allotment.groups) items = std::max(items, group.indices.size());
  for (size_t item = 0; item < items; ++item) {
    std::optional<StoredLists> lists;
    for (size_t group = 0; group < allotment.groups.size(); ++group) {
      const Allotment::Group& allotted = allotment.groups[group];
      if (item >= allotted.indices.size() || allotted.indices[item] < 0) continue;
      if (!lists) lists = load(item);
      fill_list(file, inventory.groups[group].lists[item], allotted, allotted.indices[item], (*lists)[group]);
    }
  }
}

}  // namespace harrow
