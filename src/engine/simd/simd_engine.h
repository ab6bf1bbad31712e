#pragma once

#include "engine/engine.h"
#include "engine/simd/program.h"
#include "support/thread_pool.h"

namespace harrow {

/// Runs a compiled graph, one tile of lanes to a thread.
class SimdEngine : public Engine {
 public:
  /// The work of a lane's step beside the network.
  static constexpr double kLaneOverhead = 5e3;

  /// Unless it `skips`, it does all of the arithmetic, to the same result.
  SimdEngine(const Graph& graph, ThreadPool& pool, bool skips = true);

  [[nodiscard]] std::string_view name() const override { return "simd"; }
  [[nodiscard]] int tile_lanes() const override { return program_.lanes; }
  [[nodiscard]] int natural_batch(int threads) const override;
  [[nodiscard]] double work(int lanes) const override;
  [[nodiscard]] double lane_bytes() const override;
  void evaluate(const Pass& pass) override;

  [[nodiscard]] const simd::Program& program() const { return program_; }
  [[nodiscard]] ThreadPool& pool() const { return pool_; }
  [[nodiscard]] bool skips() const { return skips_; }
  [[nodiscard]] int tiles_for(int lanes) const { return (lanes + program_.lanes - 1) / program_.lanes; }

 private:
  simd::Program program_;
  ThreadPool& pool_;
  bool skips_;
};

}  // namespace harrow
