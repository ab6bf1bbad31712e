#pragma once

#include <mutex>
#include <optional>

#include "engine/simd/channels/band_kernels.h"
#include "engine/simd/channels/method.h"
#include "engine/simd/channels/step.h"

namespace harrow::simd::channels {

/// A convolution or a dense layer, or its transpose. Its views are dense, with the channels innermost.
class Product : public Step {
 public:
  /// As Method counts its lines.
  static Convolution in_lines(Convolution convolution);

  Product(const Convolution& convolution, const View& source, const View& target, bool adds);
  /// With other methods than the fastest, for a convolution that is in_lines().
  Product(Convolution convolution, const Methods& methods, const View& source, const View& target, bool adds);

  /// Has a layer of the forward pass keep its anchor from `first` on. Returns how many halves that takes.
  std::int64_t anchor_at(std::int64_t first);

  void run(const Frame& frame, const Progress& progress) const override;
  [[nodiscard]] std::int64_t grain() const override { return layer_.width; }
  [[nodiscard]] double cycles() const override { return coarse_.method.cycles; }
  [[nodiscard]] bool rounds() const { return coarse_.method.kind == Method::Kind::kBytes; }

 private:
  /// A method's code and weights. They are made when first needed, as most searches never use some.
  struct Kernel {
    Method method;
    std::once_flag is_made{};
    /// The input pixels of a band.
    Window::Pair reach{};
    std::function<void(const void* band, void* sums)> multiply{};
    /// See Changes and Sums.
    std::vector<float> factors{}, column_units{};
    std::vector<std::int32_t> zeros{};
  };

  void make(Kernel& kernel) const;
  template <typename T, typename Copy>
  const T* pad(const Kernel& kernel, std::int64_t image, std::int64_t line, T zero, const Copy& copy) const;
  const float* exact_band(const Kernel& kernel, const float* source, std::int64_t image,
                          std::int64_t line) const;
  const std::uint8_t* rounded_band(const Kernel& kernel, const Changes& source, std::int64_t image,
                                   std::int64_t line, std::span<float> units) const;

  Convolution layer_;
  mutable Kernel exact_, coarse_;
  std::optional<std::int64_t> anchor_;
};

}  // namespace harrow::simd::channels
