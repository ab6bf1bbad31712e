#include "harrow/run.h"

#include "harrow/store.h"
#include "testing/scratch.h"

namespace harrow::testing {
namespace {

TEST(PublicApi, RunsACampaignAndReadsItsStore) {
  const Scratch scratch;
  Options options;
  options.inputs = {HARROW_SOURCE_DIR "/examples/digits/instances.csv"};
  options.out = scratch / "run";
  options.evaluations = 100'000;
  options.seed = 1;
  options.quiet = true;
  const Summary summary = run(options);
  EXPECT_EQ(summary.specs, 12);
  EXPECT_EQ(summary.sat, 3);
  EXPECT_FALSE(summary.stopped_early);

  const Store store = read_store(summary.folder);
  ASSERT_EQ(store.findings.size(), 3);
  EXPECT_EQ(store.results.at(store.findings[0].row - 1).verdict, "sat");
  EXPECT_EQ(store.findings[0].inputs.at(0).values().size(), 64);
  EXPECT_THAT([&] { run(options); }, rejects_with("holds a run"));
}

}  // namespace
}  // namespace harrow::testing
