#pragma once

#include "engine/simd/program.h"
#include "engine/simd/simd_engine.h"

namespace harrow {

/// `simd` with the lanes innermost.
class LaneEngine : public SimdEngine {
 public:
  /// The work of a lane's step beside the network.
  static constexpr double kLaneOverhead = 5e3;

  /// Unless it `skips`, it does all of the arithmetic, to the same result.
  LaneEngine(const Graph& graph, ThreadPool& pool, bool skips = true);

  [[nodiscard]] int tile_lanes() const override { return program_.lanes; }
  [[nodiscard]] int natural_batch(int threads) const override;
  [[nodiscard]] double work(int lanes) const override;
  [[nodiscard]] double lane_bytes() const override;
  [[nodiscard]] std::unique_ptr<simd::Tile> make_tile() const override;

  [[nodiscard]] const simd::Program& program() const { return program_; }

 private:
  simd::Program program_;
  bool skips_;
};

}  // namespace harrow
