#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <span>
#include <vector>

#include "spec/instances.h"

namespace harrow {

/// The rows that a rank is to search but has not opened, in the order in which it will.
class WaitingRows {
 public:
  /// `instances` must outlive this.
  explicit WaitingRows(std::span<const Instance> instances) : instances_(instances) {}

  [[nodiscard]] bool empty() const { return rows_.empty(); }
  /// Whether a waiting row names this model or spec, so that it is worth keeping.
  [[nodiscard]] bool wants(const std::filesystem::path& file) const { return uses_.contains(file.native()); }

  void clear();
  void push(int row);

  /// Takes enough rows to keep `threads` busy for a moment.
  std::vector<int> take_wave(int threads);

 private:
  std::span<const Instance> instances_;
  std::deque<int> rows_;
  std::map<std::string, int> uses_;
};

}  // namespace harrow
