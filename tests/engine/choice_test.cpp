#include "engine/choice.h"

#include "testing/model_maker.h"
#include "testing/scratch.h"

namespace harrow::testing {
namespace {

Model model_of(const std::string& type) {
  ModelMaker maker;
  const std::string x = maker.input({2, 2});
  return parse_model(maker.finish({maker.node(type, type == "MatMul" ? std::vector{x, x} : std::vector{x})}),
                     "m.onnx");
}

Model too_large_for_tiles() {
  ModelMaker maker;
  std::string x = maker.input({1, 1 << 20});
  for (int layer = 0; layer < 33; ++layer) x = maker.node("Tanh", {x});
  return parse_model(maker.finish({x}), "m.onnx");
}

TEST(Choice, AutoTakesTheFastestEngineThatCovers) {
  ThreadPool pool(1);
  EXPECT_EQ(choose_engine("auto", model_of("Relu"), {pool}).name, "simd");
  EXPECT_EQ(choose_engine("auto", model_of("Relu"), {pool, 0}).name, "torch");
  EXPECT_EQ(choose_engine("auto", model_of("MatMul"), {pool}).name, "simd");
  EXPECT_EQ(choose_engine("auto", too_large_for_tiles(), {pool}).name, "simd");
  const EngineChoice fallback = choose_engine("auto", model_of("Det"), {pool});
  EXPECT_EQ(fallback.name, "ort");
  EXPECT_THAT(fallback.reason, ::testing::HasSubstr("Det"));
}

TEST(Choice, WideLayersAndLargeModelsHaveTheirChannelsInnermost) {
  const auto reason_for = [](std::int64_t channels, std::int64_t side) {
    ThreadPool pool(1);
    ModelMaker maker;
    std::string x = maker.input({1, channels, side, side});
    for (int layer = 0; layer < 4; ++layer)
      x = maker.node("Relu", {maker.node("Conv", {x, maker.weights({channels, channels, 3, 3})},
                                         {{"pads", Shape(4, 1)}})});
    const EngineChoice choice = choose_engine("auto", parse_model(maker.finish({x}), "m.onnx"), {pool});
    EXPECT_EQ(choice.name, "simd");
    return choice.reason;
  };
  EXPECT_THAT(reason_for(4, 8), ::testing::HasSubstr("the lanes innermost"));
  EXPECT_THAT(reason_for(128, 16), ::testing::HasSubstr("the channels innermost"));
  EXPECT_THAT(reason_for(4, 256), ::testing::HasSubstr("the channels innermost"));
}

TEST(Choice, AnOptionalGpuIsTakenOnlyWhereItIsExpectedToBeFaster) {
  ThreadPool pool(2);
  const Hardware hardware{.pool = pool, .gpu = 0, .gpu_is_optional = true};
  ModelMaker maker;
  const Model model = parse_model(maker.finish({maker.perceptron({5, 50, 50, 5})}), "m.onnx");
  const EngineChoice large = choose_engine("auto", model, hardware);
  const EngineChoice small = choose_engine("auto", model, hardware, 4);
  EXPECT_EQ(large.name, "torch");
  EXPECT_THAT(large.reason, ::testing::HasSubstr("the GPU is expected to be"));
  EXPECT_EQ(small.name, "simd");
  EXPECT_THAT(small.reason, ::testing::HasSubstr("with a batch of 4, the CPU is expected to be"));
  EXPECT_EQ(choose_engine("auto", model, {pool, 0}, 4).name, "torch");
  EXPECT_EQ(choose_engine("auto", too_large_for_tiles(), hardware, 4).name, "torch");
}

TEST(Choice, ManyCoresBeatTensorOperationsOnASmallNetworkButNotTheChunkKernel) {
  ThreadPool pool(96);
  Hardware hardware{.pool = pool, .gpu = 0, .gpu_is_optional = true};
  ModelMaker maker;
  const Model model = parse_model(maker.finish({maker.perceptron({5, 50, 50, 50, 50, 50, 50, 5})}), "m.onnx");
  EXPECT_EQ(choose_engine("auto", model, hardware).name, "simd");
  hardware.fits_chunk_kernel = [](const Graph&) { return true; };
  EXPECT_EQ(choose_engine("auto", model, hardware).name, "torch");
  EXPECT_EQ(choose_engine("auto", model, hardware, 4).name, "simd");
}

TEST(Choice, ANamedEngineIsNeverSwappedSilently) {
  ThreadPool pool(1);
  EXPECT_THAT([&] { choose_engine("simd", model_of("Det"), {pool}); },
              rejects_with("m.onnx: the simd engine cannot"));
}

}  // namespace
}  // namespace harrow::testing
