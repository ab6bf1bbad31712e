#include "engine/simd/channels/map.h"

#include <algorithm>

namespace harrow::simd::channels {
namespace {

/// Along fewer elements, a loop costs more than its work.
constexpr std::int64_t kShortRun = 8;

void advance(Block& block, const Block::Strides& strides, std::int64_t times = 1) {
  for (size_t view = 0; view < Block::kViews; ++view) block.starts[view] += times * strides[view];
}

}  // namespace

Map::Map(Formula formula, std::vector<View> read, const View& target, bool adds, int kink, Shifts shifts)
    : LocalStep(std::move(read), {target}, adds),
      formula_(formula),
      kink_(kink),
      shifts_(std::move(shifts)),
      outer_(merged_axes()) {
  outer_.insert(outer_.begin(), 2 - std::min<size_t>(outer_.size(), 2), Axis{1, {}});
  const auto inner = outer_.end() - 1;
  const auto longest = std::ranges::max_element(outer_.end() - 2, outer_.end(), {}, &Axis::size);
  const bool swaps = inner->size < kShortRun && longest->size > inner->size;
  if (swaps) std::iter_swap(inner, longest);
  block_ = {{}, inner[-1].size, inner->size, inner[-1].strides, inner->strides};
  outer_.resize(outer_.size() - 2);
  is_in_order_ = outer_.empty() && !swaps && shifts_.empty() && target.is_dense();
}

/// In the order of the target's memory, or of the source's where that is summed.
std::vector<Map::Axis> Map::merged_axes() const {
  const View& target = targets[0];
  std::vector<Axis> axes;
  for (const std::int64_t axis : (target.repeats() ? sources[0] : target).order()) {
    if (target.shape[axis] == 1) continue;
    Axis next{target.shape[axis], {target.strides[axis]}};
    for (size_t i = 0; i < sources.size(); ++i) next.strides[i + 1] = sources[i].strides[axis];
    const auto follows = [&](std::int64_t outer, std::int64_t inner) { return outer == inner * next.size; };
    if (!axes.empty() && std::ranges::equal(axes.back().strides, next.strides, follows)) {
      axes.back() = {axes.back().size * next.size, next.strides};
    } else {
      axes.push_back(next);
    }
  }
  return axes;
}

Block Map::block_in(const Frame& frame) const {
  Block block = block_;
  block.starts.fill(frame.at(targets[0]));
  for (size_t i = 0; i < sources.size(); ++i) block.starts[i + 1] = frame.at(sources[i]);
  return block;
}

void Map::run(const Frame& frame, const Progress& progress) const {
  if (is_in_order_) return LocalStep::run(frame, progress);
  if (shifts_.empty()) return run_from(0, block_in(frame), frame.width(kink_));
  for (const auto& [to, from] : shifts_) {
    Block block = block_in(frame);
    advance(block, {to, from});
    run_from(0, block, frame.width(kink_));
  }
}

void Map::run_from(size_t axis, Block block, float width) const {
  if (axis == outer_.size()) return map_block(formula_, block, accumulates, width);
  for (std::int64_t i = 0; i < outer_[axis].size; ++i, advance(block, outer_[axis].strides))
    run_from(axis + 1, block, width);
}

void Map::run_on(const Frame& frame, Range range) const {
  if (formula_ == Formula::kCopy && !accumulates && frame.at(sources[0]) == frame.at(targets[0])) return;
  while (range.begin < range.end) {
    Block block = block_in(frame);
    const std::int64_t column = range.begin % block.length;
    const std::int64_t left = range.end - range.begin;
    advance(block, block.row_strides, range.begin / block.length);
    advance(block, block.strides, column);
    block.rows = column == 0 ? std::max<std::int64_t>(left / block.length, 1) : 1;
    block.length = std::min(block.length - column, left);
    map_block(formula_, block, accumulates, frame.width(kink_));
    range.begin += block.rows * block.length;
  }
}

double Map::cycles() const {
  constexpr double kRow = 15;
  const auto size = static_cast<double>(targets[0].size());
  const bool jumps = std::ranges::max(block_.strides) > 1;
  return static_cast<double>(std::max<size_t>(shifts_.size(), 1)) *
         (Step::cycles() + kRow * size / static_cast<double>(block_.length) + (jumps ? 2 * size : 0));
}

}  // namespace harrow::simd::channels
