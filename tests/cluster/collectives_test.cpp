// One suite for every kind of Collectives. It is built twice: with real NCCL, and with the stand-in.

#include <gmock/gmock.h>

#include "cluster/gpu_collectives.h"
#include "cluster/launch.h"
#include "engine/gpu.h"
#include "support/random.h"
#include "testing/mpi_main.h"

#ifdef NCCL_STAND_IN
#include "stand_in.h"
#endif

namespace harrow::testing {
namespace {

std::vector<std::uint8_t> bytes_of_rank(int rank, size_t count) {
  Random random(count, rank);
  std::vector<std::uint8_t> bytes(count);
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random.bits());
  return bytes;
}

class EachCollectives : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "MPI") return;
#ifdef NCCL_STAND_IN
    nccl_ = join_gpus(world(), 60, harrow_nccl).collectives;
#else
    const std::vector<Gpu> gpus = find_gpus().usable;
    if (std::ssize(gpus) < world().size()) GTEST_SKIP() << "NCCL needs a GPU for each rank";
    use_gpu(gpus[world().rank()], /*repeatable=*/false);
    nccl_ = join_gpus(world(), 60).collectives;
#endif
  }

  Collectives& collectives() { return nccl_ ? *nccl_ : world(); }

 private:
  std::unique_ptr<Collectives> nccl_;
};

TEST_P(EachCollectives, GiveTheMaximum) {
  EXPECT_EQ(collectives().name(), GetParam());
  for (const size_t count : {1, 1000, 7, 300'000, 300'000}) {
    std::vector<std::uint8_t> maximum = bytes_of_rank(world().rank(), count);

    collectives().start_max(maximum);

    world().wait(collectives());

    std::vector<std::uint8_t> expected_maximum(count, 0);

    for (int rank = 0; rank < world().size(); ++rank) {
      std::ranges::transform(expected_maximum, bytes_of_rank(rank, count), expected_maximum.begin(),
                             std::ranges::max);
    }
    EXPECT_TRUE(maximum == expected_maximum) << count;
  }
}

TEST_P(EachCollectives, StartingDoesNotWaitForTheOthers) {
  std::vector<std::uint8_t> bytes = {static_cast<std::uint8_t>(world().rank())};
  collectives().start_max(bytes);  // the first use may allocate
  world().wait(collectives());
  // Rank 0 starts before a message that the others need before they start.
  const std::unique_ptr<Cluster> side = join_cluster(60);
  if (world().is_root()) {
    collectives().start_max(bytes);
    EXPECT_TRUE(world().size() == 1 || !collectives().finished());
  }
  side->broadcast("go");
  if (!world().is_root()) collectives().start_max(bytes);
  world().wait(collectives());
  EXPECT_EQ(bytes[0], world().size() - 1);
}

INSTANTIATE_TEST_SUITE_P(Kinds, EachCollectives, ::testing::Values("MPI", "NCCL"),
                         [](const auto& kind) { return kind.param; });

TEST(Cluster, SharesTextOfAnyLength) {
  const std::vector<std::string> all = world().gather(std::string(world().rank(), 'x'));
  for (int rank = 0; rank < world().size(); ++rank) EXPECT_EQ(all.at(rank), std::string(rank, 'x'));
  EXPECT_EQ(world().broadcast(std::to_string(world().rank())), "0");
  EXPECT_EQ(world().first_of(all[world().rank()]), world().size() > 1 ? "x" : "");
  for (const size_t size : {4 << 20, 9'000'000}) {  // the first is one whole piece
    const std::vector<std::uint8_t> bytes = bytes_of_rank(0, size);
    const std::string text(bytes.begin(), bytes.end());
    EXPECT_TRUE(world().broadcast(text) == text);
    EXPECT_TRUE(world().scatter(std::vector(world().size(), text)) == text);
  }
  EXPECT_EQ(world().collect(all[world().rank()]), world().is_root() ? all : std::vector<std::string>());
  EXPECT_EQ(world().scatter(all), all[world().rank()]);
}

TEST(Cluster, AllRanksThrowWhatOneThrows) {
  const auto failing_on_the_last = [] {
    world().together([last = world().rank() + 1 == world().size()] {
      if (last) throw InputError("a bad file");
    });
  };
  EXPECT_THAT(failing_on_the_last, ::testing::ThrowsMessage<InputError>(::testing::StrEq("a bad file")));
}

}  // namespace
}  // namespace harrow::testing
