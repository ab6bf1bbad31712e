#include "engine/benchmark.h"

#include <algorithm>
#include <atomic>
#include <vector>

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
    const std::vector<float> widths(lanes * size.kinks.size(), 0.3F);
    std::vector<float> outputs(weights.size());
    std::vector<float> gradients(inputs.size());
    const double rate = best_rate(seconds, [&] {
      engine.evaluate({batch, inputs, outputs, gradients, weights, widths});
      return static_cast<double>(batch);
    });
    misses = rate > 1.02 * best.evaluations_per_second ? 0 : misses + 1;
    if (rate > best.evaluations_per_second) best = {rate, batch};
    if (batch / rate > seconds && batch >= engine.natural_batch(threads)) break;
  }
  return best;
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
