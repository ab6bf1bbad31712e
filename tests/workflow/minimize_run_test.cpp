#include "workflow/minimize_run.h"

#include "cluster/solo.h"
#include "store/merge.h"
#include "testing/scratch.h"
#include "workflow/fuzz_run.h"

namespace harrow::testing {
namespace {

using ::testing::IsSupersetOf;

constexpr int kBrokenRows = 3;

/// The sizes of each row's minimized findings, the earliest first.
using Sizes = std::map<std::int64_t, std::vector<double>>;

/// A finished run on the digits.
class MinimizeRun : public ::testing::Test {
 protected:
  MinimizeRun() {
    Options options;
    options.inputs = {HARROW_SOURCE_DIR "/examples/digits/instances.csv"};
    options.out = scratch_ / "run";
    options.evaluations = 100'000;
    options.seed = 1;
    options.device = "cpu";
    options.quiet = true;
    fuzz(cluster_, options, Stopwatch());
  }

  RunFolder copy_of_run(const std::string& name) {
    std::filesystem::copy(scratch_ / "run", scratch_ / name, std::filesystem::copy_options::recursive);
    return RunFolder(scratch_ / name);
  }

  /// Lets it go on so many `times`. Returns how many findings are left.
  std::int64_t minimize(const RunFolder& folder, int times = std::numeric_limits<int>::max()) {
    return minimize_run(cluster_, folder, "l2", {.threads = 1, .device = "cpu"},
                        [&](const std::string& /*state*/) { return times-- > 0; })
        .left;
  }

 private:
  Scratch scratch_;
  SoloCluster cluster_;
};

Sizes sizes_in(const RunFolder& folder) {
  const Catalog run = read_run(folder.path());
  Sizes sizes;
  for (const FindingEntry* entry : run.of_kind(kMinimized))
    sizes[entry->row].push_back(perturbation_size(run.load_intact(*entry), "l2").value_or(NAN));
  return sizes;
}

TEST_F(MinimizeRun, KeepsWhatItHasAtAnyStopAndThenOnlyImprovesOnIt) {
  int improved = 0;
  for (int times = 0;; times = 2 * times + 1) {
    SCOPED_TRACE(times);
    const RunFolder folder = copy_of_run(std::to_string(times));
    if (minimize(folder, times) == 0) break;
    Sizes stopped = sizes_in(folder);
    EXPECT_EQ(minimize(folder), 0);
    const Sizes finished = sizes_in(folder);
    EXPECT_EQ(finished.size(), kBrokenRows);
    for (const auto& [row, sizes] : finished) {
      EXPECT_THAT(sizes, IsSupersetOf(stopped[row]));
      ASSERT_LE(sizes.size(), stopped[row].size() + 1);
      if (sizes.size() == 1) continue;
      EXPECT_LT(sizes.back(), stopped[row].front());
      ++improved;
    }
  }
  EXPECT_GT(improved, 0);
}

TEST_F(MinimizeRun, HasNothingLeftOnceItHasFinished) {
  const RunFolder folder = copy_of_run("twice");
  EXPECT_EQ(minimize(folder, 0), kBrokenRows);
  EXPECT_EQ(minimize(folder), 0);
  const Sizes finished = sizes_in(folder);
  EXPECT_EQ(minimize(folder, 0), 0);
  EXPECT_EQ(sizes_in(folder), finished);
}

}  // namespace
}  // namespace harrow::testing
