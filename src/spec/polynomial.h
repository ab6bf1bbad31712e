#pragma once

#include <span>
#include <vector>

#include "spec/spec.h"

namespace harrow {

struct Polynomial {
  std::vector<Term> terms;
  double offset = 0;
};

/// Multiplies out the first of two postfix expressions minus the second. Throws InputError, with the cause
/// alone, for a division by a variable or by zero, and for an expansion past the limits.
Polynomial expand_difference(std::span<const Symbol> sides);

}  // namespace harrow
