#include "campaign/quota.h"

#include <gmock/gmock.h>

#include <set>

#include "records/contents.h"
#include "support/random.h"

namespace harrow {
namespace {

/// Rows 1 to 3 are.
Ledger shared_rows() {
  static const Plan plan;
  Ledger ledger(plan, {});
  for (const int row : {0, 1, 2}) ledger.add({row, 0.5});
  return ledger;
}

/// Ranks find violations of one row, some the same ones, and hear of each other an epoch later.
std::set<std::uint64_t> stored_by(int ranks, std::int64_t places, Random& random) {
  std::vector<Quota> quotas(ranks, Quota(places, {}));
  std::set<std::uint64_t> stored;
  const auto store = [&](const std::vector<Finding>& findings) {
    for (const Finding& finding : findings) stored.insert(finding.id);
  };
  std::vector<Entry> travelling;
  for (int epoch = 0; epoch < 12; ++epoch) {
    std::vector<Entry> news;
    for (Quota& quota : quotas) {
      std::vector<Finding> found(epoch < 10 ? 1 + random.below(places) : 0, {.row = 1, .kind = kViolation});
      for (Finding& finding : found) finding.id = 1 + random.below(100 * places);
      quota.claim(found, shared_rows(), news);
      store(found);
      store(quota.grant(travelling));
    }
    travelling.assign(news.begin(), news.end());
  }
  for (Quota& quota : quotas) EXPECT_TRUE(quota.release().empty());
  return stored;
}

TEST(Quota, AnyNumberOfRanksStoreJustWhatWasAskedFor) {
  Random random(1);
  for (int trial = 0; trial < 50; ++trial) {
    const auto ranks = static_cast<int>(8 + random.below(25));
    const auto places = static_cast<std::int64_t>(ranks + random.below(100));
    EXPECT_EQ(stored_by(ranks, places, random).size(), places) << ranks;
  }
}

TEST(Quota, OnlyLaterViolationsOfASharedRowAndTargetWait) {
  Quota quota(2, std::vector<Entry>{{2, 9}});
  std::vector<Finding> found = {{.id = 1, .row = 1, .kind = kViolation},
                                {.id = 2, .row = 1, .kind = kViolation},
                                {.id = 3, .row = 1, .kind = kViolation, .target = 7},
                                {.id = 4, .row = 1, .kind = kNonfinite},
                                {.id = 5, .row = 3, .kind = kViolation},
                                {.id = 6, .row = 4, .kind = kViolation},
                                {.id = 7, .row = 4, .kind = kViolation}};
  std::vector<Entry> news;
  quota.claim(found, shared_rows(), news);
  const auto has_id = [](std::uint64_t id) { return ::testing::Field(&Finding::id, id); };
  EXPECT_THAT(found, ::testing::ElementsAre(has_id(1), has_id(3), has_id(4), has_id(6), has_id(7)));
  EXPECT_THAT(quota.release(), ::testing::UnorderedElementsAre(has_id(2), has_id(5)));
}

}  // namespace
}  // namespace harrow
