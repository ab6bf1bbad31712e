#include "cluster/placement.h"

#include <gmock/gmock.h>

namespace harrow {
namespace {

using ::testing::ElementsAre;

std::vector<int> placed(const std::vector<Resources>& ranks, int Placement::* what) {
  std::vector<int> values;
  for (const Placement& placement : place_ranks(ranks)) values.push_back(placement.*what);
  return values;
}

bool can_use_nccl(const std::vector<Resources>& ranks) {
  return suit_nccl(ranks, place_ranks(ranks));
}

TEST(Placement, RanksDivideTheCoresThatTheyShare) {
  const Resources unbound{"a", {8, "all"}, {}};
  EXPECT_THAT(placed({unbound, unbound, {"b", {8, "all"}, {}}, {"b", {3, "some"}, {}}}, &Placement::threads),
              ElementsAre(4, 4, 8, 3));
  EXPECT_THAT(placed(std::vector(9, unbound), &Placement::threads), ::testing::Each(1));
}

TEST(Placement, ARankThatSlurmHasNotBoundTakesOnlyItsTasksCores) {
  const Resources unbound{"a", {.count = 64, .mask = "all", .on_host = 64, .per_task = 4}, {}};
  EXPECT_THAT(placed({unbound, unbound}, &Placement::threads), ElementsAre(4, 4));
}

TEST(Placement, WarnsOnlyWhereBindingLeavesMostCoresIdle) {
  const auto warning = [](int cores, const char* other_mask, const std::vector<std::string>& gpus = {}) {
    const std::vector<Resources> ranks = {{"a", {cores, "0", 64}, gpus},
                                          {"a", {cores, other_mask, 64}, gpus}};
    return idle_cores(ranks, place_ranks(ranks));
  };
  EXPECT_THAT(warning(1, "1"), ::testing::HasSubstr("2 of its 64 cores"));
  EXPECT_EQ(warning(32, "1"), "");
  EXPECT_EQ(warning(64, "0"), "");
  EXPECT_EQ(warning(1, "1", {"A0", "A1"}), "");
}

TEST(Placement, RanksTakeGpusByTheirPlaceOnTheNode) {
  const Resources a{"a", {}, {"A0", "A1"}};
  const Resources b{"b", {}, {"B0", "B1"}};
  EXPECT_THAT(placed({a, b, a, b}, &Placement::gpu), ElementsAre(0, 0, 1, 1));
  EXPECT_TRUE(can_use_nccl({a, b, a, b}));
  EXPECT_THAT(placed({a, a, a}, &Placement::gpu), ElementsAre(0, 1, 0));
  EXPECT_FALSE(can_use_nccl({a, a, a}));
  EXPECT_FALSE(can_use_nccl({a, {"c", {}, {}}}));
}

TEST(Placement, ARankThatIsBoundToAGpuKeepsItAndTalksThroughMpi) {
  const std::vector<Resources> ranks = {{"a", {}, {"A1"}}, {"a", {}, {"A0"}}};
  EXPECT_THAT(placed(ranks, &Placement::gpu), ElementsAre(0, 0));
  EXPECT_FALSE(can_use_nccl(ranks));
  EXPECT_TRUE(can_use_nccl({{"a", {}, {"A0"}}, {"b", {}, {"B0"}}}));
}

TEST(Placement, NcclLetsRanksShareAGpuIfItTakesThemForTwoHosts) {
  EXPECT_TRUE(can_use_nccl({{"a", {}, {"A0"}, "x"}, {"a", {}, {"A0"}, "y"}}));
  EXPECT_FALSE(can_use_nccl({{"a", {}, {"A0"}, "x"}, {"a", {}, {"A0"}, "x"}}));
}

TEST(Placement, ResourcesTravelAsText) {
  const Resources decoded = Resources::decode(Resources{"node 1", {2, ""}, {"A0", "A1"}, "x"}.encode());
  EXPECT_EQ(decoded.nccl_host, "x");
  EXPECT_EQ(decoded.host, "node 1");
  EXPECT_EQ(decoded.cpus.count, 2);
  EXPECT_THAT(decoded.gpus, ElementsAre("A0", "A1"));
}

}  // namespace
}  // namespace harrow
