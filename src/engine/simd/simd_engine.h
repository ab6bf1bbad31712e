#pragma once

#include "engine/engine.h"
#include "engine/simd/tile.h"
#include "support/thread_pool.h"

namespace harrow {

/// Runs a compiled graph, one tile of lanes to a thread. It has two layouts: LaneEngine and ChannelEngine.
class SimdEngine : public Engine {
 public:
  SimdEngine(Dimensions dimensions, ThreadPool& pool) : Engine(std::move(dimensions)), pool_(pool) {}

  [[nodiscard]] std::string_view name() const override { return "simd"; }
  [[nodiscard]] bool splits_lanes() const override { return false; }
  void evaluate(const Pass& pass) override;

  /// The engine must outlive it.
  [[nodiscard]] virtual std::unique_ptr<simd::Tile> make_tile() const = 0;
  [[nodiscard]] ThreadPool& pool() const { return pool_; }

 private:
  ThreadPool& pool_;
};

}  // namespace harrow
