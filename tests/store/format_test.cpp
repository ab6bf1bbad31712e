#include "store/format.h"

#include "store/checkpoints.h"
#include "store/finding_tables.h"
#include "store/hdf5_file.h"
#include "store/merge.h"
#include "store/samples.h"
#include "store/store_union.h"
#include "store/store_writer.h"
#include "store/summary.h"
#include "store/vnncomp.h"
#include "support/input_file.h"
#include "testing/scratch.h"

namespace harrow::testing {
namespace {

using ::testing::HasSubstr;

Contents random_contents(Random& random) {
  Contents contents;
  if (random.chance(0.5F)) contents.manifest = manifest_of(3);
  for (size_t i = random.below(8); i > 0; --i) {
    Finding& finding =
        contents.findings.emplace_back(random_finding(1 + static_cast<std::int64_t>(i % 3), random));
    const std::vector<double> original(4, static_cast<double>(finding.row));
    if (random.chance(0.7F))
      finding.details.insert(finding.details.begin(),
                             make_tensor("original", ElementType::kFloat32, {4}, original));
  }
  sort_findings(contents);
  for (auto rank = static_cast<std::int64_t>(random.below(3)); rank > 0; --rank) {
    contents.hashes[std::to_string(rank)] = "abc";
    contents.add(Report{1,
                        rank,
                        2,
                        "running",
                        "host",
                        "cpu",
                        3,
                        4.5,
                        5,
                        6,
                        7,
                        8.5,
                        2.5,
                        3.5,
                        9,
                        10,
                        {{2, 11, 12, 13, -kInfinity, "simd", true, "why", false, 4, "1,2", "flat", true}},
                        {{{1, 2, 3, 4}, 1, "nc", 0.5, 6}},
                        {{"noise", 3, 2, 1}}});
    contents.snapshots[std::to_string(rank)] = {1, random_tensors(random)};
  }
  return contents;
}

/// Damaged snapshots are left out.
Contents read_whole(std::initializer_list<std::filesystem::path> paths) {
  StoreUnion files;
  Catalog catalog;
  catalog.load = [&](const FindingEntry& entry) { return files.load(entry); };
  for (const std::filesystem::path& path : paths) files.add(path, catalog);
  StoreUnion::settle(catalog);
  Contents contents = contents_of(catalog);
  StoreReader first(*paths.begin());
  for (const auto& [key, attempt] : first.snapshot_attempts()) {
    if (const std::optional<Snapshot> snapshot = first.snapshot(key)) contents.snapshots[key] = *snapshot;
  }
  return contents;
}

TEST(Format, AnyContentsReadBackAsWrittenWithEachOriginalOnce) {
  const Scratch scratch;
  Random random(1);
  for (int trial = 0; trial < 60; ++trial) {
    const Contents contents = random_contents(random);
    write_store(scratch / "s.h5", contents);
    ASSERT_EQ(read_whole({scratch / "s.h5"}), contents) << trial;
    const Hdf5File file(scratch / "s.h5");
    ASSERT_LE(file.has("originals") ? file.layout_of("originals/0").at(0).shape.at(0) : 0, 3);
  }
}

TEST(Format, ManyLargeFindingsReadBackInAnyOrder) {
  const Scratch scratch;
  Random random(1);
  Contents contents;
  for (int i = 0; i < 300; ++i) {
    contents.findings.push_back(random_finding(1, random));
    contents.findings.back().inputs = {
        make_tensor("X", ElementType::kFloat64, {5000}, std::vector<double>(5000, i))};
  }
  write_store(scratch / "s.h5", contents);
  sort_findings(contents);
  EXPECT_EQ(read_whole({scratch / "s.h5"}), contents);
  EXPECT_TRUE(
      std::ranges::is_sorted(Hdf5File(scratch / "s.h5").read_column<std::int64_t>("findings/input_index")));
}

TEST(Format, AUnionDoesNotDependOnOrderOrRepeats) {
  const Scratch scratch;
  const std::filesystem::path a = scratch / "a.h5";
  const std::filesystem::path b = scratch / "b.h5";
  Random random(2);
  for (int trial = 0; trial < 20; ++trial) {
    Contents first = random_contents(random);
    Contents second = random_contents(random);
    first.snapshots = second.snapshots;
    Finding twin = first.findings.emplace_back(random_finding(1, random));
    twin.seconds += 1;
    second.findings.push_back(twin);
    write_store(a, first);
    write_store(b, second);
    const Contents one = read_whole({a, b});
    ASSERT_EQ(one, read_whole({b, a, b, a}));
    ASSERT_LT(std::ranges::find(one.findings, twin.id, &Finding::id)->seconds, twin.seconds);
  }
}

TEST(Format, AFlippedBitNeverGoesUnnoticed) {
  const Scratch scratch;
  Random random(3);
  Contents contents = random_contents(random);
  while (!contents.manifest || contents.findings.empty() || contents.reports.empty())
    contents = random_contents(random);
  write_store(scratch / "s.h5", contents);
  const std::string image = read_input(scratch / "s.h5");
  int noticed = 0;
  for (int trial = 0; trial < 90; ++trial) {
    std::string damaged = image;
    size_t at = random.below(image.size());
    while (image[at] == 0) at = random.below(image.size());  // mostly padding
    damaged[at] = static_cast<char>(damaged[at] ^ (1 << random.below(8)));
    try {
      Contents read = read_whole({scratch.write("d.h5", damaged)});
      noticed += read == contents ? 0 : 1;
      for (size_t i = 0; i < read.findings.size(); ++i) {
        if (read.findings[i].kind == kDamaged) read.findings[i] = contents.findings[i];
      }
      read.snapshots.insert(contents.snapshots.begin(), contents.snapshots.end());
      ASSERT_EQ(read, contents) << at;
    } catch (const InputError&) {
      ++noticed;
    }
  }
  EXPECT_GT(noticed, 60);
}

TEST(Format, OtherFilesAreRefused) {
  const Scratch scratch;
  const auto file_of = [&](std::int64_t version) {
    Hdf5File file(scratch / "s.h5", Hdf5File::Mode::kCreate);
    if (version > 0) file.write_attribute<std::string>("format", "harrow-store");
    file.write_attribute("format_version", version);
    return scratch / "s.h5";
  };
  EXPECT_THAT([&] { read_run(file_of(0)); }, rejects_with("not a Harrow store"));
  EXPECT_THAT([&] { read_run(file_of(format::kVersion + 1)); }, rejects_with("later release"));
  EXPECT_THAT([&] { read_run(scratch.write("s.h5", read_input(file_of(1)).substr(0, 200))); },
              rejects_with("damaged"));
}

std::filesystem::path fixture(const std::string& name) {
  return HARROW_SOURCE_DIR "/tests/fixtures/" + name;
}

TEST(Format, TheFixtureOfVersion1OpensWhole) {
  const Catalog run = read_run(fixture("store-v1"));
  const Totals totals = totals_of(run, results_of(run));
  EXPECT_EQ(totals.attempts, 2);
  EXPECT_EQ(totals.specs, 3);
  EXPECT_EQ(totals.sat, 1);
  EXPECT_EQ(totals.errors, 1);
  EXPECT_EQ(totals.seed, 7);
  EXPECT_EQ(run.hashes.size(), 3);
  ASSERT_EQ(run.findings.size(), 4);
  for (const Finding& finding : contents_of(run).findings) {
    EXPECT_EQ(finding_id(finding.row, finding.inputs), finding.id);
    EXPECT_EQ(finding.inputs.at(0).shape, (Shape{1, 64}));
    const std::vector<double> scores = finding.outputs.at(0).values();
    EXPECT_EQ(std::ranges::max(scores) - scores.at(8), finding.margin);  // the digit is an 8
  }
  EXPECT_FALSE(open_snapshots(fixture("store-v1/checkpoint.h5")).at("corpus/2")().empty());
}

TEST(Format, TheFixturesOfVersion2OpenWhole) {
  const Catalog run = read_run(fixture("store-v2"));
  EXPECT_EQ(totals_of(run, results_of(run)).violations, 2);
  EXPECT_EQ(run.minimized_by_parent().size(), 2);
  for (const Finding& finding : contents_of(run).findings) {
    EXPECT_EQ(finding_id(finding.row, finding.inputs), finding.id);
    EXPECT_EQ(finding.target, 1);
    EXPECT_EQ(detail(finding, "transform").size(), 8);
    EXPECT_THAT(detail(finding, "frame"), ::testing::ElementsAre(1, 8, 8, 0));
  }
  const Report& report = run.reports.at({1, 0});
  EXPECT_EQ(report.coverage.at(0).criterion, "kmnc");
  EXPECT_FALSE(report.yields.empty());
  EXPECT_EQ(targets_csv(run), "source,specs,1\n0,2,1\n");

  const Catalog compared = read_run(fixture("store-v2-diff"));
  EXPECT_EQ(command_of(compared), "diff ops");
  EXPECT_EQ(compared.findings.at(0).kind, "wrong");
  EXPECT_FALSE(detail(compared.load(compared.findings.at(0)), "model").empty());
  EXPECT_GT(totals_of(compared, results_of(compared)).counts.at("wrong: faulty_backend"), 0);
}

TEST(Format, TheFixtureOfVersion3OpensWhole) {
  const Catalog run = read_run(fixture("store-v3"));
  std::vector<std::string> statuses;
  for (const Result& result : results_of(run)) statuses.push_back(result.status);
  EXPECT_THAT(statuses, ::testing::ElementsAre("broken", "survived", "nonfinite", "empty", "error"));
  EXPECT_EQ(run.of_kind(kViolation).size(), 3);
  for (const Finding& finding : contents_of(run).findings) {
    EXPECT_NE(finding.kind, kDamaged);
    EXPECT_EQ(finding.details.at(0).name, "original");
  }
  EXPECT_FALSE(open_snapshots(fixture("store-v3/checkpoint.h5")).at("corpus/2")().empty());
}

TEST(Format, TheFixtureOfVersion4OpensWhole) {
  const Catalog run = read_run(fixture("store-v4"));
  const Totals totals = totals_of(run, results_of(run));
  EXPECT_EQ(totals.norm, "l2");
  EXPECT_THAT(run.run().classes, ::testing::ElementsAre("left", "right"));
  EXPECT_EQ(totals.clean_accuracy, 0.75);
  std::vector<std::optional<double>> shares;
  shares.reserve(totals.curve.size());
  for (const CurvePoint& point : totals.curve) shares.push_back(point.robust_accuracy);
  EXPECT_THAT(shares, ::testing::ElementsAre(0.75, 0.5, 0.25));
  EXPECT_EQ(run.minimized_by_parent().size(), 2);
  for (const Finding& finding : contents_of(run).findings) {
    EXPECT_EQ(finding_id(finding.row, finding.inputs), finding.id);
    EXPECT_GT(finding.epsilon, 0);
  }
}

TEST(Format, TheFixtureOfVersion5OpensWhole) {
  const Catalog run = read_run(fixture("store-v5"));
  const std::vector<Result> results = results_of(run);
  std::vector<std::string> statuses;
  std::ranges::transform(results, std::back_inserter(statuses), &Result::status);
  EXPECT_THAT(statuses, ::testing::ElementsAre("broken", "survived", "unsearched"));
  EXPECT_GT(results[2].evaluations, 1);
  EXPECT_TRUE(run.reports.begin()->second.tallies.at(1).exhausted);
  EXPECT_GT(run.load(run.findings.at(0)).work, 0);
}

TEST(Format, TheFixtureWithDeflatedTensorsOpensWhole) {
  const Catalog run = read_run(fixture("store-v5-deflated"));
  ASSERT_EQ(run.findings.size(), 2);
  for (const Finding& finding : contents_of(run).findings) {
    EXPECT_EQ(finding.kind, kViolation);
    EXPECT_EQ(finding_id(finding.row, finding.inputs), finding.id);
    EXPECT_EQ(detail(finding, "original").size(), 96 * 96);
  }
}

TEST(Format, AMergeCarriesEveryEarlierVersionOverWhole) {
  for (const char* name :
       {"store-v1", "store-v2", "store-v2-diff", "store-v3", "store-v4", "store-v5", "store-v5-deflated"}) {
    const Scratch scratch;
    std::filesystem::copy(fixture(name), scratch / "run", std::filesystem::copy_options::recursive);
    merge_run(RunFolder(scratch / "run"));
    EXPECT_EQ(contents_of(read_run(scratch / "run/store.h5")), contents_of(read_run(fixture(name)))) << name;
  }
}

TEST(Results, AddUpOverRanksAndAttempts) {
  Catalog run{{manifest_of(5)}};
  run.add(Report{.attempt = 1,
                 .tallies = {{.row = 1, .evaluations = 5, .best_margin = -2},
                             {.row = 2, .error = true, .message = "old"}}});
  run.add(Report{.attempt = 2,
                 .tallies = {{.row = 1, .evaluations = 6, .best_margin = -3}, {.row = 2, .evaluations = 1}}});
  run.add(
      Report{.attempt = 2, .rank = 1, .tallies = {{.row = 3, .error = true, .message = "bad, \"file\""}}});
  run.findings = {{.id = 1, .row = 2, .kind = kViolation, .margin = 0.5, .seconds = 1.25},
                  {.id = 2, .row = 5, .kind = kViolation, .margin = 2, .evaluations = 77}};  // never tallied
  const std::string text = results_csv(results_of(run));
  EXPECT_THAT(text, HasSubstr(",'=p,unknown,0,,11,-2,,,0,survived,,,,,,\n"));
  EXPECT_THAT(text, HasSubstr(",sat,1,1.250,1,0.5,,,0,broken,,,,,,\n"));
  EXPECT_THAT(text, HasSubstr(R"(,error,0,,0,,"bad, ""file""",,0,error)"));
  EXPECT_THAT(text, HasSubstr(R"(,unknown,0,,0,,"not searched)"));
  EXPECT_THAT(text, HasSubstr(",sat,1,0.000,77,2,"));
}

TEST(Results, AFindingWithoutARadiusCountsOnlyAtTheLargest) {
  Manifest manifest = manifest_of(1);
  manifest.epsilons = {0.05, 0.1};
  Catalog run{{manifest}};
  run.findings = {{.id = 1, .row = 1, .kind = kViolation, .margin = 0.5}};
  EXPECT_EQ(results_of(run)[0].epsilon, 0.1);
  EXPECT_EQ(robust_accuracy(run, results_of(run), 0.05).share, std::nullopt);
  run.add(Report{.attempt = 2, .tallies = {{.row = 1, .evaluations = 50, .epsilon = 0.05}}});
  EXPECT_EQ(robust_accuracy(run, results_of(run), 0.05).share, 1);
  EXPECT_EQ(robust_accuracy(run, results_of(run), 0.1).share, 0);
}

TEST(Results, AWitnessHasEveryDigit) {
  const Finding finding{.inputs = {make_tensor("X", ElementType::kFloat32, {2}, std::vector{0.1, -2.0})},
                        .outputs = {make_tensor("Y", ElementType::kFloat32, {1}, std::vector{0.5})}};
  EXPECT_EQ(vnncomp_result(finding), "sat\n((X_0 0.10000000149011612)\n (X_1 -2)\n (Y_0 0.5))\n");
}

}  // namespace
}  // namespace harrow::testing
