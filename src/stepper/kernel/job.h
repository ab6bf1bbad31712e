#pragma once

#include "spec/margin_view.h"
#include "stepper/step_rule.h"

/// The kernel stepper. One block of a GPU's threads takes some lanes of a small dense network through a whole
/// chunk, with the weights and all values in shared memory. This header has what the host and the kernel
/// agree on.
// NOLINTBEGIN(modernize-avoid-c-arrays): see support/freestanding.h
namespace harrow::kernel {

constexpr int kThreads = 256;
/// A thread computes so many neurons in as many lanes. Layers are padded with zeros to a multiple of it.
constexpr int kQuad = 4;
constexpr int kMostLayers = 16;
/// Of one launch, whose arguments must fit in 4 KiB.
constexpr int kMostJobs = 48;

struct Layer {
  int depth;
  int width;
  /// In shared memory: its weights as [padded depth][padded width], and its bias.
  int weights;
  int bias;
  /// Its ReLU's number among the kinks, and its slopes in shared memory; -1 without one.
  int kink;
  int slopes;
  /// The ReLU's slope below zero.
  float leak;
  int first_neuron;
};

/// A network, and where a block keeps it. Places in shared memory count floats, and this lies at 0.
struct alignas(16) Layout {
  int inputs;
  int outputs;
  int kinks;
  int neurons;
  int layer_count;
  /// Of a block.
  int lanes;
  /// Of one lane's record. It is odd, so that neighbouring lanes use different banks.
  int record_floats;

  int weights;
  /// [element][lane]: the network's input, the margin's direct gradient, two buffers that the layers write in
  /// turn, and two rows for each kink.
  int points;
  int direct;
  int buffers[2];
  int ramps;
  int records;
  int end;

  Layer layers[kMostLayers];
};

/// The head of a lane's record; see Lane. Whole numbers are kept as floats too. Then come the arrays.
struct Episode {
  float box;
  float margin_function;
  float size;
  float decay_steps;
  StepRule rule;
  float blend;
  float is_observed;
  float steps;
  float best_margin;
  float best_alternative;
  float nonfinite;
};

/// A lane's state. It goes to the device and back with each chunk, so the device keeps nothing.
class Record {
 public:
  static constexpr int kHeadFloats = sizeof(Episode) / sizeof(float);

  static int floats_for(int inputs, int kinks) {
    return (kHeadFloats + LaneArrays::kCount * inputs + 2 * kinks) | 1;
  }

  Record(float* records, int lane, const Layout& layout)
      : floats_(records + static_cast<long>(lane) * layout.record_floats),
        inputs_(layout.inputs),
        kinks_(layout.kinks) {}

  [[nodiscard]] Episode& episode() const { return *reinterpret_cast<Episode*>(floats_); }
  [[nodiscard]] LaneArrays arrays() const { return LaneArrays::at(floats_ + kHeadFloats, inputs_); }
  // By kink.
  [[nodiscard]] float* widths() const { return floats_ + kHeadFloats + LaneArrays::kCount * inputs_; }
  [[nodiscard]] float* cooling() const { return widths() + kinks_; }

 private:
  float* floats_;
  int inputs_;
  int kinks_;
};

/// One source of a dependent input; see InputConstraint. Those of one input follow each other.
struct Dependence {
  int input;
  int source;
  float coefficient;
  float lower;
  float upper;
};

/// Where a MarginFunction's arrays lie among the goals, in bytes.
struct MarginEntry {
  int terms;
  int rows;
  int alternative_ends;
  int alternatives;
};

/// The same for a box's dependences.
struct BoxEntry {
  int dependences;
  int count;
};

/// One chunk of one model. The pointers are the device's.
struct Job {
  /// The weights follow it.
  const Layout* layout;
  float* records;
  /// [block][neuron]: receives the first lane in which the neuron fires in the last step, or -1.
  int* firings;
  /// A MarginEntry for each margin function, at `box_entries` a BoxEntry for each box, and what they point
  /// to.
  const char* goals;
  int box_entries;
  int lanes;
  int blocks;
  int steps;
  /// Above which a neuron fires.
  float threshold;
  bool gradients;
  bool last_counts_only;
};

/// The kernel's argument. The blocks of the jobs follow each other.
struct Jobs {
  Job all[kMostJobs];
};

}  // namespace harrow::kernel
// NOLINTEND(modernize-avoid-c-arrays)
