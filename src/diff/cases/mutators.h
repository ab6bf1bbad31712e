#pragma once

#include <span>
#include <vector>

#include "diff/reference/trace.h"
#include "support/random.h"

namespace harrow::diff {

/// What a mutator may draw on.
struct Kit {
  Random& random;
  std::span<const ElementType> types;
  const Fallback& fallback;
};

struct Mutator {
  const char* name;
  /// The net may come out invalid. Throws Invalid and Unknown.
  void (*apply)(Net& net, const Kit& kit);
};

/// DifFuzz's, on the bytes of one element and on a whole tensor.
std::vector<Mutator> value_mutators();

/// On a layer's attributes, shapes and type.
std::vector<Mutator> layer_mutators();

/// LEMON's and Audee's, on a model's layers, parameters and weights.
std::vector<Mutator> model_mutators();

}  // namespace harrow::diff
