#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "store/hdf5_file.h"

namespace harrow {

/// Where a list of tensors lies: at `index` along the first axis of every dataset in group number `stack`.
struct StackPlace {
  std::int64_t stack = 0;
  std::int64_t index = 0;
};

/// Many lists of tensors in few datasets: lists with the same names, types and shapes share a stack. A
/// dataset for each finding would make a store of thousands slow to write and to read.
class Stacks {
 public:
  Stacks() = default;
  /// Reads the stacks under `group`.
  Stacks(const Hdf5File& file, const std::string& group);

  StackPlace add(const std::vector<Tensor>& tensors);
  /// Throws std::out_of_range.
  [[nodiscard]] std::vector<Tensor> at(StackPlace place) const;

  void write(Hdf5File& file, const std::string& group) const;

 private:
  std::vector<std::vector<Tensor>> stacks_;
  std::map<std::string, StackPlace> next_place_;  // by signature
};

}  // namespace harrow
