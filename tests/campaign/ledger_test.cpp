#include "campaign/ledger.h"

#include <gmock/gmock.h>

namespace harrow {
namespace {

using ::testing::ElementsAre;

TEST(Ledger, CountsEachFindingOnce) {
  const Plan plan{.stop = {.quota = 2}};
  Ledger ledger(plan, {});
  for (const int row : {0, 1}) ledger.add({row});
  for (const Entry& entry : {Entry{0, 7}, Entry{0, 7}}) ledger.enter(entry, /*is_known_to_all=*/false);
  EXPECT_EQ(ledger.open(), 2);
  EXPECT_EQ(ledger.score().broken(), 1);
  EXPECT_THAT(ledger.own_entries(0), ElementsAre(::testing::Field(&Entry::id, 7)));
  for (const Entry& entry : {Entry{0, 8}, Entry{0, 9}, Entry{1, Entry::kClosed}, Entry{1, Entry::kClosed}})
    ledger.enter(entry, /*is_known_to_all=*/true);
  EXPECT_EQ(ledger.open(), 0);
  EXPECT_EQ(ledger.score().broken(), 1);
  EXPECT_EQ(ledger.score().findings, 3);
}

TEST(Ledger, OnlyARowsHomeCountsItAtEachRadius) {
  const Plan plan{.region = {.radii = {1, 2, 3}}};
  const std::vector<Entry> earlier = {{.row = 0, .id = 5, .epsilon = 3}};
  Ledger home(plan, earlier);
  Ledger guest(plan, earlier);
  home.add({0});
  EXPECT_FALSE(home.is_shared(0));
  guest.add(home.split_off(0, 0.25));
  for (Ledger* ledger : {&home, &guest}) {
    EXPECT_TRUE(ledger->is_shared(0));
    ledger->enter({.row = 0, .id = 6, .epsilon = 2}, /*is_known_to_all=*/true);
  }
  EXPECT_THAT(home.earlier_score().broken_at, ElementsAre(0, 0, 1));
  EXPECT_THAT(home.score().broken_at, ElementsAre(0, 1, 0));
  EXPECT_THAT(guest.score().broken_at, ElementsAre(0, 0, 0));
  guest.add(home.split_off(0, 1));
  EXPECT_EQ(guest.holding_of(0), Holding{0});
  EXPECT_EQ(home.open(), 0);
}

TEST(Ledger, ASpentPartHasABudgetAgainAtTheNextRadius) {
  const Plan plan{.region = {.radii = {1, 2, 3}}};
  Ledger ledger(plan, {});
  ledger.add({0, 0.5});
  ledger.note_spent(0);
  EXPECT_EQ(ledger.open(), 0);
  EXPECT_EQ(ledger.enter({.id = 5, .epsilon = 3}, /*is_known_to_all=*/true), Ledger::Effect::kRevives);
  EXPECT_EQ(ledger.open(), 0.5);
  ledger.note_spent(0);
  EXPECT_EQ(ledger.enter({.id = 6, .epsilon = 3}, /*is_known_to_all=*/true), Ledger::Effect::kNone);
}

}  // namespace
}  // namespace harrow
