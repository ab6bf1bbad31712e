#include "engine/simd/channels/channel_engine.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/simd/channels/onednn.h"
#include "engine/simd/pages.h"

namespace harrow {
namespace simd::channels {
namespace {

class ChannelTile : public Tile {
 public:
  explicit ChannelTile(const Program& program) : Tile(1), program_(program) {}

  void enter() override {
    float* memory = thread_memory(program_.floats + program_.kink_ends.size());
    if (memory == memory_) return;
    memory_ = memory;
    frame_.buffers.clear();
    for (const Buffer& buffer : program_.buffers)  // no step writes to a constant
      frame_.buffers.push_back(buffer.values ? const_cast<float*>(buffer.values->data())
                                             : memory + buffer.place);
    const std::vector<float*>& at = frame_.buffers;
    buffers() = {at[program_.inputs],         memory + program_.floats, at[program_.outputs],
                 at[program_.output_weights], at[program_.gradients],   at[program_.neurons]};
    frame_.widths = widths();
  }

  void drop_anchor() override { is_anchored_ = is_out_of_range_ = false; }

  void forward(const Forward& how) override {
    frame_.gradients = how.gradients;
    frame_.reading = how.neurons.value_or(NeuronReading::kPeak);
    const Observation observation = how.neurons ? Observation::kNeurons : Observation::kNone;
    if (how.coarse && !is_out_of_range_) {
      frame_.anchor = anchor_.at_least<Half>(program_.anchor_size);
      run_forward(std::exchange(is_anchored_, true) ? Precision::kCoarse : Precision::kAnchoring,
                  observation);
      // That may be the fault of an anchor that a float16 cannot hold.
      is_out_of_range_ =
          !std::ranges::all_of(values_of(program_.outputs), [](float y) { return std::isfinite(y); });
      if (!is_out_of_range_) return;
    }
    run_forward(Precision::kExact, observation);
  }

  void forward_for_differences(std::span<float> differences) override {
    frame_.gradients = false;
    run_forward(Precision::kExact, Observation::kKinks);
    const std::span<const float> samples = values_of(program_.kink_samples);
    for (std::int64_t kink = 0, first = 0; kink < std::ssize(differences);
         first = program_.kink_ends[kink++]) {
      double sum = 0;
      for (std::int64_t i = first; i < program_.kink_ends[kink]; ++i)
        sum += std::abs(samples[i] - earlier_[i]);
      differences[kink] = static_cast<float>(sum / static_cast<double>(program_.kink_ends[kink] - first));
    }
    earlier_.assign(samples.begin(), samples.end());
  }

  void backward() override {
    for (const Chain& chain : program_.backward) chain.run(frame_, Observation::kNone);
  }

 private:
  [[nodiscard]] std::span<const float> values_of(int buffer) const {
    return {frame_.buffers[buffer], static_cast<size_t>(program_.buffers[buffer].size)};
  }

  void run_forward(Precision precision, Observation observation) {
    frame_.precision = precision;
    for (const Chain& chain : program_.forward) chain.run(frame_, observation);
  }

  const Program& program_;
  float* memory_ = nullptr;
  Frame frame_;
  Pages anchor_;
  bool is_anchored_ = false;
  bool is_out_of_range_ = false;
  /// The samples of the last forward_for_differences().
  std::vector<float> earlier_;
};

}  // namespace
}  // namespace simd::channels

ChannelEngine::ChannelEngine(const Graph& graph, simd::channels::Program program, ThreadPool& pool)
    : SimdEngine(dimensions_of(graph), pool), program_(std::move(program)), work_(work_of(program_)) {}

double ChannelEngine::work_of(const simd::channels::Program& program) {
  constexpr double kOperationsPerFloat = 3.5;  // in a cycle: two multiply-adds, nearly always
  constexpr double kCyclesPerInput = 1;        // the stepper's
  const auto inputs = static_cast<double>(program.buffers[program.inputs].size);
  return (program.cycles() + kCyclesPerInput * inputs) * kOperationsPerFloat *
         simd::channels::Processor::here().floats;
}

int ChannelEngine::natural_batch(int threads) const {
  // A thread of a small network takes several lanes, so that the host's work for a chunk costs little.
  constexpr double kWorkPerThread = 1e9;
  constexpr double kMostLanes = 16;
  return threads * (dimensions().is_large()
                        ? 1
                        : static_cast<int>(std::clamp(kWorkPerThread / work_, 1.0, kMostLanes)));
}

double ChannelEngine::lane_bytes() const {
  return sizeof(float) * static_cast<double>(program_.floats) / natural_batch(1);
}

double ChannelEngine::anchor_bytes() const {
  return sizeof(simd::channels::Half) * static_cast<double>(program_.anchor_size);
}

std::unique_ptr<simd::Tile> ChannelEngine::make_tile() const {
  return std::make_unique<simd::channels::ChannelTile>(program_);
}

}  // namespace harrow
