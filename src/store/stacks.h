#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "store/hdf5_file.h"

// Many lists of tensors in few datasets: lists with the same names, types and shapes share a stack. A dataset
// for each finding would make a store of thousands slow to write and to read.
namespace harrow {

/// Where a list of tensors lies: at `index` along the first axis of every dataset in group number `stack`.
struct StackPlace {
  static constexpr std::int64_t kNone = -1;

  std::int64_t stack = kNone;
  std::int64_t index = 0;
};

/// Of their names, types and shapes.
std::uint64_t hash_of_layout(std::span<const Tensor> tensors);

/// The bytes that its type and shape stand for.
size_t plain_size(const Tensor& tensor);

/// Whether a tensor of this type and shape is stored as a deflated chunk of its own.
bool is_deflated(const Tensor& tensor);

/// What the lists of one stack share.
struct ListLayout {
  explicit ListLayout(std::span<const Tensor> list);

  /// Without bytes.
  std::vector<Tensor> tensors;
  /// By tensor: its plain_size(), or nothing if it is deflated.
  std::vector<std::optional<size_t>> sizes;
  size_t plain_bytes = 0;
  bool has_deflated = false;
  std::uint64_t hash;
};

/// A list of tensors as a file holds it, so that it can go into another without being inflated.
struct StoredList {
  std::shared_ptr<const ListLayout> layout;
  /// Of one tensor after the other.
  std::vector<std::byte> bytes;
  std::vector<std::uint64_t> deflated_sizes;
  /// Of the layout with the plain bytes, and with those above. They are equal if none is deflated.
  std::uint64_t checksum = 0, stored_checksum = 0;

  /// `plain` must have that layout.
  static StoredList of(std::span<const Tensor> plain, std::shared_ptr<const ListLayout> layout);

  /// Calls `visit` with each tensor's number and bytes.
  void for_each(const auto& visit) const {
    auto deflated = deflated_sizes.begin();
    for (size_t i = 0, at = 0; i < layout->sizes.size(); ++i) {
      const size_t size = layout->sizes[i] ? *layout->sizes[i] : *deflated++;
      visit(i, std::span(bytes).subspan(std::exchange(at, at + size), size));
    }
  }
};

/// Makes StoredLists, of which those that are alike share their layout.
class ListMaker {
 public:
  StoredList operator()(std::span<const Tensor> plain);

 private:
  std::map<std::uint64_t, std::shared_ptr<const ListLayout>> layouts_;  // by hash
};

std::string stack_path(const std::string& group, std::int64_t stack);
std::string checksums_path(const std::string& group, std::int64_t stack);
/// Only a stack with a deflated tensor has these.
std::string stored_checksums_path(const std::string& group, std::int64_t stack);

/// It holds only a small block of each stack in memory.
class StackReader {
 public:
  /// `file` must outlive it.
  StackReader(const Hdf5File& file, std::string group) : file_(file), group_(std::move(group)) {}

  /// Appends the list at `place`, if there is one. Returns false if it is damaged.
  bool read(StackPlace place, std::vector<Tensor>& tensors);

  /// The list at `place`, if there is one. If it is damaged, `intact` becomes false, and it gets the
  /// checksums of what could be read.
  std::optional<StoredList> read_stored(StackPlace place, bool& intact);

 private:
  struct Stack {
    std::shared_ptr<const ListLayout> layout;
    std::vector<Tensor> block;
    std::int64_t size = 0, first = 0, in_block = 0;
    bool has_inflated = true;
    std::optional<std::vector<std::uint64_t>> checksums, stored_checksums;
  };

  Stack& open(StackPlace place);
  /// Makes the block one that holds `place`.
  void read_block(Stack& stack, StackPlace place);
  std::optional<StoredList> read_unchanged(Stack& stack, StackPlace place);

  const Hdf5File& file_;
  std::string group_;
  std::map<std::int64_t, Stack> stacks_;
};

}  // namespace harrow
