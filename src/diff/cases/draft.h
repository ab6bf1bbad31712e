#pragma once

#include <optional>

#include "diff/reference/trace.h"
#include "support/random.h"

namespace harrow::diff {

/// A valid net that grows a layer at a time.
class Draft {
 public:
  Draft(Net net, Random& its_random, const Fallback& fallback = {});

  Random& random;

  [[nodiscard]] const Net& net() const { return net_; }
  [[nodiscard]] const Shape& shape_of(const std::string& name) const { return trace_[name].shape; }

  /// A layer of `op` that reads `x`, with any attributes and further operands that its shape rules allow.
  /// Returns its result; or nothing, and adds nothing that stays, if `x` does not suit it.
  std::optional<std::string> grow(const std::string& op, const std::string& x);

  // For blueprints.
  /// From `least` to `most`.
  [[nodiscard]] std::int64_t between(std::int64_t least, std::int64_t most) const {
    return least + static_cast<std::int64_t>(random.below(most - least + 1));
  }
  /// A new constant, or now and then a new input, with values from `low` to `high`.
  std::string weights(const Shape& shape, float low = -1, float high = 1);
  std::string scalar(double value);
  std::string integers(const Shape& values);
  /// A value of that shape that the net has already, or else new weights.
  std::string partner(const Shape& shape);

 private:
  std::string add(std::vector<Tensor>& tensors, ElementType type, const Shape& shape,
                  std::span<const double> values);
  std::string new_name();

  Net net_;
  Trace trace_;
  std::int64_t names_ = 0;
};

/// Uniform in a range of random place and width.
Tensor random_input(const std::string& name, ElementType type, const Shape& shape, Random& random);

/// `net` with its real inputs shuffled, scaled or drawn anew. The first two mostly keep them in its domain.
Net with_other_inputs(Net net, Random& random);

}  // namespace harrow::diff
