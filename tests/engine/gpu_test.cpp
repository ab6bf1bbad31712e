#include "engine/gpu.h"

#include <gtest/gtest.h>

namespace harrow {
namespace {

bool runs(const std::vector<std::string>& architectures, int capability) {
  return runs_on(architectures, capability);
}

TEST(Gpu, MachineCodeRunsOnLaterChipsOfItsMajorVersionAlone) {
  EXPECT_TRUE(runs({"sm_75", "sm_80", "sm_90"}, 89));
  EXPECT_FALSE(runs({"sm_75", "sm_80", "sm_90"}, 70));
  EXPECT_FALSE(runs({"sm_86"}, 80));
  EXPECT_FALSE(runs({"sm_90"}, 100));
  EXPECT_TRUE(runs({"sm_100"}, 103));
}

TEST(Gpu, PtxRunsOnAnyLaterChipUnlessItIsForOneChipOrFamily) {
  EXPECT_TRUE(runs({"compute_90"}, 120));
  EXPECT_FALSE(runs({"compute_90"}, 89));
  EXPECT_TRUE(runs({"sm_90a"}, 90));
  EXPECT_FALSE(runs({"sm_100a", "compute_90a"}, 103));
  EXPECT_TRUE(runs({"compute_100f"}, 103));
  EXPECT_FALSE(runs({"compute_100f"}, 120));
}

}  // namespace
}  // namespace harrow
