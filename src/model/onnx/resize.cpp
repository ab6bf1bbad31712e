// Lowers Resize and Upsample. Each axis on its own is a weighted sum of a few neighbours.

#include <algorithm>
#include <cmath>

#include "model/onnx/operator.h"
#include "support/limits.h"

namespace harrow {
namespace {

struct Stretch {
  size_t axis;
  std::int64_t from;
  std::int64_t to;
  float scale;
};

struct Method {
  std::string mode;
  std::string coordinates;
  std::string rounding;
  float cubic;
  bool antialias;
  bool exclude_outside;
};

/// Before opset 11 there was one way to place the samples.
Method method_of(const Call& call) {
  const bool old = call.opset < 11;
  return {call.text("mode", "nearest"),
          call.text("coordinate_transformation_mode", old ? "asymmetric" : "half_pixel"),
          call.text("nearest_mode", old ? "simple" : "round_prefer_floor"),
          call.real("cubic_coeff_a", -0.75F),
          call.integer("antialias", 0) != 0,
          call.integer("exclude_outside", 0) != 0};
}

std::int64_t checked_size(float size) {
  require(size >= 1 && size <= limits::kElements, "a size of {}", size);
  return static_cast<std::int64_t>(size);
}

std::vector<Stretch> stretches_of(const Call& call) {
  const Value& data = call.input(0);
  const Value* scales = call.setting("scales", call.opset < 11 ? 1 : 2);
  const bool by_scales = scales != nullptr && scales->size() > 0;
  const Floats targets = by_scales ? scales->as_reals() : call.input(3).as_reals();
  std::vector<Stretch> stretches;
  for (const std::int64_t given : call.integers("axes", sequence(data.rank()))) {
    const size_t axis = normalize_axis(given, data.rank());
    const auto from = static_cast<float>(checked_size(static_cast<float>(data.shape[axis])));
    const float target = targets->at(stretches.size());
    stretches.push_back({axis, data.shape[axis], checked_size(by_scales ? from * target : target),
                         by_scales ? target : target / from});
  }
  const std::string policy = call.text("keep_aspect_ratio_policy", "stretch");
  if (by_scales || policy == "stretch" || stretches.empty()) return stretches;
  const auto [least, most] = std::ranges::minmax(stretches, {}, &Stretch::scale);
  for (Stretch& stretch : stretches) {
    stretch.scale = (policy == "not_larger" ? least : most).scale;
    stretch.to = checked_size(std::round(stretch.scale * static_cast<float>(stretch.from)));
  }
  return stretches;
}

/// Where sample `index` of the result lies in the source. In float32, as ONNX Runtime rounds it.
float source_of(const std::string& coordinates, const Stretch& stretch, std::int64_t index) {
  const auto at = static_cast<float>(index);
  const auto from = static_cast<float>(stretch.from);
  const auto to = static_cast<float>(stretch.to);
  const float centred = (at + 0.5F) / stretch.scale - 0.5F;
  if (coordinates == "half_pixel") return centred;
  if (coordinates == "half_pixel_symmetric") return from / 2 * (1 - to / (stretch.scale * from)) + centred;
  if (coordinates == "pytorch_half_pixel") return to > 1 ? centred : 0;
  if (coordinates == "tf_half_pixel_for_nn") return (at + 0.5F) / stretch.scale;
  if (coordinates == "align_corners") return to > 1 ? at * (from - 1) / (to - 1) : 0;
  require(coordinates == "asymmetric", "coordinates by {}", coordinates);
  return at / stretch.scale;
}

float nearest(const std::string& rounding, float scale, float at) {
  if (rounding == "ceil" || (rounding == "simple" && scale < 1)) return std::ceil(at);
  if (rounding == "round_prefer_floor") return std::ceil(at - 0.5F);
  return std::floor(rounding == "round_prefer_ceil" ? at + 0.5F : at);
}

float weight_at(const Method& method, float distance) {
  const float d = std::abs(distance);
  const float a = method.cubic;
  if (method.mode != "cubic") return std::max(1 - d, 0.0F);
  if (d <= 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? ((a * d - 5 * a) * d + 8 * a) * d - 4 * a : 0;
}

Formula resample(const Formula& x, const Stretch& stretch, const Method& method) {
  const bool blends = method.mode != "nearest";
  const float squeeze = method.antialias ? std::min(stretch.scale, 1.0F) : 1;
  const std::int64_t reach =
      blends ? checked_size(std::ceil((method.mode == "cubic" ? 2.0F : 1.0F) / squeeze)) : 1;
  const std::int64_t taps = blends ? 2 * reach : 1;
  x.build().reserve({stretch.to, taps});
  Integers picks;
  std::vector<float> weights;
  for (std::int64_t index = 0; index < stretch.to; ++index) {
    const float at = source_of(method.coordinates, stretch, index);
    const auto first =
        static_cast<std::int64_t>(blends ? std::floor(at) : nearest(method.rounding, stretch.scale, at)) + 1 -
        reach;
    float total = 0;
    for (std::int64_t tap = first; tap < first + taps; ++tap) {
      picks.push_back(std::clamp<std::int64_t>(tap, 0, stretch.from - 1));
      const bool excluded = method.exclude_outside && picks.back() != tap;
      total +=
          weights.emplace_back(excluded ? 0 : weight_at(method, (static_cast<float>(tap) - at) * squeeze));
    }
    std::for_each(weights.end() - taps, weights.end(), [&](float& weight) { weight /= total; });
  }
  Formula samples = x.with(x.build().pick_along(x, stretch.axis, picks));
  if (!blends) return samples;
  Shape shape = x->shape;
  shape[stretch.axis] = stretch.to;
  const Shape grouped = {element_count(part_of(shape, 0, stretch.axis)), stretch.to, taps,
                         element_count(part_of(shape, stretch.axis + 1))};
  return reduce(Reduction::kSum, samples.reshape(grouped) * Value::of({stretch.to, taps, 1}, weights), {2})
      .reshape(shape);
}

Value resize(const Call& call) {
  const Method method = method_of(call);
  Formula x = call.operand(0);
  const std::vector<Stretch> stretches = stretches_of(call);
  // ONNX Runtime then copies its input, whatever the scales are.
  if (std::ranges::all_of(stretches, [](const Stretch& one) { return one.from == one.to; })) return x;
  for (const Stretch& stretch : stretches) {
    require(x->shape[stretch.axis] == stretch.from, "an axis is named twice");
    if (stretch.scale != 1) x = resample(x, stretch, method);
  }
  return x;
}

}  // namespace

OperatorTable resize_operators() {
  return {{"Resize", single(resize)}, {"Upsample", single(resize)}};
}

}  // namespace harrow
