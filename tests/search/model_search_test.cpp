#include "search/model_search.h"

#include <gmock/gmock.h>

#include "search/identity_search.h"

namespace harrow::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// A device on which only so many lanes fit, and which says that each of them has a `margin` at the box's top
/// corner.
class FakeStepper : public Stepper {
 public:
  FakeStepper(int room, float margin) : room_(room), margin_(margin) {}

  [[nodiscard]] bool asynchronous() const override { return true; }
  void launch(const Lanes& lanes, const Chunk& /*chunk*/, const Coverage& /*coverage*/) override {
    if (lanes.count > room_) throw BatchTooLarge("out of memory");
    outcome_.best_margins.assign(lanes.count, margin_);
    outcome_.observation.novel.assign(lanes.count, 0);
    outcome_.replayed = true;
    outcome_.notice = "a notice";
  }
  Outcome& finish() override { return outcome_; }
  void read_best(int /*lane*/, std::span<float> position) override { std::ranges::fill(position, 1); }
  void read_last(int lane, std::span<float> position) override { read_best(lane, position); }

 private:
  int room_;
  float margin_;
  Outcome outcome_;
};

class ModelSearches : public ::testing::Test {
 protected:
  ModelSearch search_with(int room, float margin, const std::string& property) {
    ModelSearch search(own.oracle, *own.engine, std::make_unique<FakeStepper>(room, margin), coverage,
                       own.context);
    search.add(own.add_row(box_spec(1, 1, 0, 1, property)));
    return search;
  }

  IdentitySearch own{1, {.batch = 128}};
  WorkerOutput& output = own.context.output;
  Coverage coverage;
};

TEST_F(ModelSearches, HalveTheBatchUntilItFits) {
  ModelSearch search = search_with(20, 0.1F, "(>= Y_0 0.9)");
  search.launch();
  EXPECT_THAT(output.notices,
              ElementsAre(HasSubstr("of 64"), HasSubstr("of 32"), HasSubstr("a batch of 16")));
  search.collect();
  search.confirm();
  EXPECT_EQ(output.findings.size(), 1);
}

TEST_F(ModelSearches, GiveUpIfNoLaneFits) {
  EXPECT_THROW(search_with(0, 0, "(>= Y_0 0.9)").launch(), BatchTooLarge);
}

TEST_F(ModelSearches, TakeNoSteppersWordForAFinding) {
  ModelSearch search = search_with(128, 5, "(>= Y_0 2)");
  search.launch();
  search.collect();
  search.settle();
  EXPECT_THAT(output.findings, ::testing::IsEmpty());
  EXPECT_EQ(own.rows[0].tally().unconfirmed, 128);
  EXPECT_TRUE(own.rows[0].is_open());
}

TEST_F(ModelSearches, HandOnSeedsAndWhatTheStepperSays) {
  ModelSearch search = search_with(128, 0.1F, "(>= Y_0 0.9)");
  search.launch();
  const std::vector<RowSeed> seeds = search.collect();
  ASSERT_EQ(seeds.size(), 1);  // the other lanes are no better
  EXPECT_EQ(seeds[0].seed.margin, 0.1F);
  EXPECT_EQ(own.context.graph_replays, 1);
  EXPECT_THAT(output.notices, ElementsAre("a notice"));
}

}  // namespace
}  // namespace harrow::testing
