#include "search/replay_queue.h"

#include <gmock/gmock.h>

#include <latch>
#include <ranges>

#include "engine/simd/simd_engine.h"
#include "search/identity_search.h"
#include "search/model_search.h"

namespace harrow::testing {
namespace {

/// No replay ends before `gate` has opened. Each replay that begins counts it down, and so may a test.
class SlowReplayer : public Replayer {
 public:
  SlowReplayer(std::shared_ptr<const Model> model, int count) : Replayer(std::move(model)), gate(count) {}

  [[nodiscard]] Answer answer(std::span<const Tensor> inputs) const override {
    ++runs;
    runs.notify_all();
    if (!gate.try_wait()) gate.arrive_and_wait();
    return Replayer::answer(inputs);
  }

  mutable std::latch gate;
  mutable std::atomic<int> runs = 0;
};

struct SlowOracleSearch : IdentitySearch {
  SlowOracleSearch(int gate_count, int threads, Plan chosen = {})
      : IdentitySearch(1, std::move(chosen), threads),
        replayer(std::make_shared<SlowReplayer>(oracle.members()[0]->shared_model(), gate_count)) {
    slow_oracle.add(replayer);
  }

  std::shared_ptr<SlowReplayer> replayer;
  Oracle slow_oracle;
};

Candidate claim(Row& row, float position, float margin = 0.1F) {
  return {&row, row.domain()->hull(), share(std::vector{position}), margin, "test"};
}

TEST(ReplayQueue, ChunksGoOnWhileASlowOracleConfirmsAFinding) {
  SlowOracleSearch own(/*gate_count=*/2, /*threads=*/2);
  own.context.make_stepper = [](Engine& engine, std::span<const ElementType>, const PaceRequest&) {
    return make_fused_stepper(dynamic_cast<SimdEngine&>(engine),
                              {.lanes = 16, .steps = 16, .batches = 2, .in_flight = 4});
  };
  Coverage coverage;
  ModelSearch search(own.slow_oracle, *own.engine, coverage, own.context);
  Row& weak = own.add_row(box_spec(1, 1, 0, 1, "(>= Y_0 0.9)"));
  Row& strong = own.add_row(box_spec(1, 1, 0, 1, "(>= Y_0 2)"));
  search.add(weak);
  search.add(strong);
  const auto run_a_chunk = [&] {
    search.launch();
    search.collect();
    search.replays().take_due();
  };
  run_a_chunk();
  ASSERT_TRUE(search.replays().has(weak));
  own.replayer->runs.wait(0);

  const std::int64_t before = weak.account.tally.evaluations;
  for (int chunk = 0; chunk < 50; ++chunk) {
    const std::int64_t had = strong.account.tally.evaluations;
    run_a_chunk();
    ASSERT_GT(strong.account.tally.evaluations, had);
  }
  EXPECT_EQ(weak.account.tally.evaluations, before);  // it rests
  EXPECT_THAT(own.context.output.findings, ::testing::IsEmpty());

  own.replayer->gate.count_down();
  search.settle();
  EXPECT_EQ(own.context.output.findings.size(), 1);
  EXPECT_EQ(own.replayer->runs, 1);
  EXPECT_TRUE(weak.is_done());
}

TEST(ReplayQueue, ReplaysOnAllThreadsAtOnce) {
  SlowOracleSearch own(/*gate_count=*/4, /*threads=*/4, {.stop = {.quota = 2}});
  ReplayQueue queue(own.slow_oracle, own.context);
  for (int i = 0; i < 2; ++i) {
    Row& row = own.add_row(box_spec(1, 1, 0, 1, "(>= Y_0 0.5)"));
    queue.offer({claim(row, 0.6F), claim(row, 0.7F), claim(row, 0.8F)});
  }
  queue.take_all();
  EXPECT_EQ(own.context.output.findings.size(), 4);
  EXPECT_EQ(own.replayer->runs, 4);
}

TEST(ReplayQueue, ARowWhoseHitsFailGoesOnAndNeverRestsAgain) {
  IdentitySearch own(1);
  ReplayQueue queue(own.oracle, own.context);
  Row& row = own.add_row(box_spec(1, 1, 0, 1, "(>= Y_0 0.5)"));
  queue.offer({claim(row, 0.1F), claim(row, 0.2F)});
  EXPECT_FALSE(row.wants_lanes());
  queue.take_all();
  EXPECT_EQ(row.account.tally.unconfirmed, 2);
  queue.offer({claim(row, 0.3F), claim(row, 0.6F)});
  EXPECT_TRUE(row.wants_lanes());
  queue.take_all();
  EXPECT_EQ(own.context.output.findings.size(), 1);
}

TEST(ReplayQueue, DropsTheCandidatesOfARowsEarlierSearch) {
  IdentitySearch own(1);
  ReplayQueue queue(own.oracle, own.context);
  Row& row = own.add_row(box_spec(1, 1, 0, 1, "(>= Y_0 0.5)"));
  queue.offer({claim(row, 0.9F)});
  row.close(Row::Reason::kSuspended);
  own.open(row, box_spec(1, 1, 0, 0.6, "(>= Y_0 0.5)"));
  queue.take_all();
  EXPECT_THAT(own.context.output.findings, ::testing::IsEmpty());
}

/// Random claims, of which some are false and some are repeats, against a count by hand.
TEST(ReplayQueue, StoresTheFirstDistinctTrueClaimsOnAnyNumberOfThreads) {
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    Random random(seed);
    const auto quota = static_cast<std::int64_t>(1 + random.below(4));
    IdentitySearch own(1, {.stop = {.quota = quota}}, static_cast<int>(1 + seed % 4));
    ReplayQueue queue(own.oracle, own.context);
    for (int i = 0; i < 5; ++i) own.add_row(box_spec(1, 1, 0, 1, "(>= Y_0 0.7)"));
    std::vector<std::pair<std::int64_t, double>> expected;
    for (int i = 0; i < 60; ++i) {
      Row& row = own.rows[random.below(own.rows.size())];
      const std::pair point(row.account.tally.row, static_cast<double>(random.below(17)) / 16);
      if (point.second >= 0.7 && std::ranges::count(expected, point) == 0 &&
          std::ranges::count(expected | std::views::keys, point.first) < quota)
        expected.emplace_back(point);
      if (row.is_open()) queue.offer({claim(row, static_cast<float>(point.second))});
      if (random.chance(0.2F)) queue.take_due();
    }
    queue.take_all();
    std::vector<std::pair<std::int64_t, double>> stored;
    stored.reserve(expected.size());
    for (const Finding& finding : own.context.output.findings)
      stored.emplace_back(finding.row, finding.inputs[0].values()[0]);
    ASSERT_EQ(stored, expected) << seed;
  }
}

}  // namespace
}  // namespace harrow::testing
