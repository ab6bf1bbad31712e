#include <limits>

#include "engine/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/simd/neuron_kernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace harrow::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Tag>;
constexpr Tag kTag;

/// The neurons from `first` to `end`, in one vector of lanes. `arena` and `values` start at those lanes.
void read_layer(const Rows& neurons, int first, int end, NeuronReading reading, const Arena& arena,
                float* values) {
  const auto place = [&](int neuron) { return values + static_cast<std::ptrdiff_t>(neuron) * arena.lanes; };
  Vector least = hn::Set(kTag, std::numeric_limits<float>::infinity());
  Vector most = hn::Neg(least);
  for (int neuron = first; neuron < end; ++neuron) {
    const auto slots = std::span(neurons.sources).first(neurons.ends[neuron]).subspan(neurons.begin(neuron));
    Vector total = hn::Zero(kTag);
    if (reading == NeuronReading::kPeak && slots.size() > 1) {
      for (const int slot : slots) total = hn::Max(total, hn::Abs(hn::Load(kTag, arena.value(slot))));
    } else {
      for (const int slot : slots) {
        const Vector element = hn::Load(kTag, arena.value(slot));
        total += element;
        least = hn::Min(least, element);
        most = hn::Max(most, element);
      }
      if (slots.size() > 1) total /= hn::Set(kTag, static_cast<float>(slots.size()));
    }
    hn::StoreU(total, kTag, place(neuron));
  }
  for (int neuron = first; neuron < end && reading == NeuronReading::kScaled; ++neuron) {
    const Vector scaled = (hn::LoadU(kTag, place(neuron)) - least) / (most - least);
    hn::StoreU(hn::IfThenElseZero(most > least, scaled), kTag, place(neuron));
  }
}

void read_neurons(const Program& program, NeuronReading reading, const Arena& arena, float* values) {
  for (int lane = 0; lane < arena.lanes; lane += static_cast<int>(hn::MaxLanes(kTag))) {
    Arena lanes = arena;
    lanes.data += lane;
    int first = 0;
    for (const int end : program.layer_ends) {
      read_layer(program.neurons, first, end, reading, lanes, values + lane);
      first = end;
    }
  }
}

}  // namespace
}  // namespace harrow::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace harrow::simd {

HWY_EXPORT(read_neurons);

void read_neurons(const Program& program, NeuronReading reading, const Arena& arena, float* values) {
  HWY_DYNAMIC_DISPATCH(read_neurons)(program, reading, arena, values);
}

}  // namespace harrow::simd
#endif
