#include "engine/benchmark.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <vector>

#include "engine/ort/replayer.h"
#include "engine/simd/kernels.h"
#include "support/random.h"
#include "support/stopwatch.h"

namespace harrow {
namespace {

std::vector<float> random_values(size_t count) {
  Random random(count);
  std::vector<float> values(count);
  for (float& value : values) value = random.uniform();
  return values;
}

/// The rate of `work`, which returns how much it did: the best of a few spells, as others may disturb any
/// one.
template <typename Work>
double best_rate(double seconds, const Work& work) {
  constexpr int kSpells = 3;
  work();  // warms caches and allocators
  double best = 0;
  for (int spell = 0; spell < kSpells; ++spell) {
    const Stopwatch clock;
    double done = work();
    while (clock.seconds() < seconds / kSpells) done += work();
    best = std::max(best, done / clock.seconds());
  }
  return best;
}

}  // namespace

Speed measure_speed(Engine& engine, int threads, double seconds) {
  constexpr int kLargestBatch = 16384;
  const Dimensions& size = engine.dimensions();
  Speed best;
  int misses = 0;
  for (int batch = 8 * threads; batch <= kLargestBatch && misses < 3; batch *= 2) {
    const auto lanes = static_cast<size_t>(batch);
    const std::vector<float> inputs = random_values(lanes * size.inputs);
    const std::vector<float> weights = random_values(lanes * size.outputs);
    const std::vector<float> softness(lanes, 0.3F);
    std::vector<float> outputs(weights.size());
    std::vector<float> gradients(inputs.size());
    const double rate = best_rate(seconds, [&] {
      engine.evaluate({batch, inputs, outputs, gradients, weights, softness});
      return static_cast<double>(batch);
    });
    misses = rate > 1.02 * best.evaluations_per_second ? 0 : misses + 1;
    if (rate > best.evaluations_per_second) best = {rate, batch};
    if (batch / rate > seconds && batch >= engine.natural_batch(threads)) break;
  }
  return best;
}

double measure_error(Engine& engine, const Model& model) {
  constexpr size_t kPoints = 7;
  const auto input_count = static_cast<size_t>(engine.dimensions().inputs);
  const auto output_count = static_cast<size_t>(engine.dimensions().outputs);
  const std::vector<float> inputs = random_values(kPoints * input_count);
  std::vector<float> outputs(kPoints * output_count);
  engine.evaluate({.lanes = kPoints, .inputs = inputs, .outputs = outputs});
  const Replayer replayer(model);
  std::vector<double> errors;
  for (size_t point = 0; point < kPoints; ++point) {
    const std::span given = std::span(inputs).subspan(point * input_count, input_count);
    const std::vector<double> expected =
        flatten(replayer.run(replayer.shape_inputs(std::vector<double>(given.begin(), given.end()))));
    if (expected.size() != output_count) return std::numeric_limits<double>::infinity();
    double largest = std::numeric_limits<float>::min();
    double furthest = 0;
    for (size_t i = 0; i < output_count; ++i) {
      if (!std::isfinite(expected[i])) continue;
      const double distance = std::abs(expected[i] - outputs[point * output_count + i]);
      largest = std::max(largest, std::abs(expected[i]));
      furthest =
          std::isnan(distance) ? std::numeric_limits<double>::infinity() : std::max(furthest, distance);
    }
    errors.push_back(furthest / largest);
  }
  std::ranges::sort(errors);
  return errors[kPoints / 2];
}

double measure_peak(ThreadPool& pool, double seconds) {
  constexpr size_t kRounds = 1 << 16;
  return best_rate(seconds, [&] {
    std::atomic<double> operations = 0;
    pool.for_each(64 * static_cast<size_t>(pool.size()),
                  [&](size_t, int) { operations += simd::spin_multipliers(kRounds); });
    return operations.load();
  });
}

}  // namespace harrow
