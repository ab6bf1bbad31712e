#include <gmock/gmock.h>

#include "cluster/gpu_collectives.h"
#include "stand_in.h"
#include "testing/mpi_main.h"

namespace harrow::testing {
namespace {

TEST(NcclCalls, ComeInOneOrderOnEveryRank) {
  stand_in::calls().clear();
  std::vector<std::string> expected = {"join"};
  if (world().is_root()) expected.insert(expected.begin(), "id");
  {
    const std::unique_ptr<Collectives> nccl = join_gpus(world(), harrow_nccl);
    std::vector<std::uint8_t> coverage(10);
    std::vector<std::byte> mine(3);
    std::vector<std::byte> all(mine.size() * world().size());
    for (int epoch = 0; epoch < 3; ++epoch) {
      nccl->start_max(coverage);
      nccl->start_gather(mine, all);
      world().wait(*nccl);
      expected.insert(expected.end(), {"upload 10", "max 10", "download 10", "upload 3", "gather 3",
                                       "download " + std::to_string(all.size())});
    }
  }
  expected.emplace_back("destroy");
  EXPECT_EQ(stand_in::calls(), expected);
}

TEST(NcclCalls, ReduceCoverageInPlaceAndUploadOnlyWhatTheDeviceLacks) {
  using ::testing::ElementsAre;
  const std::unique_ptr<Collectives> nccl = join_gpus(world(), harrow_nccl);
  ASSERT_EQ(world().size(), 4);
  std::vector<std::uint8_t> host(6, 0);
  const std::span<std::uint8_t> device = nccl->place_on_device(host);
  const auto calls_of_an_epoch = [&] {
    stand_in::calls().clear();
    nccl->start_max(host);
    world().wait(*nccl);
    return stand_in::calls();
  };
  device[world().rank()] = 1;          // as a stepper would
  if (world().is_root()) host[5] = 1;  // as a model on the CPU would
  EXPECT_THAT(calls_of_an_epoch(), ElementsAre("max 6", "download 6"));
  EXPECT_THAT(device, ElementsAre(1, 1, 1, 1, 0, 0));
  EXPECT_THAT(host, ElementsAre(1, 1, 1, 1, 0, world().is_root() ? 1 : 0));
  EXPECT_EQ(calls_of_an_epoch().at(0), world().is_root() ? "upload 6" : "max 6");
  EXPECT_THAT(device, ElementsAre(1, 1, 1, 1, 0, 1));
  EXPECT_THAT(host, ElementsAre(1, 1, 1, 1, 0, 1));
  EXPECT_THAT(calls_of_an_epoch(), ElementsAre("max 6", "download 6"));
}

TEST(NcclCalls, AreNotMadeIfOneRankLacksNccl) {
  stand_in::calls().clear();
  EXPECT_EQ(join_gpus(world(), world().rank() == 1 ? NcclEntries{} : harrow_nccl), nullptr);
  EXPECT_THAT(stand_in::calls(), ::testing::IsEmpty());
}

TEST(NcclCalls, AFailedPeerEndsInAnAbortAndNoWait) {
  {
    const std::unique_ptr<Collectives> nccl = join_gpus(world(), harrow_nccl);
    std::vector<std::uint8_t> coverage(10);
    nccl->start_max(coverage);
    stand_in::peer_has_failed() = true;
    EXPECT_THAT([&] { world().wait(*nccl); },
                ::testing::ThrowsMessage<RankLost>(::testing::HasSubstr("a peer has failed")));
    stand_in::peer_has_failed() = false;
  }
  EXPECT_EQ(stand_in::calls().back(), "abort");
}

}  // namespace
}  // namespace harrow::testing
