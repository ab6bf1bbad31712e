#include <gmock/gmock.h>

#include "cluster/gpu_collectives.h"
#include "cluster/launch.h"
#include "cuda_runtime_api.h"
#include "stand_in.h"
#include "testing/mpi_main.h"

namespace harrow::testing {
namespace {

using stand_in::NcclFault;
using ::testing::HasSubstr;

/// Ample, and one for waits that are meant to run out.
constexpr double kLongTimeout = 60;
constexpr double kShortTimeout = 0.2;

class NcclCalls : public ::testing::Test {
 protected:
  NcclCalls() { stand_in::calls().clear(); }
  ~NcclCalls() override { stand_in::fault() = NcclFault::kNone; }

  static std::unique_ptr<Collectives> join() {
    return join_gpus(world(), kLongTimeout, harrow_nccl).collectives;
  }

  /// Something that waits for the whole device.
  static void free_memory() {
    void* memory = nullptr;
    cudaMalloc(&memory, 1);
    cudaFree(memory);
  }
};

TEST_F(NcclCalls, ComeInOneOrderOnEveryRank) {
  std::vector<std::string> expected = {"join", "upload 4", "max 4", "download 4"};
  if (world().is_root()) expected.insert(expected.begin(), "id");
  {
    const std::unique_ptr<Collectives> nccl = join();
    std::vector<std::uint8_t> coverage(10);

    for (int epoch = 0; epoch < 3; ++epoch) {
      nccl->start_max(coverage);

      world().wait(*nccl);
      expected.insert(expected.end(), {"upload 10", "max 10", "download 10"});
    }
  }
  expected.emplace_back("destroy");
  EXPECT_EQ(stand_in::calls(), expected);
}

TEST_F(NcclCalls, ReduceCoverageInPlaceAndUploadOnlyWhatTheDeviceLacks) {
  using ::testing::ElementsAre;
  const std::unique_ptr<Collectives> nccl = join();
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

TEST_F(NcclCalls, AreNotMadeIfOneRankLacksNccl) {
  const GpuLink link = join_gpus(world(), kLongTimeout, world().is_root() ? NcclEntries{} : harrow_nccl);
  EXPECT_EQ(link.collectives, nullptr);
  EXPECT_THAT(link.obstacle, HasSubstr("without NCCL"));
  EXPECT_THAT(stand_in::calls(), ::testing::IsEmpty());
}

TEST_F(NcclCalls, AllRanksDoWithoutThemWhereverTheStartGoesWrong) {
  const auto on_rank = [](int rank, NcclFault fault) {
    return world().rank() == rank ? fault : NcclFault::kNone;
  };
  for (const auto& [fault, timeout, cause] :
       {std::tuple{on_rank(0, NcclFault::kNoId), kLongTimeout, "ncclGetUniqueId failed"},
        {on_rank(1, NcclFault::kStartIsRefused), kLongTimeout, "ncclCommInitRankConfig failed"},
        {world().rank() == 2 ? NcclFault::kStartFails : NcclFault::kStartHangs, kLongTimeout, "no network"},
        {on_rank(3, NcclFault::kStartHangs), kShortTimeout, "did not answer"},
        {NcclFault::kCollectivesHang, kShortTimeout, "did not answer"},
        {NcclFault::kCollectivesDoNothing, kLongTimeout, "a wrong result"}}) {
    stand_in::calls().clear();
    stand_in::fault() = fault;
    const GpuLink link = join_gpus(world(), timeout, harrow_nccl);
    EXPECT_EQ(link.collectives, nullptr) << cause;
    EXPECT_THAT(world().gather(link.obstacle), ::testing::Each(HasSubstr(cause)));
    const auto joined = std::ranges::count(stand_in::calls(), "join");
    EXPECT_EQ(std::ranges::count(stand_in::calls(), "abort"),
              fault == NcclFault::kStartIsRefused ? 0 : joined)
        << cause;
  }
}

TEST_F(NcclCalls, StayOffTheDeviceWhileARankIsLate) {
  const std::unique_ptr<Collectives> nccl = join();
  const std::unique_ptr<Cluster> side = join_cluster(kLongTimeout);
  const bool late = world().rank() == 1;
  std::vector<std::uint8_t> coverage = {static_cast<std::uint8_t>(world().rank())};
  stand_in::calls().clear();
  if (!late) {
    nccl->start_max(coverage);
    for (int poll = 0; poll < 10; ++poll) EXPECT_FALSE(nccl->finished());
    EXPECT_THAT(stand_in::calls(), ::testing::IsEmpty());
    free_memory();
  }
  side->broadcast("go");
  if (late) nccl->start_max(coverage);
  world().wait(*nccl);
  EXPECT_EQ(coverage[0], world().size() - 1);
}

TEST_F(NcclCalls, AreAbortedUnderARankThatWaitsForTheDevice) {
  std::unique_ptr<Collectives> nccl;
  while (!nccl) nccl = join_gpus(world(), kShortTimeout, harrow_nccl).collectives;  // the machine may be busy
  stand_in::fault() = NcclFault::kCollectivesHang;
  stand_in::calls().clear();
  std::vector<std::uint8_t> coverage(10);
  nccl->start_max(coverage);
  world().wait(world());
  EXPECT_THAT(
      [&] {
        EXPECT_FALSE(nccl->finished());
        free_memory();
        EXPECT_EQ(stand_in::calls().back(), "abort");
        world().wait(*nccl);
      },
      ::testing::ThrowsMessage<RankLost>(HasSubstr("did not end")));
}

TEST_F(NcclCalls, AreAbortedAsSoonAsAPeerHasFailed) {
  const std::unique_ptr<Collectives> nccl = join();
  std::vector<std::uint8_t> coverage(10);
  nccl->start_max(coverage);
  stand_in::fault() = NcclFault::kPeerHasFailed;
  EXPECT_THAT([&] { world().wait(*nccl); },
              ::testing::ThrowsMessage<RankLost>(HasSubstr("a peer has failed")));
  EXPECT_EQ(stand_in::calls().back(), "abort");
}

}  // namespace
}  // namespace harrow::testing
