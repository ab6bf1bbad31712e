#pragma once

#include <vector>

#include "engine/simd/products.h"
#include "engine/simd/program.h"

namespace harrow::simd {

/// A run of slots and the instructions that fill it. Stages lie one after the other from slot 0.
struct Stage {
  int first = 0;
  int count = 0;
  /// Empty for the input. Only a grouped convolution has several.
  std::vector<Instruction> instructions;
  /// What each Product among them was made from.
  std::vector<LayerPlan> plans;
  /// Of the ReLU that its instructions apply, if they do. differentiate() settles the offset.
  Rectifier rectifier;

  [[nodiscard]] bool is_rectified() const { return rectifier.kink != kNoKink; }
};

/// Null unless it has one.
Write* write_of(Instruction& instruction);

/// So many consecutive slots.
std::vector<int> run_of(int first, int count);

/// `matrices` lie one after the other, row-major.
std::vector<int> transpose_each(const std::vector<int>& matrices, int rows, int columns);

/// The position in `stages` of the one that holds `slot`.
size_t stage_holding(const std::vector<Stage>& stages, int slot);

/// The instructions that carry the gradient from stage `output` back to the first. `program` needs its sizes,
/// and gets its extra slots.
std::vector<Instruction> differentiate(std::vector<Stage>& stages, size_t output, Program& program);

}  // namespace harrow::simd
