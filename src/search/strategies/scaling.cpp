#include "search/strategies/scaling.h"

#include <algorithm>

namespace harrow {

Scaling::Scaling(const Options& options)
    : scale_(options.scale.value_or(options.scaling == "fixed" ? 0.01 : 0.1)) {
  if (options.scaling == "isotropic") kind_ = Kind::kIsotropic;
  if (options.scaling == "fixed") kind_ = Kind::kFixed;
}

void Scaling::radii(const Box& box, double mean_width, std::span<float> radius) const {
  constexpr double kFarthest = 1e6;  // keeps the radius of a very narrow input finite
  const double distance = kind_ == Kind::kIsotropic ? scale_ * mean_width : scale_;
  for (size_t i = 0; i < radius.size(); ++i) {
    const double width = static_cast<double>(box.upper[i]) - box.lower[i];
    const double share = kind_ == Kind::kAnisotropic ? scale_ : std::min(distance / width, kFarthest);
    radius[i] = width > 0 ? static_cast<float>(share) : 0;
  }
}

}  // namespace harrow
