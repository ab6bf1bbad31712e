// Lowers the Fourier transforms to products with their matrices, and the windows that go with them.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "model/onnx/operator.h"

namespace harrow {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

/// Of [..., samples, 1 or 2], cut or filled with zeros to `length`. It gives [..., frequencies, 2].
Formula transform(const Formula& signal, std::int64_t length, bool one_sided, bool inverse) {
  const std::int64_t parts = signal->shape.back();
  require(length > 0 && (parts == 1 || parts == 2), "a signal of shape {}", to_string(signal->shape));
  const std::int64_t samples = std::min(length, signal->shape.end()[-2]);
  const std::int64_t frequencies = one_sided ? length / 2 + 1 : length;
  signal.build().reserve({samples, parts, frequencies, 2});
  const double scale = inverse ? 1 / static_cast<double>(length) : 1;
  std::vector<float> matrix;
  for (std::int64_t row = 0; row < samples * parts; ++row) {
    for (std::int64_t frequency = 0; frequency < frequencies; ++frequency) {
      const double turns =
          static_cast<double>(row / parts * frequency % length) / static_cast<double>(length);
      const double angle = kTurn * ((inverse ? turns : -turns) + (row % parts == 1 ? 0.25 : 0));
      matrix.push_back(static_cast<float>(scale * std::cos(angle)));
      matrix.push_back(static_cast<float>(scale * std::sin(angle)));
    }
  }
  const Shape outer = part_of(signal->shape, 0, signal->shape.size() - 2);
  return matmul(slice(signal, -2, 0, samples).reshape(joined(outer, {samples * parts})),
                Value::of({samples * parts, 2 * frequencies}, std::move(matrix)))
      .reshape(joined(outer, {frequencies, 2}));
}

Value discrete_transform(const Call& call) {
  const Formula x = call.operand(0);
  const size_t axis =
      normalize_axis(call.integer_setting("axis", 2, {call.opset < 20 ? 1 : -2}).at(0), x->rank());
  const bool one_sided = call.integer("onesided", 0) != 0;
  const bool inverse = call.integer("inverse", 0) != 0;
  require(axis + 1 < x->shape.size() && !(one_sided && inverse), "its axis, or an inverse that is one-sided");
  Integers swapped = sequence(x->rank());
  std::swap(swapped[axis], swapped.end()[-2]);
  const std::int64_t length = call.has_input(1) ? call.input(1).as_integer() : x->shape[axis];
  return transform(x.transpose(swapped), length, one_sided, inverse).transpose(swapped);
}

Value short_time_transform(const Call& call) {
  const Shape& shape = call.input(0).shape;
  const Formula signal = call.operand(0).reshape({shape.at(0), shape.at(1), shape.size() > 2 ? shape[2] : 1});
  const std::int64_t step = call.input(1).as_integer();
  const std::int64_t length = call.has_input(2) ? call.input(2).size() : call.input(3).as_integer();
  require(step > 0 && length > 0 && length <= shape[1], "frames of {} samples, {} apart", length, step);
  const std::int64_t count = (shape[1] - length) / step + 1;
  call.build.reserve({count, length});
  Integers picks = sequence(count * length);
  for (std::int64_t& at : picks) at = at / length * step + at % length;
  Formula frames = signal.with(call.build.pick_along(signal, 1, picks))
                       .reshape({shape[0], count, length, signal->shape[2]});
  if (call.has_input(2)) frames = frames * call.operand(2).reshape({length, 1});
  return transform(frames, length, call.integer("onesided", 1) != 0, /*inverse=*/false);
}

/// A sum of cosines of 0, 1, 2... turns.
Lowering cosine_window(const std::vector<double>& weights) {
  return single([weights](const Call& call) {
    const std::int64_t size = call.input(0).as_integer();
    call.build.reserve({size});
    const auto period = static_cast<double>(call.integer("periodic", 1) != 0 ? size : size - 1);
    std::vector<float> values(size, 0);
    for (size_t at = 0; at < values.size(); ++at) {
      for (size_t turns = 0; turns < weights.size(); ++turns)
        values[at] +=
            static_cast<float>(weights[turns] * std::cos(kTurn * static_cast<double>(turns * at) / period));
    }
    return Value::of({size}, std::move(values));
  });
}

}  // namespace

OperatorTable spectral_operators() {
  return {
      {"BlackmanWindow", cosine_window({0.42, -0.5, 0.08})},
      {"DFT", single(discrete_transform)},
      {"HammingWindow", cosine_window({25.0 / 46, -21.0 / 46})},
      {"HannWindow", cosine_window({0.5, -0.5})},
      {"STFT", single(short_time_transform)},
  };
}

}  // namespace harrow
