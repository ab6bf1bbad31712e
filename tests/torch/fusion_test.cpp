#include "torch/engine/fusion.h"

#include <ATen/ops/rand.h>
#include <gtest/gtest.h>

#include <numeric>

#include "support/random.h"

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

TEST(Fusion, KeepsChannelsLast) {
  const at::Tensor maps = at::zeros({2, 3, 4, 5}).contiguous(at::MemoryFormat::ChannelsLast);
  const at::Tensor by_lane = at::zeros({2, 1, 1, 1});
  EXPECT_EQ(fused(kMixture, {maps, maps.contiguous(), by_lane}, {2}).strides(), maps.strides());
}

}  // namespace
}  // namespace harrow::testing
