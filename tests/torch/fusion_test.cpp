#include "torch/engine/fusion.h"

#include <ATen/ops/rand.h>
#include <gtest/gtest.h>

#include <numeric>

#include "support/random.h"
#include "torch/engine/gpu_fusion.h"

namespace harrow::testing {
namespace {

HARROW_FUSION(kMixture, (float a, float b, float c, float scale) { return within(a - b * scale, -1, c); });

/// It broadcasts to `shape`. Its axes lie in any order, and some have gaps or only one element.
at::Tensor oddly_laid_out(const std::vector<std::int64_t>& shape, Random& random) {
  std::vector<std::int64_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  for (int i = 1; i < std::ssize(order); ++i) std::swap(order[i], order[random.below(i + 1)]);
  std::vector<std::int64_t> sizes(shape.size());
  std::vector<std::int64_t> strides(shape.size());
  std::int64_t span = 1;
  for (const std::int64_t axis : order) {
    sizes[axis] = random.below(4) == 0 ? 1 : shape[axis];
    strides[axis] = span * (random.below(4) == 0 ? 2 : 1);
    span = strides[axis] * sizes[axis];
  }
  return at::rand({span}).to(random.below(3) == 0 ? at::kBFloat16 : at::kFloat).as_strided(sizes, strides);
}

TEST(Fusion, GivesWhatLibTorchsOperatorsGiveForAnyLayoutAndTypes) {
  at::manual_seed(1);
  Random random(1);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<std::int64_t> shape(1 + random.below(4));
    for (std::int64_t& size : shape) size = 1 + random.below(6);
    shape[random.below(static_cast<int>(shape.size()))] = 1 + random.below(1000);
    const at::Tensor a = oddly_laid_out(shape, random);
    const at::Tensor b = oddly_laid_out(shape, random);
    const at::Tensor c = oddly_laid_out(shape, random);
    const at::Tensor expected = (a.to(at::kFloat) - b.to(at::kFloat) * 2).clamp_min(-1).minimum(c);
    const at::Tensor result = fused(kMixture, {a, b, c}, {2});
    ASSERT_EQ(result.scalar_type(), (a + b + c).scalar_type());
    ASSERT_TRUE(result.equal(expected.to(result.scalar_type()))) << "trial " << trial;
  }
}

HARROW_FUSION(kSumAndSign, (float a, float b, float c) { return Both{a + b + c, a > 0.5F ? 7.0F : 0.0F}; });

TEST(Fusion, WritesTwoResultsOfAnyTypeInPlaceAndTakesAMissingOperandForZero) {
  const at::Tensor a = at::rand({3, 600}).to(at::kBFloat16).t();
  const at::Tensor b = at::rand({3});
  const at::Tensor sum = (a.to(at::kFloat) + b).to(at::kBFloat16);
  const at::Tensor sign = (a > 0.5).to(at::kByte) * 7;
  const at::Tensor second = at::empty({600, 3}, at::kByte);
  fused_into(a, second, kSumAndSign, {a, {}, b});
  EXPECT_TRUE(a.equal(sum));
  EXPECT_TRUE(second.equal(sign));
}

float scaled_sum(float a, float b, float scale) {
  return a + b * scale;
}

template <int Width, int Axes, typename First, typename Second>
void run_packs(const FusionLaunch& launch) {
  using namespace kernels;  // NOLINT(google-build-using-namespace)
  for (unsigned pack = 0; pack < launch.packs; ++pack)
    PackRunner<scaled_sum, Width, Axes, Packed<Bfloat16>, Absent, First, Second, Constant>(launch.elements,
                                                                                           pack)
        .run();
}

TEST(Fusion, HasAKernelForGpusThatReadsPacksWhereTheyAreAligned) {
  using namespace kernels;  // NOLINT(google-build-using-namespace)
  const auto check = [](const at::Tensor& a, const at::Tensor& b, const std::string& variant,
                        const auto& run) {
    const at::Tensor result = at::empty(a.sizes(), at::kBFloat16);
    at::TensorIterator tensors = at::TensorIteratorConfig()
                                     .check_all_same_dtype(false)
                                     .add_output(result)
                                     .add_input(a)
                                     .add_input(b)
                                     .build();
    const std::array<FusionPart, 5> parts = {{{0}, {}, {1}, {2}, {FusionPart::kConstant, 2}}};
    plan_fusion(tensors, parts, [&](const FusionLaunch& launch) {
      std::string expected = variant + ", Constant";
      ASSERT_EQ(launch.variant, expected.replace(expected.find(';'), 1, ", Packed<Bfloat16>, Absent,"));
      run(launch);
    });
    EXPECT_TRUE(result.equal((a + b * 2).to(at::kBFloat16))) << variant;
  };
  check(at::rand({7, 13, 24}), at::rand({7, 1, 1}), "8, 2; Packed<float>, Repeated<float>",
        run_packs<8, 2, Packed<float>, Repeated<float>>);
  check(at::rand({7, 13, 25}).narrow(2, 1, 24), at::rand({7, 1, 24}), "8, 3; Strided<float>, Packed<float>",
        run_packs<8, 3, Strided<float>, Packed<float>>);
  check(at::rand({6, 5}).t(), at::rand({6}), "2, 2; Strided<float>, Packed<float>",
        run_packs<2, 2, Strided<float>, Packed<float>>);
  check(at::rand({3, 2, 2, 2, 2, 2, 2, 3}), at::rand({3, 1, 2, 1, 2, 1, 2, 1}),
        "1, 6; Packed<float>, Repeated<float>", run_packs<1, 6, Packed<float>, Repeated<float>>);
}

TEST(Fusion, DividesByMultiplying) {
  Random random(1);
  for (int trial = 0; trial < 100'000; ++trial) {
    const auto number = static_cast<unsigned>(random.bits() >> (33 + random.below(31)));
    const auto by = std::max(static_cast<unsigned>(random.bits() >> (33 + random.below(31))), 1U);
    ASSERT_EQ(kernels::Divisor(by).quotient_of(number), number / by) << number << " / " << by;
  }
}

TEST(Fusion, KeepsChannelsLast) {
  const at::Tensor maps = at::zeros({2, 3, 4, 5}).contiguous(at::MemoryFormat::ChannelsLast);
  const at::Tensor by_lane = at::zeros({2, 1, 1, 1});
  EXPECT_EQ(fused(kMixture, {maps, maps.contiguous(), by_lane}, {2}).strides(), maps.strides());
}

}  // namespace
}  // namespace harrow::testing
