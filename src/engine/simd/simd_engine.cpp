#include "engine/simd/simd_engine.h"

#include <algorithm>

#include "engine/simd/columns.h"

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

void evaluate_tile(simd::Tile& tile, size_t index, const Pass& pass, const Dimensions& size) {
  const auto lanes = static_cast<size_t>(tile.lanes());
  const TileRange range{index * lanes, std::min(lanes, pass.lanes - index * lanes), lanes};
  const size_t kinks = size.kinks.size();
  range.load(pass.widths, kinks, tile.widths());
  tile.drop_anchor();
  if (!pass.anchors.empty()) {
    range.load(pass.anchors, size.inputs, tile.inputs());
    tile.forward({.coarse = pass.coarse, .gradients = false});
  }
  range.load(pass.inputs, size.inputs, tile.inputs());
  if (!pass.differences.empty()) {
    const size_t pairs = (range.first + range.used) / 2 - range.first / 2;
    tile.forward_for_differences(pass.differences.subspan(range.first / 2 * kinks, pairs * kinks));
  }
  if (pass.differences.empty() || !pass.gradients.empty() || !pass.neurons.empty()) {
    tile.forward({pass.coarse, !pass.gradients.empty(),
                  pass.neurons.empty() ? std::nullopt : std::optional(pass.reading)});
  }
  range.store(tile.outputs(), size.outputs, pass.outputs);
  if (!pass.neurons.empty()) range.store(tile.neurons(), size.neurons, pass.neurons);
  if (pass.gradients.empty()) return;
  range.load(pass.output_weights, size.outputs, tile.output_weights());
  tile.backward();
  range.store(tile.gradients(), size.inputs, pass.gradients);
}

}  // namespace

void SimdEngine::evaluate(const Pass& pass) {
  // Runs of tiles, as a tiny network gets through one tile faster than threads can agree on the next. No run
  // ends inside a pair.
  const auto tiles = static_cast<size_t>((pass.lanes + tile_lanes() - 1) / tile_lanes());
  const size_t unit = tile_lanes() == 1 && !pass.differences.empty() ? 2 : 1;
  const size_t units = tiles / unit;
  const size_t runs = std::min(units, kRunsPerThread * pool_.size());
  pool_.for_each(runs, [&](size_t run, int /*thread*/) {
    const std::unique_ptr<simd::Tile> tile = make_tile();
    tile->enter();
    for (size_t index = run * units / runs * unit; index < (run + 1) * units / runs * unit; ++index)
      evaluate_tile(*tile, index, pass, dimensions());
  });
}

}  // namespace harrow
