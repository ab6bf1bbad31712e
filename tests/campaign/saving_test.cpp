#include "campaign/publisher.h"

#include "campaign/budget.h"
#include "cluster/solo.h"
#include "store/store_reader.h"
#include "testing/scratch.h"

namespace harrow::testing {
namespace {

TEST(Publisher, WritesNoFileForHashesAlone) {
  const Scratch scratch;
  Attempt attempt;
  attempt.folder = RunFolder(scratch / "run");
  Publisher publisher(attempt, 0, 1);
  publisher.publish({}, {{"a", "1"}}, {});
  publisher.flush();
  EXPECT_TRUE(attempt.folder.list_segments().empty());
  publisher.publish({{.id = 1, .row = 1}}, {{"b", "2"}}, {});
  publisher.flush();
  const std::filesystem::path file = attempt.folder.segment(1, 0, 1);
  EXPECT_EQ(StoreReader(file).tables().hashes.size(), 2);
  EXPECT_EQ(publisher.stored_bytes(), std::filesystem::file_size(file));
}

TEST(Publisher, AnyJobAddsFewFilesToAFolderAndPublishesWithinASecond) {
  const RunFolder folder("run");
  for (int ranks = 1; ranks <= 4096; ranks *= 2) {
    std::map<std::filesystem::path, double> files_a_second;
    const double rest = std::chrono::duration<double>(Publisher::rest_among(ranks)).count();
    for (int rank = 0; rank < ranks; ++rank)
      files_a_second[folder.segment(1, rank, 1).parent_path()] += 1 / rest;
    for (const auto& [name, rate] : files_a_second) EXPECT_LT(rate, 90) << ranks;
    EXPECT_LE(rest, 0.75);
  }
}

TEST(Budget, KeepsTimeForAMergeThatTheRanksShare) {
  struct Sized : SoloCluster {
    [[nodiscard]] int size() const override { return ranks; }
    int ranks = 1;
  };
  const auto seconds_kept = [](int ranks, std::int64_t findings, std::int64_t bytes_of_each) {
    Sized cluster;
    cluster.ranks = ranks;
    const Attempt attempt;
    Budget budget({.seconds = 1000}, attempt, cluster, Stopwatch(), {});
    budget.keep_time_to_merge(findings, findings, findings * bytes_of_each);
    return budget.seconds_to_merge();
  };
  constexpr std::int64_t kPhotograph = 350'000;
  EXPECT_LT(seconds_kept(1, 1500, kPhotograph), 1);
  EXPECT_GT(seconds_kept(1, 50'000, kPhotograph), 30);
  EXPECT_LT(seconds_kept(512, 50'000, kPhotograph), 2);
  EXPECT_GT(seconds_kept(512, 1'000'000, 700), 10);
}

}  // namespace
}  // namespace harrow::testing
