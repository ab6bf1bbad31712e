#pragma once

#include "engine/simd/channels/program.h"
#include "engine/simd/simd_engine.h"

namespace harrow {

/// `simd` with the channels innermost. Its tiles have one lane.
class ChannelEngine : public SimdEngine {
 public:
  /// `program` is that of `graph`.
  ChannelEngine(const Graph& graph, simd::channels::Program program, ThreadPool& pool);

  [[nodiscard]] int natural_batch(int threads) const override;
  [[nodiscard]] double work(int lanes) const override { return lanes * work_; }
  [[nodiscard]] double lane_bytes() const override;
  [[nodiscard]] double anchor_bytes() const override;
  [[nodiscard]] std::unique_ptr<simd::Tile> make_tile() const override;

  /// Of one lane; see Engine::work().
  static double work_of(const simd::channels::Program& program);

 private:
  simd::channels::Program program_;
  double work_;
};

}  // namespace harrow
