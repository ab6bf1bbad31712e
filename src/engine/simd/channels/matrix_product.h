#pragma once

#include <mutex>
#include <optional>

#include "engine/simd/channels/onednn.h"
#include "engine/simd/channels/step.h"

namespace harrow::simd::channels {

/// Whether the last two axes of `view` are a Matrix.
bool holds_matrices(const View& view);

/// [batch..., M, K] times [batch..., K, N], in float32. All three views hold matrices.
class MatrixProduct : public Step {
 public:
  MatrixProduct(const View& left, const View& right, const View& target, bool adds);

  void run(const Frame& frame, const Progress& progress) const override;
  [[nodiscard]] std::int64_t grain() const override { return grain_; }
  [[nodiscard]] double cycles() const override;

 private:
  std::int64_t grain_;
  mutable std::once_flag is_made_;
  mutable std::optional<Multiplier> multiplier_;
};

}  // namespace harrow::simd::channels
