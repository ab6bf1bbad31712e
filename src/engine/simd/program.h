#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <variant>
#include <vector>

#include "model/graph.h"

/// The tuned CPU engine. A *tile* of lanes goes through the whole network and back while it is in cache. Its
/// memory is an array of *slots*: one slot holds one element of one value for every lane of the tile, so
/// every instruction works on full vectors, whatever the layer's shape. A slot's gradient lies
/// `Program::slots` on.
///
/// A slot is *dead* while it is known to be zero in every lane. Lanes that share a box leave most ReLUs off,
/// so most slots are dead, and instructions skip them.
namespace harrow::simd {

/// The lanes of a tile. That of a dense network is wide, so that a weight, once loaded, serves several
/// vectors. A convolution gets the same from neighbouring pixels, and its larger values favour a narrow tile,
/// whose slots are one cache line each.
constexpr int kWideTile = 64;
constexpr int kNarrowTile = 16;

constexpr int kNoKink = -1;

/// A ReLU that is a part of the instruction before it.
struct Rectifier {
  int kink = kNoKink;
  /// From a slot that an instruction writes to the one that keeps the ReLU's slope.
  int offset = 0;
};

/// How an instruction stores its results.
struct Write {
  /// Add to what the slots hold.
  bool accumulate = false;
  /// Apply ReLU, and keep its slope.
  bool rectify = false;
  /// The slots are the gradient of rectified ones, and now complete: apply ReLU's slope.
  bool mask = false;
  /// For either of those.
  Rectifier rectifier;
  /// Unless this is 0, first add the slots that lie so far on, as a residual connection does.
  int addend = 0;
};

struct alignas(64) CacheLine {
  static constexpr int kFloats = 16;
  std::array<float, kFloats> floats;
};

/// A dense or convolution layer, or its transpose. Each *column* (a pixel, or a row of a matrix) is `width`
/// slots, computed from `depth` slots for each of its taps.
struct Product {
  /// Columns that use the same taps. Padding and strides thus cost no arithmetic.
  struct Group {
    std::vector<int> taps;
    std::vector<int> targets;  // [column]
    std::vector<int> sources;  // [column][tap]
  };
  /// Outputs that are computed together, in registers.
  struct Block {
    int first;
    int height;
  };

  int depth = 0;
  int width = 0;
  int taps = 0;
  /// From one slot of a column to the next.
  int source_step = 1;
  int target_step = 1;
  std::vector<Block> blocks;
  /// The weights are [panel][tap][depth][output in panel]. A *panel* is one or more blocks, and has room for
  /// so many outputs.
  int panel = 0;
  std::vector<CacheLine> lines;
  /// Where each output's first weight lies.
  std::vector<std::ptrdiff_t> weight_starts;
  std::vector<float> bias;
  std::vector<Group> groups;
  Write write;
  /// If it has one: a target can be left at zero while the slot that lies so far on is dead.
  std::optional<int> gate;
  /// A few columns of each side, which tell about how many slots are dead.
  std::vector<int> sampled_sources, sampled_targets;
  /// Otherwise zero times a weight is not zero, and nothing can be skipped.
  bool has_finite_weights = true;
  /// Only Mixes lie between it and the inputs; see Fold.
  bool is_first_layer = false;

  /// The weight of each further input, and tap, lies `panel` on.
  [[nodiscard]] const float* weights_of(size_t output) const {
    return reinterpret_cast<const float*>(lines.data()) + weight_starts[output];
  }
};

/// A product of two computed matrices, for each of a batch. Its factors are lists of slots.
struct MatrixProduct {
  int rows = 0;
  int depth = 0;
  int columns = 0;
  std::vector<int> left;     // [batch][row][depth]
  std::vector<int> right;    // [batch][column][depth]
  std::vector<int> targets;  // [batch][row][column]
  /// Add to what the slots hold.
  bool accumulate = false;
};

/// For each of a run of targets, a list of slots.
struct Rows {
  std::vector<int> ends;
  std::vector<int> sources;

  [[nodiscard]] int size() const { return static_cast<int>(ends.size()); }
  [[nodiscard]] int begin(int row) const { return row == 0 ? 0 : ends[row - 1]; }
  void end_row() { ends.push_back(static_cast<int>(sources.size())); }
};

/// A sparse linear map: copies, scaling, sums, averages, and layers whose weights are nearly all zero.
struct Mix {
  int target = 0;
  Rows rows;
  std::vector<float> weights;  // one for each source
  std::vector<float> bias;     // one for each row
  Write write;
};

/// The greatest of each row.
struct Maximum {
  int target = 0;
  Rows rows;
  int kink = kNoKink;
};

/// The product, masked product or quotient of each row's two sources.
struct Pairwise {
  int target = 0;
  Rows rows;
  op::Binary::Kind kind = op::Binary::Kind::kMultiply;
};

/// A function of `count` consecutive slots.
template <typename Function>
struct Map {
  int target = 0;
  int source = 0;
  int count = 0;
  Function function;
  int kink = kNoKink;
};

struct SoftmaxRows {
  int length = 0;
};

/// See op::Lookup.
struct Lookup {
  int target = 0;
  op::Lookup function;
  int width = 0;
  /// The indices of one table.
  int count = 0;
  std::vector<int> indices;
  /// Empty where the tables are constant.
  std::vector<int> tables;
  int kink = kNoKink;
};

/// The indices of the `count` greatest of each row; see op::Rank.
struct Rank {
  int target = 0;
  Rows rows;
  int count = 0;
};

/// Adds the gradient of a forward instruction to that of its sources.
template <typename Forward>
struct Gradient {
  Forward of;
};

/// The same for a Maximum whose rows take each slot of one stage once, as most pooling does. It writes that
/// stage's gradient in one pass.
struct Unpool {
  Maximum of;
  Write write;
};

/// Sets only flags: each of a run of targets is live if any slot of its row is. See Product::gate.
struct Gate {
  int target = 0;
  Rows rows;
};

/// Applies ReLU's slope to `count` slots of a gradient, where no Write can.
struct Mask {
  int first = 0;
  int count = 0;
  Rectifier rectifier;
};

struct Clear {
  int first = 0;
  int count = 0;
};

using Instruction =
    std::variant<Product, MatrixProduct, Mix, Maximum, Pairwise, Map<op::Unary>, Map<op::Step>,
                 Map<SoftmaxRows>, Lookup, Rank, Gradient<Lookup>, Gradient<Maximum>, Gradient<Pairwise>,
                 Gradient<Map<op::Unary>>, Gradient<Map<op::Step>>, Gradient<Map<SoftmaxRows>>, Unpool, Gate,
                 Mask, Clear>;

/// A graph, compiled. The inputs are the first slots, and the outputs start at `output`, both row-major.
struct Program {
  /// Lanes in a tile. It does not depend on the processor, so neither does a search's course.
  int lanes = 0;
  /// Slots for values. As many follow for their gradients.
  int slots = 0;
  /// These come last, and serve ReLUs' slopes and Gates.
  int extra_slots = 0;
  int inputs = 0;
  int outputs = 0;
  int output = 0;
  std::vector<Instruction> forward;
  std::vector<Instruction> backward;
  /// The slots of each neuron.
  Rows neurons;
  /// Where the neurons of each layer end.
  std::vector<int> layer_ends;
  /// The slots that each Kink reads.
  Rows kinks;
};

}  // namespace harrow::simd
