#include "stepper/pace.h"

#include <algorithm>

#include "engine/gpu_cost.h"
#include "stepper/kernel/kernel_stepper.h"

namespace harrow {
namespace {

/// Only then can an easy row be done with in a few passes.
bool steps_large_lanes(const Engine& engine) {
  return engine.has_gradients() && engine.tile_lanes() == 1 && engine.dimensions().is_large();
}

Pace cpu_pace(const Engine& engine, const PaceRequest& request) {
  constexpr int kSteps = 8;
  /// Large models take shorter chunks, so that signals and deadlines are seen in time.
  constexpr double kLongestWork = 1e11;
  constexpr double kFloatsPerInput = 12;  // six buffers, and two boxes and seeds in the tables
  constexpr double kRotatingLanes = 16;
  constexpr double kRotatingBytes = 400 << 20;
  const int least_lanes = std::min(engine.natural_batch(1), 16);
  const Dimensions& size = engine.dimensions();
  Pace pace{.lanes = static_cast<int>(request.lanes.value_or(engine.natural_batch(request.threads))),
            .tile_lanes = engine.tile_lanes(),
            .thread_lanes = engine.splits_lanes() ? 1 : request.threads,
            .has_coarse_steps = engine.anchor_bytes() > 0,
            .mixes_precisions = true,
            .state_bytes = sizeof(float) * kFloatsPerInput * size.inputs + engine.anchor_bytes(),
            .scratch_bytes = engine.lane_bytes()};
  if (const double fit = request.host_bytes / (pace.state_bytes + pace.scratch_bytes);
      !request.lanes && fit > 0) {
    const int unit = fit >= engine.natural_batch(1) ? engine.natural_batch(1) : least_lanes;
    pace.most_lanes = std::max(static_cast<int>(std::min<double>(fit, INT_MAX)) / unit, 1) * unit;
    pace.is_cramped = pace.lanes > pace.most_lanes;
    pace.lanes = std::min(pace.lanes, pace.most_lanes);
  }
  if (steps_large_lanes(engine)) {
    const double rotating = std::min(kRotatingLanes, kRotatingBytes / pace.state_bytes);
    pace.rotation = std::max(std::min(static_cast<int>(rotating), pace.most_lanes) / pace.lanes, 1);
    pace.reports_starts = true;
    return pace;
  }
  const double work = engine.work(std::max(engine.natural_batch(1), pace.lanes / request.threads));
  pace.steps = static_cast<int>(std::clamp<double>(kLongestWork / work, 1, kSteps));
  return pace;
}

Pace gpu_pace(const Engine& engine, const PaceRequest& request) {
  constexpr int kBatches = 2;
  constexpr int kInFlight = 4;
  constexpr double kHostFloatsPerInput = 3;
  constexpr double kSpareFloats = 1 << 24;
  constexpr double kMostSpareEntries = 1 << 14;
  constexpr double kFloatsPerInput = 32;  // the lane's state, the tables, and the random numbers of a start
  const Dimensions& size = engine.dimensions();
  const double lane_bytes =
      Pace::kRecordings * engine.lane_bytes() + sizeof(float) * kFloatsPerInput * size.inputs;
  // Half a batch more is for the fine lanes and the points.
  const double batches = std::min(request.models, kInFlight) * (kBatches + 0.5);
  double lanes = gpu_batch(size);
  if (request.device_bytes > 0) lanes = std::clamp(request.device_bytes / (batches * lane_bytes), 1.0, lanes);
  Pace pace{.lanes = static_cast<int>(request.lanes.value_or(static_cast<int>(lanes))),
            .batches = kBatches,
            .in_flight = kInFlight,
            .has_coarse_steps = gains_from_coarse_steps(size) && engine.has_tensor_cores(),
            .reports_starts = steps_large_lanes(engine),
            .spare_entries = static_cast<size_t>(std::min(kSpareFloats / size.inputs, kMostSpareEntries)),
            .lane_bytes = lane_bytes,
            .state_bytes = sizeof(float) * kHostFloatsPerInput * size.inputs,
            .cuda_graphs = request.cuda_graphs};

  // Long chunks spare the host, but no episode is shorter than a chunk, and no deadline is seen inside one.
  constexpr double kUsualSeconds = 0.05;
  constexpr double kLongestSeconds = 1;
  constexpr double kFewSteps = 8;
  constexpr double kMostSteps = 32;
  const double step = gpu_seconds(size, pace.lanes);
  pace.steps = static_cast<int>(
      std::clamp(kUsualSeconds / step, std::clamp(kLongestSeconds / step, 1.0, kFewSteps), kMostSteps));
  return pace;
}

/// One batch about fills a large GPU. A step takes microseconds, so chunks are long, or the host could not
/// keep up with their episodes. Many models are under way, so that they can share launches.
Pace kernel_pace(const kernel::Layout& layout, const PaceRequest& request) {
  constexpr int kBlocks = 128;
  const auto record_bytes = static_cast<double>(sizeof(float) * layout.record_floats);
  return {.lanes = static_cast<int>(request.lanes.value_or(kBlocks * layout.lanes)),
          .steps = 128,
          .batches = 2,
          .in_flight = kernel::kMostJobs,
          .lane_bytes = record_bytes,
          .state_bytes = record_bytes};
}

}  // namespace

Pace pace_for(const Engine& engine, const PaceRequest& request) {
  if (request.kernel != nullptr) return kernel_pace(request.kernel->network.layout, request);
  const bool as_gpu = engine.on_gpu() || (request.as_gpu && engine.has_gradients());
  return as_gpu ? gpu_pace(engine, request) : cpu_pace(engine, request);
}

}  // namespace harrow
