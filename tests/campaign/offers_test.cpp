// How many ranks offer seeds in one epoch.

#include <gmock/gmock.h>

#include "campaign/exchange.h"
#include "campaign/idle_worker.h"
#include "testing/mpi_main.h"

namespace harrow::testing {
namespace {

/// Fills its offers with its rank plus one, and counts whose arrive whole.
class SigningWorker : public IdleWorker {
 public:
  explicit SigningWorker(std::int64_t seed_bytes) : seed_bytes_(seed_bytes) {}

  [[nodiscard]] std::vector<GroupFacts> facts() const override { return {{.seed_bytes = seed_bytes_}}; }
  void offer(std::span<std::byte> block) override {
    std::ranges::fill(block, static_cast<std::byte>(world().rank() + 1));
  }
  void accept(std::span<const std::byte> block) override {
    EXPECT_EQ(std::ranges::count(block, block[0]), std::ssize(block));
    ++arrivals.at(static_cast<size_t>(block[0]) - 1);
  }

  std::vector<int> arrivals = std::vector(world().size(), 0);

 private:
  std::int64_t seed_bytes_;
};

TEST(Offers, OfLargeSeedsTakeTurnsSoThatAnEpochStaysSmall) {
  ASSERT_EQ(world().size(), 5);
  constexpr std::int64_t kImage = std::int64_t{224} * 224 * 3 * 4;
  for (const auto& [seed_bytes, senders] :
       {std::pair{kImage, 1}, {kImage / 2, 3}, {kImage / 4, 5}, {10 * kImage, 1}}) {
    SigningWorker worker(seed_bytes);
    Exchange exchange(world(), world(), worker, 1, 1);
    for (int epoch = 0; epoch < world().size(); ++epoch) {
      std::deque<Entry> news;
      exchange.start({}, news);
      exchange.wait();
      exchange.apply();
    }
    std::vector<int> expected(world().size(), senders);
    expected[world().rank()] = 0;
    EXPECT_EQ(worker.arrivals, expected);
    EXPECT_NEAR(exchange.bytes_per_epoch(), senders * seed_bytes, 1000);
  }
}

}  // namespace
}  // namespace harrow::testing
