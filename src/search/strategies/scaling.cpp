#include "search/strategies/scaling.h"

namespace harrow {

Scaling::Scaling(const Options& options)
    : scale_(options.scale.value_or(options.scaling == "fixed" ? 0.01 : 0.1)) {
  if (options.scaling == "isotropic") kind_ = Kind::kIsotropic;
  if (options.scaling == "fixed") kind_ = Kind::kFixed;
}

Start Scaling::start(double mean_width) const {
  if (kind_ == Kind::kAnisotropic) return {.share = static_cast<float>(scale_)};
  return {.distance = static_cast<float>(kind_ == Kind::kIsotropic ? scale_ * mean_width : scale_)};
}

}  // namespace harrow
