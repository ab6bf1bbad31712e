#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

// What the text in a table's cell stands for.
namespace harrow {

/// What parts a number's fraction from its whole. The other of the two may group its thousands.
enum class DecimalMark : std::uint8_t { kUnknown, kPoint, kComma };

/// The number that a cell has if that is its mark. `true` and `false` are 1 and 0.
std::optional<double> number_with(std::string_view cell, DecimalMark mark);

/// The same; but a cell that is a number only with the other mark is read with that.
std::optional<double> number_in_cell(std::string_view cell, DecimalMark mark = DecimalMark::kPoint);

/// Whether it is empty, or has a usual word for no value, such as `NA`.
bool is_missing(std::string_view cell);

/// A heading without letter case, and without what exporters replace with `_`.
std::string simplified(std::string_view heading);

/// Finds a text among names that may be spelled in another way.
class Vocabulary {
 public:
  explicit Vocabulary(std::span<const std::string> names);

  /// The place of the name that equals `text`; or else of the only one that differs from it just in padding;
  /// or else just in letter case, or in how a number or a missing value is written.
  [[nodiscard]] std::optional<size_t> find(const std::string& text) const;

 private:
  /// A key that several names share has no place.
  using Places = std::map<std::string, std::optional<size_t>>;
  Places exact_, trimmed_, folded_;
};

}  // namespace harrow
