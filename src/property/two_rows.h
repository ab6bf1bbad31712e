#pragma once

#include "property/property.h"

namespace harrow {

/// Two rows of a table that are equal but for some columns. `premise` must outlive it.
class TwoRows {
 public:
  struct Variation {
    std::uint32_t input = 0;
    Range second;
    /// 1 if the outputs must not fall as it rises, -1 if they must not rise, and 0 if it has no order.
    int direction = 0;
  };

  explicit TwoRows(const Premise& premise) : premise_(premise), first_(premise.extent()) {}

  /// Lets the rows differ in the columns that `flag` names. Throws InputError.
  void vary(const std::vector<std::string>& names, const char* flag, int direction);

  [[nodiscard]] const Extent& first() const { return first_; }
  [[nodiscard]] std::span<const Variation> variations() const { return variations_; }

  /// Of the model twice. It says nothing of the outputs yet.
  [[nodiscard]] Spec spec() const;
  /// Adds that both rows have the same value of `input`.
  void add_equality(Clause& clause, std::uint32_t input) const;

 private:
  const Premise& premise_;
  Extent first_;
  std::vector<Variation> variations_;
};

}  // namespace harrow
