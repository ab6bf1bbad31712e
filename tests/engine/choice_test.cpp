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

TEST(Choice, AutoTakesTheFastestEngineThatCovers) {
  ThreadPool pool(1);
  EXPECT_EQ(choose_engine("auto", model_of("Relu"), {pool}).name, "simd");
  EXPECT_EQ(choose_engine("auto", model_of("Relu"), {pool, 0}).name, "torch");
  EXPECT_EQ(choose_engine("auto", model_of("MatMul"), {pool}).name, "torch");
  const EngineChoice fallback = choose_engine("auto", model_of("Det"), {pool});
  EXPECT_EQ(fallback.name, "ort");
  EXPECT_THAT(fallback.reason, ::testing::HasSubstr("Det"));
}

TEST(Choice, ANamedEngineIsNeverSwappedSilently) {
  ThreadPool pool(1);
  EXPECT_THAT([&] { choose_engine("simd", model_of("MatMul"), {pool}); },
              rejects_with("m.onnx: the simd engine cannot"));
}

}  // namespace
}  // namespace harrow::testing
