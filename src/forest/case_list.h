#pragma once

#include <cstdint>
#include <vector>

#include "spec/disjuncts.h"

namespace harrow {

/// The values that some inputs may take together: a category's codes, or the columns of a one-hot group.
struct Category {
  std::vector<std::uint32_t> inputs;
  /// Each has a bound for each input, in their order. With several inputs, those hold one value.
  std::vector<std::vector<Bound>> options;
};

/// The disjuncts of a formula without its categories, which would multiply them. Each is a *case*.
class CaseList {
 public:
  /// Targets must stay apart, so a formula that has some keeps all its disjuncts.
  CaseList(const Clause& formula, bool has_targets);
  CaseList(const CaseList&) = delete;
  CaseList& operator=(const CaseList&) = delete;
  ~CaseList() = default;

  [[nodiscard]] const std::vector<Category>& categories() const { return categories_; }
  [[nodiscard]] const Disjuncts& cases() const { return cases_; }

 private:
  std::vector<Category> categories_;
  Clause rest_;
  Disjuncts cases_;
};

}  // namespace harrow
