#pragma once

#include <climits>
#include <cstdint>
#include <optional>

#include "engine/engine.h"

namespace harrow {

namespace kernel {
struct Binding;
}

/// How a stepper wants to be fed.
struct Pace {
  int lanes = 1;
  /// Of a chunk with gradients.
  int steps = 1;
  /// So many neighbouring lanes run faster if they share a box.
  int tile_lanes = 1;
  /// With fewer lanes, threads would be idle.
  int thread_lanes = 1;
  /// The batches that one model may have, so that the host serves one while the other runs.
  int batches = 1;
  /// The batches that take turns where only one runs at a time, so that easy rows do not wait for hard ones.
  int rotation = 1;
  /// The chunks of all models that may be under way at once. With 1, each is taken in as soon as it starts.
  int in_flight = 1;
  /// A coarse chunk is faster.
  bool has_coarse_steps = false;
  /// Some lanes of a coarse chunk can run in float32, at no cost to the others.
  bool mixes_precisions = false;
  /// How far its margins may be off. The search measures that.
  float coarse_error = 0;
  /// A pass is too dear to spend on a row's centre alone, so Outcome has the outputs at the lanes' starts.
  bool reports_starts = false;
  /// The boxes and seeds that are worth keeping on the device while no lane needs them.
  size_t spare_entries = 0;
  /// An estimate of the device's memory that each lane takes. 0 on the CPU.
  double lane_bytes = 0;
  /// The same for the host's: what the lane keeps, and the network's values, whose room all models share.
  double state_bytes = 0;
  double scratch_bytes = 0;
  /// PaceRequest::host_bytes has left fewer lanes than the threads could use.
  bool is_cramped = false;
  /// How many it has room for, which no strategy may exceed.
  int most_lanes = INT_MAX;
  /// See PaceRequest.
  bool cuda_graphs = true;

  /// The kinds of chunk that a GPU keeps recorded for each batch.
  static constexpr int kRecordings = 2;

  /// The gain of margin that coarse steps may round away. Those that mix precisions have anchors, and keep
  /// it.
  [[nodiscard]] float hidden_gain() const { return mixes_precisions ? 0 : coarse_error; }
  /// The lanes of one more batch, for the episodes that need float32.
  [[nodiscard]] int fine_lanes() const { return has_coarse_steps && !mixes_precisions ? (lanes + 7) / 8 : 0; }
};

struct PaceRequest {
  int threads = 1;
  /// The user's choice of lanes.
  std::optional<std::int64_t> lanes;
  /// What all models together may take of a GPU's memory; 0 for no limit.
  double device_bytes = 0;
  /// What the lanes may take of the host's, unless the user has chosen them; 0 for no limit.
  double host_bytes = 0;
  /// Not null if the chunk kernel runs the model.
  const kernel::Binding* kernel = nullptr;
  /// Those that share the device.
  int models = 1;
  /// An engine with gradients gets a GPU's pace also on the CPU.
  bool as_gpu = false;
  /// On a GPU, the tensor stepper replays each chunk as one CUDA graph.
  bool cuda_graphs = true;
};

/// That of the chunk kernel, or else of a CPU or a GPU, by where `engine` runs.
Pace pace_for(const Engine& engine, const PaceRequest& request);

}  // namespace harrow
