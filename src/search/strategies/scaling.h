#pragma once

#include <cstdint>

#include "harrow/options.h"
#include "stepper/lanes.h"

namespace harrow {

/// The paper's three ways to size a mutation.
class Scaling {
 public:
  explicit Scaling(const Options& options);

  /// One with only its radius set. `mean_width` is the mean range over all lanes and inputs of the batch.
  [[nodiscard]] Start start(double mean_width) const;

  [[nodiscard]] bool needs_mean_width() const { return kind_ == Kind::kIsotropic; }

 private:
  enum class Kind : std::uint8_t { kAnisotropic, kIsotropic, kFixed };

  Kind kind_ = Kind::kAnisotropic;
  double scale_;
};

}  // namespace harrow
