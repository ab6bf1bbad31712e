#pragma once

#include <cstdint>
#include <span>

#include "harrow/options.h"
#include "spec/box.h"

namespace harrow {

/// The paper's three ways to size a mutation.
class Scaling {
 public:
  explicit Scaling(const Options& options);

  /// Writes how far a mutation reaches along each input, as a share of that input's range in `box`.
  /// `mean_width` is the mean range over all lanes and inputs of the batch.
  void radii(const Box& box, double mean_width, std::span<float> radius) const;

  [[nodiscard]] bool needs_mean_width() const { return kind_ == Kind::kIsotropic; }

 private:
  enum class Kind : std::uint8_t { kAnisotropic, kIsotropic, kFixed };

  Kind kind_ = Kind::kAnisotropic;
  double scale_;
};

}  // namespace harrow
