#include "search/row.h"

#include <gmock/gmock.h>

#include <set>

#include "search/identity_search.h"

namespace harrow::testing {
namespace {

using Reason = Row::Reason;

std::string unit_spec() {
  return box_spec(1, 1, 0, 1, "(>= Y_0 2)");
}

TEST(Row, TellsOthersOfItsCloseAsFarAsTheReasonCallsFor) {
  struct Case {
    Reason reason;
    bool done, tells_ranks, tells_user;
  };
  for (const Case& one :
       {Case{Reason::kSuspended, false, false, false}, Case{Reason::kEnded, true, false, false},
        Case{Reason::kFinished, true, true, false}, Case{Reason::kMisclassified, true, true, false},
        Case{Reason::kEmpty, true, true, true}, Case{Reason::kError, true, true, true}}) {
    SCOPED_TRACE(static_cast<int>(one.reason));
    IdentitySearch search(1);
    Row& row = search.add_row(unit_spec());
    row.search().corpus.add({share({0.5F})});
    row.close(one.reason, "why");
    EXPECT_FALSE(row.is_open());
    EXPECT_THROW((void)row.search(), std::logic_error);
    EXPECT_EQ(row.is_done(), one.done);
    EXPECT_EQ(search.context.output.closed_rows.size(), one.tells_ranks ? 1 : 0);
    EXPECT_EQ(search.context.output.notices.size(), one.tells_user ? 1 : 0);
    EXPECT_EQ(row.account.tally.error, one.reason == Reason::kError);
    EXPECT_EQ(row.account.tally.skipped, one.reason == Reason::kMisclassified);
  }
}

TEST(Row, KeepsAStrategysStateUntilItIsDone) {
  IdentitySearch search(1);
  Row& row = search.add_row(unit_spec());
  row.strategy_state<int>() = 7;
  row.close(Reason::kSuspended);
  search.open(row, unit_spec());
  EXPECT_EQ(row.strategy_state<int>(), 7);
  row.close(Reason::kFinished);
  EXPECT_EQ(row.strategy_state<int>(), 0);
}

TEST(Row, IsDoneJustWhenItHasEnoughDistinctFindingsWhateverElseHappens) {
  IdentitySearch search(1, {.stop = {.quota = 5}});
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Random random(seed);
    Row& row = search.add_row(unit_spec());
    std::set<std::uint64_t> ids;
    for (int event = 0; event < 20; ++event) {
      if (random.chance(0.3F)) row.close(Reason::kSuspended);
      if (random.chance(0.3F) && !row.is_open() && !row.is_done()) search.open(row, unit_spec());
      row.note_finding(*ids.insert(random.below(6)).first, kNoTarget);
      ASSERT_EQ(row.is_done(), ids.size() >= 5) << "seed " << seed;
      ASSERT_FALSE(row.is_done() && row.is_open());
    }
  }
}

TEST(Row, NeverAimsAgainAtATargetThatItHasReached) {
  constexpr std::int64_t kTargets = 4;
  const std::string spec = box_spec(4, 4, 0, 1, "(or (>= Y_0 2) (>= Y_1 2) (>= Y_2 2) (>= Y_3 2))");
  const Targeting targeting{.disjuncts = Selection::parse("all", 1)};
  IdentitySearch search(4);
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    Random random(seed);
    Row& row = search.rows.emplace_back(0, search.context);
    std::set<std::int64_t> reached;
    for (std::uint64_t id = 1; reached.size() < kTargets; ++id) {
      if (random.chance(0.5F)) row.close(Reason::kSuspended);
      row.note_finding(id, *reached.insert(1 + static_cast<std::int64_t>(random.below(kTargets))).first);
      if (!row.is_open() && !row.is_done()) search.open(row, spec, targeting);
      ASSERT_EQ(row.is_done(), reached.size() == kTargets) << "seed " << seed;
      for (int draw = 0; draw < 20 && row.is_open(); ++draw)
        ASSERT_FALSE(reached.contains(row.query().targets()[row.search().ranking.draw(random)]));
    }
  }
}

TEST(Objective, OnACurveFallsToTheRadiusBelowEachFinding) {
  using enum Objective::News;
  const Plan plan{.region = {.radii = {1, 2, 3, 4}}};
  Objective objective(plan);
  EXPECT_EQ(objective.note(1, kNoTarget, 3), kNarrowed);
  EXPECT_EQ(objective.epsilon(), 2);
  EXPECT_EQ(objective.note(2, kNoTarget, 4), kNone);  // of a rank that is behind
  EXPECT_EQ(objective.epsilon(), 2);
  EXPECT_EQ(objective.note(3, kNoTarget, 1), kLeastRadius);
}

}  // namespace
}  // namespace harrow::testing
