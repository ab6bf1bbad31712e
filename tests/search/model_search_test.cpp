#include "search/model_search.h"

#include <gmock/gmock.h>

#include "search/identity_search.h"

namespace harrow::testing {
namespace {

using ::testing::ElementsAre;

/// Says that each lane has a margin of 0.1 at the box's top corner.
class FakeStepper : public Stepper {
 public:
  using Stepper::Stepper;

  void launch(const Lanes& lanes, const Chunk& /*chunk*/, const Coverage& /*coverage*/) override {
    outcome_.best_margins.assign(lanes.count(), 0.1F);
    outcome_.best_alternatives.assign(lanes.count(), 0);
    outcome_.nonfinite.assign(lanes.count(), 0);
    outcome_.observation.novel.assign(lanes.count(), 0);
    outcome_.notice = "a notice";
  }
  Outcome& finish() override { return outcome_; }
  std::vector<std::vector<float>> read(std::span<const PointRequest> requests) override {
    counts_.copies += std::ssize(requests);
    return {requests.size(), {1}};
  }
  /// Counts each point as a copy.
  void report(DeviceCounts& counts) override { counts = counts_; }

 private:
  Outcome outcome_;
  DeviceCounts counts_;
};

class ModelSearches : public ::testing::Test {
 protected:
  std::vector<RowSeed> run_a_chunk(const std::string& property) {
    own.context.make_stepper = [](Engine&, std::span<const ElementType>, const PaceRequest&) {
      return std::unique_ptr<Stepper>(std::make_unique<FakeStepper>(Pace{.lanes = 4096}));
    };
    ModelSearch search(own.oracle, *own.engine, coverage, own.context);
    search.add(own.add_row(box_spec(1, 1, 0, 1, property)));
    search.launch();
    search.settle();
    return search.take_seeds();
  }

  IdentitySearch own{1};
  WorkerOutput& output = own.context.output;
  Coverage coverage;
};

TEST(Hunches, AreFollowedOnlyWhileTheyPay) {
  Hunches hunches;
  EXPECT_FALSE(hunches.follows(-1, 1));
  int misses = 0;
  for (; misses < 100 && hunches.follows(-1, 2); ++misses) hunches.note_miss();
  EXPECT_EQ(misses, 3);
}

TEST_F(ModelSearches, TakeNoSteppersWordForAFinding) {
  run_a_chunk("(>= Y_0 2)");
  EXPECT_THAT(output.findings, ::testing::IsEmpty());
  EXPECT_GT(own.rows[0].account.tally.unconfirmed, 0);
  EXPECT_TRUE(own.rows[0].is_open());
}

TEST_F(ModelSearches, ReadFewPointsThoughEveryLaneHits) {
  run_a_chunk("(>= Y_0 0.9)");
  EXPECT_EQ(output.findings.size(), 1);
  EXPECT_EQ(own.rows[0].account.tally.violating_lanes, 4096);
  EXPECT_LT(own.context.device_counts.copies, 100);
}

TEST_F(ModelSearches, HandOnSeedsAndWhatTheStepperSays) {
  const std::vector<RowSeed> seeds = run_a_chunk("(>= Y_0 0.9)");
  ASSERT_EQ(seeds.size(), 1);  // the other lanes are no better
  EXPECT_EQ(seeds[0].seed.margin, 0.1F);
  EXPECT_THAT(output.notices, ElementsAre(Notice::note("a notice")));
}

}  // namespace
}  // namespace harrow::testing
