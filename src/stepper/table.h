#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

namespace harrow {

/// Numbers the values that lanes share, such as boxes, so that a device needs each only once. Values are told
/// apart by their address.
template <typename T>
class Table {
 public:
  /// Adds `value` if it is new.
  int number_of(const std::shared_ptr<const T>& value) {
    const auto [found, is_new] = numbers_.try_emplace(value.get(), 0);
    if (!is_new) return found->second;
    if (free_.empty()) {
      free_.push_back(size());
      entries_.emplace_back();
    }
    found->second = free_.back();
    free_.pop_back();
    entries_[found->second] = {value, ++version_};
    return found->second;
  }
  int add(T value) { return number_of(std::make_shared<const T>(std::move(value))); }

  [[nodiscard]] const T& operator[](int number) const { return *entries_[number].value; }
  /// All numbers are below this.
  [[nodiscard]] int size() const { return static_cast<int>(entries_.size()); }
  [[nodiscard]] size_t count() const { return numbers_.size(); }

  /// Starts at 0, and grows with each value that is added.
  [[nodiscard]] std::int64_t version() const { return version_; }
  [[nodiscard]] std::vector<int> added_since(std::int64_t version) const {
    std::vector<int> added;
    for (int number = 0; number < size() && version != version_; ++number) {
      if (entries_[number].version > version) added.push_back(number);
    }
    return added;
  }

  /// Lets go of the values whose number is false in `wanted`. Those numbers are given out again.
  void keep_only(const std::vector<bool>& wanted) {
    for (int number = size() - 1; number >= 0; --number) {
      if (wanted[number] || !entries_[number].value) continue;
      numbers_.erase(entries_[number].value.get());
      entries_[number] = {};
      free_.push_back(number);
    }
  }

 private:
  struct Entry {
    std::shared_ptr<const T> value;
    std::int64_t version = 0;
  };

  std::vector<Entry> entries_;
  std::unordered_map<const T*, int> numbers_;
  std::vector<int> free_;
  std::int64_t version_ = 0;
};

}  // namespace harrow
