#include "store/trend.h"

#include <gtest/gtest.h>

#include "store/results.h"

namespace harrow::testing {
namespace {

constexpr std::int64_t kTrendRows = 200;
constexpr std::int64_t kSurvivorWork = 1000;

/// The first rows broke after so much work of their own, and of the run. Each row has had kSurvivorWork.
Catalog run_with(const std::vector<std::pair<std::int64_t, std::int64_t>>& breaks,
                 const std::string& job = "") {
  Catalog run{{Manifest{.options = job, .instances = std::vector<Instance>(kTrendRows)}}};
  Report report{.attempt = 1, .seconds = 10};
  for (std::int64_t row = 1; row <= kTrendRows; ++row) report.tallies.push_back({row, kSurvivorWork});
  run.add(report);
  for (const auto& [own, work] : breaks) {
    const std::int64_t row = std::ssize(run.findings) + 1;
    run.findings.push_back({.row = row, .kind = kViolation, .seconds = 1, .evaluations = own, .work = work});
  }
  return run;
}

Trend trend_in(const Catalog& run) {
  return trend_of(run, results_of(run));
}

TEST(Trend, HasSettledWhereTheLastDoublingBrokeAtMostOneRowInAHundred) {
  constexpr std::int64_t kHalf = kTrendRows * kSurvivorWork / 2;
  const Trend two = trend_in(run_with({{1, kHalf}, {1, kHalf + 1}, {1, 2 * kHalf}}));
  EXPECT_TRUE(two.is_settled);
  EXPECT_EQ(two.lately_broken, 2);
  EXPECT_EQ(two.survivor_evaluations, kSurvivorWork);
  const Trend three = trend_in(run_with({{1, kHalf + 1}, {1, kHalf + 1}, {1, 2 * kHalf}}));
  EXPECT_FALSE(three.is_settled);
  EXPECT_EQ(three.yet_to_break, 7 * 3);
}

TEST(Trend, UnderABudgetForEachRowItIsTheRowsOwnWorkThatCounts) {
  const std::string job = "spec-evaluations = 1000\n";
  constexpr std::int64_t kLate = kTrendRows * kSurvivorWork;
  EXPECT_TRUE(trend_in(run_with({{500, kLate}, {20, kLate}, {20, kLate}}, job)).is_settled);
  EXPECT_EQ(trend_in(run_with({{501, 1}, {900, 1}, {20, 1}}, job)).lately_broken, 2);
}

TEST(Trend, AStoreWithoutTheWorkOfItsFindingsGoesByTheirTimes) {
  Catalog run = run_with({{1, -1}, {1, -1}});
  run.findings[1].seconds = 6;
  EXPECT_EQ(trend_in(run).lately_broken, 1);
}

TEST(Trend, HasNotSettledWhileARowIsUnsearchedAndHasOnceNoneCanBreak) {
  Catalog run = run_with({});
  std::vector<Tally>& tallies = run.reports.begin()->second.tallies;
  tallies.back().first_pass = 0.5;
  EXPECT_FALSE(trend_in(run).is_settled);
  run.add(Report{.attempt = 2, .tallies = {{.row = kTrendRows, .evaluations = 9, .first_pass = 0.5}}});
  EXPECT_TRUE(trend_in(run).is_settled);

  Catalog late =
      run_with(std::vector(50, std::pair<std::int64_t, std::int64_t>(1, kTrendRows * kSurvivorWork)));
  for (Tally& tally : late.reports.begin()->second.tallies) tally.exhausted = true;
  EXPECT_TRUE(trend_in(late).is_settled);
  EXPECT_EQ(trend_in(late).yet_to_break, 0);
}

}  // namespace
}  // namespace harrow::testing
