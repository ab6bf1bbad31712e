#include "engine/simd/simd_engine.h"

#include <algorithm>

#include "engine/simd/columns.h"
#include "engine/simd/compiler.h"
#include "engine/simd/tile.h"
#include "model/layers.h"

namespace harrow {
namespace {

constexpr size_t kRunsPerThread = 8;

/// The lanes of a batch that one tile holds. Copies between the batch's [lane][element] and the tile's
/// layout.
struct TileRange {
  size_t first;
  size_t used;
  size_t lanes;

  void load(std::span<const float> batch, size_t width, float* tile) const {
    if (used < lanes || batch.empty()) std::fill_n(tile, width * lanes, 0.0F);
    if (batch.empty()) return;
    std::vector<const float*> arrays(lanes);
    for (size_t lane = 0; lane < used; ++lane) arrays[lane] = &batch[(first + lane) * width];
    simd::write_columns(arrays, width, tile);
  }

  void store(const float* tile, size_t width, std::span<float> batch) const {
    std::vector<simd::ColumnCopy> copies(used);
    for (size_t lane = 0; lane < used; ++lane)
      copies[lane] = {tile + lane, batch.data() + (first + lane) * width};
    simd::read_columns(copies, width, lanes);
  }
};

void evaluate_tile(const simd::Tile& tile, size_t index, const Pass& pass, const Dimensions& size) {
  const auto lanes = static_cast<size_t>(tile.lanes());
  const TileRange range{index * lanes, std::min(lanes, pass.lanes - index * lanes), lanes};
  range.load(pass.inputs, size.inputs, tile.inputs());
  const size_t kinks = size.kinks.size();
  range.load(pass.widths, kinks, tile.widths());
  if (!pass.differences.empty())
    tile.forward_for_differences(pass.differences.subspan(range.first / 2 * kinks, range.used / 2 * kinks));
  if (pass.differences.empty() || !pass.gradients.empty()) tile.forward();
  range.store(tile.outputs(), size.outputs, pass.outputs);
  if (!pass.neurons.empty()) range.store(tile.neurons(pass.reading), size.neurons, pass.neurons);
  if (pass.gradients.empty()) return;
  range.load(pass.output_weights, size.outputs, tile.output_weights());
  tile.backward();
  range.store(tile.gradients(), size.inputs, pass.gradients);
}

}  // namespace

SimdEngine::SimdEngine(const Graph& graph, ThreadPool& pool, bool skips)
    : Engine(dimensions_of(expand_layers(graph))),
      program_(simd::compile(graph)),
      pool_(pool),
      skips_(skips) {}

int SimdEngine::natural_batch(int threads) const {
  // A thread of a tiny network takes several tiles, so that handing them out costs little beside them.
  constexpr double kWorkPerThread = 1e7;
  const double tiles = std::clamp(kWorkPerThread / work(program_.lanes), 1.0, 4.0);
  return program_.lanes * static_cast<int>(tiles) * threads;
}

double SimdEngine::work(int lanes) const {
  return tiles_for(lanes) * program_.lanes * (dimensions().flops + kLaneOverhead);
}

double SimdEngine::lane_bytes() const {
  return sizeof(float) * (2.0 * program_.slots + program_.extra_slots);
}

void SimdEngine::evaluate(const Pass& pass) {
  // Runs of tiles, as a tiny network gets through one tile faster than threads can agree on the next.
  const auto tiles = static_cast<size_t>(tiles_for(pass.lanes));
  const size_t runs = std::min(tiles, kRunsPerThread * pool_.size());
  pool_.for_each(runs, [&](size_t run, int /*thread*/) {
    const simd::Tile tile(program_, skips_);
    for (size_t index = run * tiles / runs; index < (run + 1) * tiles / runs; ++index)
      evaluate_tile(tile, index, pass, dimensions());
  });
}

}  // namespace harrow
