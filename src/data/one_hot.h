#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace harrow {

class ArrayFile;

/// Inputs that together hold one category: one of them is 1, and the others are 0.
struct OneHot {
  /// What their names begin with, as `region` for `region_east`; empty if nothing.
  std::string name;
  /// Rising.
  std::vector<std::uint32_t> inputs;
  /// All may be 0, as where one category has no column.
  bool may_be_empty = false;
  /// If not, they are so rare that they may be unrelated, and only their names make them a group.
  bool is_proven = true;
};

/// For each input that holds only 0 and 1: the rows in which it is 1, as bits.
class Flags {
 public:
  Flags(std::span<const std::uint32_t> inputs, std::int64_t rows);

  void set(std::uint32_t input, std::int64_t row) {
    bits_.at(input)[row / kWord] |= std::uint64_t{1} << (row % kWord);
  }
  /// For an input that has turned out to hold another value.
  void drop(std::uint32_t input) { bits_.erase(input); }
  [[nodiscard]] bool has(std::uint32_t input) const { return bits_.contains(input); }

  /// Inputs of which no row has two, if their `names` begin alike or they are neighbours. `names` are by
  /// input, and may be none.
  [[nodiscard]] std::vector<OneHot> groups(std::span<const std::string> names) const;

 private:
  static constexpr std::int64_t kWord = 64;
  using Bits = std::vector<std::uint64_t>;
  struct Union;

  [[nodiscard]] std::vector<OneHot> named_groups(std::span<const std::string> names) const;
  [[nodiscard]] std::vector<OneHot> runs(const std::set<std::uint32_t>& taken, bool may_be_empty) const;

  std::int64_t rows_;
  std::map<std::uint32_t, Bits> bits_;
};

/// Among the columns of an array with two axes. Throws InputError.
std::vector<OneHot> one_hot_in(ArrayFile& file, const std::string& array);

}  // namespace harrow
