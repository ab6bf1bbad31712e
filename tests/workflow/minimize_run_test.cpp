#include "workflow/minimize_run.h"

#include <fmt/format.h>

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
  MinimizeRun() { search(scratch / "run", {HARROW_SOURCE_DIR "/examples/digits/instances.csv"}); }

  void search(const std::filesystem::path& out, const std::vector<std::filesystem::path>& inputs) {
    fuzz(cluster_,
         {.inputs = inputs, .out = out, .evaluations = 100'000, .seed = 1, .device = "cpu", .quiet = true},
         Stopwatch());
  }

  RunFolder copy_of_run(const std::string& name) {
    std::filesystem::copy(scratch / "run", scratch / name, std::filesystem::copy_options::recursive);
    return RunFolder(scratch / name);
  }

  /// Lets it go on so many `times`. Returns how many findings are left.
  std::int64_t minimize(const RunFolder& folder, int times = std::numeric_limits<int>::max()) {
    return minimize_run(cluster_, folder, "l2", options,
                        [&](const std::string& /*state*/) { return times-- > 0; })
        .left;
  }

  Scratch scratch;
  Options options{.threads = 1, .device = "cpu"};

 private:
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

TEST_F(MinimizeRun, EndsAlsoWhereOnlyOneModelFitsInMemory) {
  const std::string digits = HARROW_SOURCE_DIR "/examples/digits/";
  std::string list;
  for (const char* name : {"a.onnx", "b.onnx", "c.onnx"}) {
    std::filesystem::copy(digits + "digits.onnx", scratch / name);
    for (const Instance& row : read_instances(std::array{std::filesystem::path(digits) / "instances.csv"}))
      list += fmt::format("{},{},10\n", name, row.vnnlib_path);
  }
  search(scratch / "copies", {scratch.write("copies.csv", list)});
  options.model_memory = 1;
  options.spec_evaluations = 20'000;  // so that an episode outlasts a model's turn
  const RunFolder folder(scratch / "copies");
  EXPECT_EQ(minimize(folder, 1'000'000), 0);
  EXPECT_EQ(sizes_in(folder).size(), 3 * kBrokenRows);
}

TEST_F(MinimizeRun, LeavesTheStatusOfAKilledAttempt) {
  const RunFolder folder = copy_of_run("killed");
  scratch.write("killed/" + folder.status().filename().string(), "{}");
  EXPECT_EQ(minimize(folder), 0);
  EXPECT_TRUE(std::filesystem::exists(folder.status()));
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
