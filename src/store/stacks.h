#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "store/hdf5_file.h"

// Many lists of tensors in few datasets: lists with the same names, types and shapes share a stack. A dataset
// for each finding would make a store of thousands slow to write and to read. Both classes hold only a small
// block of each stack in memory.
namespace harrow {

/// Where a list of tensors lies: at `index` along the first axis of every dataset in group number `stack`.
struct StackPlace {
  static constexpr std::int64_t kNone = -1;

  std::int64_t stack = kNone;
  std::int64_t index = 0;
};

/// Of their names, types, shapes and bytes.
std::uint64_t checksum_of(std::span<const Tensor> tensors);

/// Of all but their bytes.
std::uint64_t hash_of_layout(std::span<const Tensor> tensors);

/// Datasets are contiguous, so their sizes must be known first: plan() every list, and then write() each.
class StackWriter {
 public:
  /// `file` must outlive it.
  StackWriter(Hdf5File& file, std::string group) : file_(file), group_(std::move(group)) {}

  /// The next place for a list with that hash_of_layout().
  StackPlace plan(std::uint64_t layout);
  /// In any order, but fastest in that of plan(). A place that has been written is passed over.
  void write(StackPlace place, std::span<const Tensor> tensors);
  void finish();

 private:
  struct Stack {
    std::vector<std::uint64_t> checksums;
    std::vector<bool> written;
    /// The lists that are not in the file yet, one after the other, and their indices.
    std::vector<Tensor> block;
    std::vector<std::int64_t> indices;
    bool exists = false;
  };

  void write_block(size_t number);

  Hdf5File& file_;
  std::string group_;
  std::vector<Stack> stacks_;
  std::map<std::uint64_t, std::int64_t> numbers_;  // by the hash of a layout
  size_t block_bytes_ = 0;
};

class StackReader {
 public:
  /// `file` must outlive it.
  StackReader(const Hdf5File& file, std::string group) : file_(file), group_(std::move(group)) {}

  /// Appends the list at `place`, if there is one. Returns false if it has a checksum and does not match it.
  bool read(StackPlace place, std::vector<Tensor>& tensors);

 private:
  struct Stack {
    std::vector<Tensor> block;
    std::int64_t size = 0, first = 0, in_block = 0;
    std::optional<std::vector<std::uint64_t>> checksums;
  };

  Stack& open(std::int64_t number);

  const Hdf5File& file_;
  std::string group_;
  std::map<std::int64_t, Stack> stacks_;
};

}  // namespace harrow
