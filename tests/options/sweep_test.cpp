#include "options/sweep.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "support/random.h"
#include "testing/scratch.h"

namespace harrow::testing {
namespace {

using ::testing::ElementsAre;

Sweep planned(const std::string& text, const std::set<std::string>& pinned = {}) {
  Options base;
  const std::vector<Study> studies = parse_sweep_file(text, "/jobs/a.ini", base);
  return plan_sweep(base, studies, pinned, "a.ini");
}

std::set<std::string> folders_of(const Sweep& sweep) {
  std::set<std::string> folders;
  for (const Options& run : sweep.runs) folders.insert(run.out);
  return folders;
}

TEST(Sweep, CrossesEachStudyWithTheCommonAxes) {
  const Sweep sweep = planned(
      "seed = 7\nbatch = 3\n[sweep]\nrepeats = 2\ninput = a.csv | 'b | c.csv' # two\n"
      "[Sweep Size]\r\nbatch = 1|3\n[sweep other]\nrepeats = 1\ninput = a.csv\ntarget = 1,2 | all\n");
  ASSERT_EQ(sweep.variants.size(), 10);
  EXPECT_EQ(describe(sweep.variants[2]), "size: batch=1, input=/jobs/b | c.csv, repeat 1");
  EXPECT_EQ(sweep.runs[4].target, "1,2");
  EXPECT_EQ(sweep.runs[4].batch, 3);
  EXPECT_EQ(sweep.runs.front().seed, 7);
  EXPECT_EQ(sweep.runs.back().seed, 8);
}

TEST(Sweep, AKeyThatMayRepeatAddsToItself) {
  const Sweep sweep = planned("input = x.csv\n[sweep]\ninput = a.onnx | b.onnx\ninput = s.vnnlib");
  ASSERT_EQ(sweep.runs.size(), 2);
  EXPECT_THAT(sweep.runs[1].inputs, ElementsAre("/jobs/b.onnx", "/jobs/s.vnnlib"));
}

TEST(Sweep, EqualOptionsShareARunAndAPinnedKeyStaysPut) {
  const std::string text =
      "strategy = paper\n[sweep a]\nscale = 0.1 | 0.2\n[sweep b]\nscale = 1e-1 | 0.3\nquiet = yes";
  EXPECT_EQ(planned(text).variants.size(), 4);
  EXPECT_EQ(planned(text).runs.size(), 3);
  EXPECT_EQ(planned(text, {"scale"}).runs.size(), 1);
}

TEST(Sweep, AutoTurnsAnOptionOffAndAFileHasOneName) {
  const Sweep sweep = planned("[sweep]\nensemble = auto | m.onnx | ./x/../m.onnx\ntarget = auto | 3");
  ASSERT_EQ(sweep.runs.size(), 4);
  EXPECT_EQ(sweep.runs[0].out, planned("").runs[0].out);
  EXPECT_EQ(planned("coverage = nbc\nprofile = ./p.json").runs[0].out,
            planned("coverage = nbc\nprofile = p.json").runs[0].out);
}

TEST(Sweep, AVariantRunsWithoutTheKeysThatItWouldIgnore) {
  const Sweep sweep = planned("scaling = fixed\n[sweep]\nstrategy = adaptive | paper\nscale = 0.1 | 0.2");
  EXPECT_EQ(sweep.variants.size(), 4);
  ASSERT_EQ(sweep.runs.size(), 3);
  EXPECT_EQ(sweep.runs[0].out, planned("").runs[0].out);
  EXPECT_EQ(sweep.runs[2].scaling, "fixed");
  EXPECT_EQ(sweep.runs[2].scale, 0.2);
}

TEST(Sweep, AnyGridHasEachCombinationOnceAndKeepsItsFoldersWhenItGrows) {
  Random random(1, 0);
  for (int trial = 0; trial < 50; ++trial) {
    std::string text = "[sweep]\n";
    std::string grown = "[sweep]\nrepeats = 2\n";
    size_t combinations = 1;
    for (const char* key : {"batch", "corpus", "per-spec"}) {
      std::vector<int> values(1 + static_cast<size_t>(3 * random.uniform()));
      std::ranges::generate(values, [next = 0]() mutable { return ++next; });
      combinations *= values.size();
      text += fmt::format("{} = {}\n", key, fmt::join(values, " | "));
      grown += fmt::format("{} = 9 | {}\n", key, fmt::join(values, " | "));
    }
    const std::set<std::string> folders = folders_of(planned(text));
    EXPECT_EQ(folders.size(), combinations) << text;
    EXPECT_TRUE(std::ranges::includes(folders_of(planned(grown)), folders)) << text;
    EXPECT_FALSE(folders_of(planned("time = 5\n" + text)).contains(*folders.begin())) << text;
  }
}

TEST(Sweep, FaultsNameTheirPlace) {
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"batch = 1 | x", "a.ini:2: batch: expected"},
      {"batch = 1 | # none", "a.ini:2: 'batch' has no value"},
      {"batch = 1, 2", "put | between"},
      {"[run]\nbatch = 1 | 2", "belong under a [sweep]"},
      {"bacth = 1", "a.ini:2: unknown key 'bacth'"},
      {"batch = 1\nbatch = 2", "a.ini:3: batch is set a second time"},
      {"out = a | b", "out cannot vary"},
      {"[sweep]", "comes a second time"},
      {"[", "unknown section"},
      {"[run]\nrepeats = 2", "belongs under a [sweep]"},
      {"repeats = 2\nseed = 1 | 2", "already varies the seed"},
      {"repeats = 100000\nbatch = 1 | 2", "more than 100000 runs"},
      {"scale = 0.1 | 0.2", "with scale=0.1, repeat 1: --scale: it needs --strategy paper"},
      {"strategy = adaptive | paper\ntransforms = all",
       "strategy=paper, transforms=all, repeat 1: --transforms"},
      {"device = cuda\nengine = torch | simd", "with device=cuda, engine=simd, repeat 1: --device cuda"},
  };
  for (const auto& fault : faults)
    EXPECT_THAT([&] { planned("[sweep]\n" + fault.first); }, rejects_with(fault.second));
  Options options;
  EXPECT_THAT([&] { parse_job_file("[sweep]", "a.ini", options); },
              rejects_with("run it with `harrow sweep`"));
}

}  // namespace
}  // namespace harrow::testing
