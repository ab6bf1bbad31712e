#include "stepper/pace.h"

#include <gtest/gtest.h>

namespace harrow {
namespace {

class GpuEngine : public Engine {
 public:
  using Engine::Engine;
  [[nodiscard]] std::string_view name() const override { return "none"; }
  [[nodiscard]] bool on_gpu() const override { return true; }
  [[nodiscard]] int natural_batch(int /*threads*/) const override { return 1; }
  [[nodiscard]] double work(int /*lanes*/) const override { return 1; }
  [[nodiscard]] double lane_bytes() const override { return 4 * dimensions().values; }
  void evaluate(const Pass& /*pass*/) override {}
};

constexpr Dimensions kSmallDense{.inputs = 5, .flops = 7e4, .nodes = 14, .values = 610};
constexpr Dimensions kResNet{.inputs = 3072, .flops = 1.5e9, .nodes = 60, .values = 2e6, .convolves = true};

TEST(Pace, OnAGpuHasLongChunksAlsoForADeepNetwork) {
  const Pace small = pace_for(GpuEngine(kSmallDense), {});
  const Pace large = pace_for(GpuEngine(kResNet), {});
  EXPECT_EQ(std::tuple(small.lanes, small.steps, small.has_coarse_steps), std::tuple(16384, 32, false));
  EXPECT_EQ(std::tuple(large.lanes, large.steps, large.has_coarse_steps), std::tuple(256, 8, true));
  EXPECT_GT(small.in_flight, small.batches);
}

TEST(Pace, OnTheCpuIsThatOfAGpuIfSoAsked) {
  struct CpuEngine : GpuEngine {
    using GpuEngine::GpuEngine;
    [[nodiscard]] bool on_gpu() const override { return false; }
  };
  EXPECT_EQ(pace_for(CpuEngine(kSmallDense), {}).lanes, 1);
  EXPECT_EQ(pace_for(CpuEngine(kSmallDense), {.as_gpu = true}).lanes, 16384);
}

TEST(Pace, HasCudaGraphsUnlessTheUserDeclines) {
  EXPECT_TRUE(pace_for(GpuEngine(kSmallDense), {}).cuda_graphs);
  EXPECT_FALSE(pace_for(GpuEngine(kSmallDense), {.cuda_graphs = false}).cuda_graphs);
}

TEST(Pace, GivesTensorCoresToAWideNetworkWithoutAConvolution) {
  EXPECT_TRUE(
      pace_for(GpuEngine({.inputs = 784, .flops = 1.2e7, .nodes = 8, .values = 6200}), {}).has_coarse_steps);
}

TEST(Pace, FillsTheDeviceWithOneModelAndLeavesRoomForOthersUnlessTheUserChooses) {
  const auto bytes_among = [](int models) {
    const Pace pace = pace_for(GpuEngine(kResNet), {.device_bytes = 8e9, .models = models});
    return pace.batches * pace.lanes * pace.lane_bytes;
  };
  EXPECT_NEAR(bytes_among(1), 6.4e9, 1e8);
  EXPECT_NEAR(bytes_among(45), 1.6e9, 1e8);
  EXPECT_EQ(pace_for(GpuEngine(kResNet), {.lanes = 999, .device_bytes = 8e9}).lanes, 999);
}

}  // namespace
}  // namespace harrow
