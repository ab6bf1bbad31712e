#include "store/merge.h"

#include "store/checkpoints.h"
#include "store/deflate.h"
#include "store/samples.h"
#include "store/stock.h"
#include "store/store_writer.h"
#include "store/thread_crew.h"
#include "store/usefulness.h"
#include "support/input_file.h"
#include "support/output_file.h"
#include "testing/scratch.h"

namespace harrow::testing {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kMergedRows = 5;

/// In float32, with so many distinct values.
Tensor picture(const char* name, std::int64_t size, size_t levels, Random& random) {
  std::vector<double> values(size);
  for (double& value : values) value = static_cast<double>(random.below(levels)) / 255;
  return make_tensor(name, ElementType::kFloat32, {size}, values);
}

/// A row's findings share their original.
Finding finding_with_pictures(std::int64_t row, std::int64_t size, size_t levels, Random& random) {
  Finding finding = random_finding(row, random);
  Random same(row);
  finding.inputs = {picture("X", size, levels, random), picture("X1", 3, 9, random)};
  finding.details = {picture("original", size, 256, same), picture("l2", 1, 256, random)};
  return finding;
}

RunFolder begin_attempt_in(const fs::path& path, std::int64_t attempt, std::int64_t ranks) {
  RunFolder folder(path);
  make_folders(folder.segments());
  Manifest manifest = manifest_of(kMergedRows);
  std::tie(manifest.attempt, manifest.ranks) = std::tie(attempt, ranks);
  write_store(folder.manifest_segment(attempt), Contents{{manifest}});
  return folder;
}

Contents random_checkpoint(std::int64_t attempt, std::int64_t rank, Random& random) {
  Contents contents;
  const auto count = static_cast<std::int64_t>(random.below(99));
  contents.add({.attempt = attempt,
                .rank = rank,
                .state = "running",
                .tallies = {{.row = 1 + count % kMergedRows, .evaluations = count, .engine = "simd"}},
                .yields = {{"noise", count}}});
  for (int i = 0; i < 2; ++i) {
    contents.snapshots[std::to_string(random.below(6))] = {
        attempt,
        random.chance(0.5F) ? random_tensors(random) : std::vector{picture("seeds", 9000, 2, random)}};
  }
  return contents;
}

/// Leaves an attempt as a kill does. Some findings are in `found` already, or are found by two ranks.
void kill_random_attempt(const fs::path& path, std::int64_t attempt, std::vector<Finding>& found,
                         Random& random) {
  const auto ranks = static_cast<int>(1 + random.below(4));
  const RunFolder folder = begin_attempt_in(path, attempt, ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    SegmentWriter writer(folder, attempt, rank);
    for (size_t segments = random.below(3); segments > 0; --segments) {
      Contents segment{{.hashes = {{std::to_string(random.below(9)), "abc"}}}};
      for (size_t i = random.below(5); i > 0; --i) {
        const auto row = static_cast<std::int64_t>(1 + random.below(kMergedRows));
        const std::int64_t size = std::array{700, 3000, 9000}[random.below(3)];
        found.push_back(random.chance(0.3F) ? random_finding(row, random)
                                            : finding_with_pictures(row, size, 500, random));
        if (random.chance(0.2F)) found.back().kind = kWorst;
        segment.findings.push_back(found.back());
        if (random.chance(0.3F)) segment.findings.push_back(found[random.below(found.size())]);
      }
      writer.publish(segment);
    }
    if (random.chance(0.7F)) writer.checkpoint(random_checkpoint(attempt, rank, random));
  }
}

std::map<std::string, std::vector<Tensor>> snapshots_in(const RunFolder& folder) {
  std::map<std::string, std::vector<Tensor>> snapshots;
  for (const auto& [key, read] : open_snapshots(folder.checkpoint())) snapshots[key] = read();
  return snapshots;
}

Contents whole_run_in(const fs::path& path) {
  Catalog run = read_run(path);
  run.drop_outdone();
  return contents_of(run);
}

void merge_on(int ranks, const RunFolder& folder) {
  ThreadCrew::run(ranks, [&](Crew& crew) { merge_run(folder, crew); });
}

TEST(Merge, AnyNumberOfRanksWritesWhatOneDoes) {
  Random random(1);
  for (int trial = 0; trial < 25; ++trial) {
    const Scratch scratch;
    const RunFolder one(scratch / "one");
    const RunFolder many(scratch / "many");
    std::vector<Finding> found;
    for (std::int64_t attempt = 1; attempt <= 1 + trial % 3; ++attempt) {
      if (attempt > 1 && random.chance(0.5F)) merge_on(2, one);
      kill_random_attempt(one.path(), attempt, found, random);
    }
    fs::copy(one.path(), many.path(), fs::copy_options::recursive);
    const Contents before = whole_run_in(one.path());
    merge_run(one);
    merge_on(static_cast<int>(2 + random.below(5)), many);
    ASSERT_FALSE(fs::exists(many.segments()));
    ASSERT_EQ(contents_of(read_run(one.store())), before) << trial;
    ASSERT_EQ(contents_of(read_run(many.store())), before) << trial;
    ASSERT_EQ(snapshots_in(many), snapshots_in(one)) << trial;
    for (const auto file : {&RunFolder::results, &RunFolder::findings, &RunFolder::summary})
      ASSERT_EQ(read_input((many.*file)()), read_input((one.*file)())) << trial;
  }
}

TEST(Merge, RanksShareALargeStoreAndSendRank0LittleOfIt) {
  const Scratch scratch;
  const RunFolder folder = begin_attempt_in(scratch / "run", 1, 1);
  Random random(2);
  Contents segment;
  for (int i = 0; i < 40; ++i)
    segment.findings.push_back(finding_with_pictures(1 + i % 2, 100'000, 1 << 24, random));
  SegmentWriter(folder, 1, 0).publish(segment);
  merge_run(folder);
  const Contents before = whole_run_in(folder.path());
  std::array<size_t, 3> sent{};
  ThreadCrew::run(3, [&](ThreadCrew& crew) {
    merge_run(folder, crew);
    sent.at(crew.rank()) = crew.sent_bytes;
  });
  EXPECT_EQ(whole_run_in(folder.path()), before);
  for (const int rank : {1, 2}) {
    EXPECT_GT(sent.at(rank), 13 * sizeof(SeverityTable::Measures));  // it has its third
    EXPECT_LT(sent.at(rank), 16 * ::sysconf(_SC_PAGESIZE));
  }
}

TEST(Merge, ARankThatFailsAtAnyStepLosesNothing) {
  const Scratch scratch;
  const RunFolder whole(scratch / "whole");
  Random random(3);
  std::vector<Finding> found;
  for (std::int64_t attempt = 1; attempt <= 3; ++attempt) {
    if (attempt == 2) merge_run(whole);
    kill_random_attempt(whole.path(), attempt, found, random);
  }
  fs::copy(whole.path(), scratch / "killed", fs::copy_options::recursive);
  merge_run(whole);
  int spoilt = 0;
  for (bool has_failed = true; has_failed; ++spoilt) {
    const RunFolder folder(scratch / std::to_string(spoilt));
    fs::copy(scratch / "killed", folder.path(), fs::copy_options::recursive);
    has_failed = false;
    try {
      ThreadCrew::run(3, [&](ThreadCrew& crew) {
        crew.before_step = [&, step = 0]() mutable {
          if (crew.rank() == spoilt % 3 && step++ == spoilt / 3) throw MachineError("spoilt");
        };
        merge_run(folder, crew);
      });
    } catch (const MachineError&) {
      has_failed = true;
    }
    for (const fs::path& file : fs::directory_iterator(folder.path())) ASSERT_NE(file.extension(), ".tmp");
    merge_run(folder);
    ASSERT_EQ(whole_run_in(folder.store()), whole_run_in(whole.store())) << spoilt;
    // Of two ranks' snapshots with one key, either may count.
    ASSERT_EQ(StoreReader(folder.checkpoint()).snapshot_attempts(),
              StoreReader(whole.checkpoint()).snapshot_attempts());
  }
  EXPECT_GT(spoilt, 30);
}

TEST(Merge, ADamagedChunkCostsItsFindingAloneUnlessAnotherFileHasIt) {
  for (const bool has_copy : {false, true}) {
    const Scratch scratch;
    const RunFolder folder = begin_attempt_in(scratch / "run", 1, 2);
    Random random(4);
    Contents segment;
    for (std::int64_t row = 1; row <= 3; ++row)
      segment.findings.push_back(finding_with_pictures(row, 9000, 500, random));
    SegmentWriter(folder, 1, 1).publish(segment);
    std::string image = read_input(folder.segment(1, 1, 1));
    const std::vector<std::byte> chunk = deflated(segment.findings[1].inputs[0].bytes);
    image.at(image.find(reinterpret_cast<const char*>(chunk.data()), 0, chunk.size()) + chunk.size() / 2) ^=
        1;
    replace_file(folder.segment(1, 1, 1), image);
    EXPECT_EQ(whole_run_in(folder.path()).findings.at(1).kind, kDamaged);
    if (has_copy) SegmentWriter(folder, 1, 2).publish(segment);
    merge_on(2, folder);
    std::vector<Finding> merged = whole_run_in(folder.store()).findings;
    EXPECT_EQ(read_run(folder.store()).of_kind(kDamaged).size(), has_copy ? 0 : 1);
    if (!has_copy) merged.at(1) = segment.findings[1];
    EXPECT_EQ(merged, segment.findings);
  }
}

TEST(Merge, HighRanksHaveFoldersOfTheirOwn) {
  const Scratch scratch;
  const RunFolder folder = begin_attempt_in(scratch / "run", 1, 4096);
  Random random(5);
  std::set<fs::path> folders;
  for (const int rank : {0, 63, 64, 127, 4095}) {
    SegmentWriter(folder, 1, rank).publish({{}, {random_finding(1, random)}});
    folders.insert(folder.segment(1, rank, 1).parent_path());
  }
  EXPECT_EQ(folders.size(), 3);
  scratch.write("run/segments/64-127.ranks/a1-r64-000002.h5.9.tmp", "");
  merge_on(3, folder);
  EXPECT_EQ(read_run(folder.store()).findings.size(), 5);
  EXPECT_FALSE(fs::exists(folder.segments()));
}

TEST(Stock, AttemptsThatAreAllKilledKeepFewFilesAndLeaveTheStoreAlone) {
  const Scratch scratch;
  const RunFolder folder = begin_attempt_in(scratch / "run", 1, 1);
  merge_run(folder);
  const fs::file_time_type merged = fs::last_write_time(folder.store());
  constexpr std::int64_t kAttempts = 14;
  constexpr size_t kMostLeft = SegmentWriter::kMostLarge + 2;
  size_t reports = 0;
  for (std::int64_t attempt = 2; attempt <= kAttempts; ++attempt) {
    const auto ranks = static_cast<int>(1 + attempt % 2);
    ThreadCrew::run(ranks, [&](Crew& crew) {
      const Bequest bequest = Stock(folder, crew).hand_over(attempt);
      crew.on_root([&] { begin_attempt_in(folder.path(), attempt, ranks); });
      SegmentWriter writer(folder, attempt, crew.rank(), bequest);
      Random random(attempt, crew.rank());
      writer.publish({{}, {random_finding(1, random)}});
      writer.checkpoint(random_checkpoint(attempt, crew.rank(), random));
      writer.finish_joining();
    });
    reports += ranks;
    ASSERT_LE(folder.list_segments().size(), 1 + ranks * kMostLeft);
  }
  EXPECT_EQ(fs::last_write_time(folder.store()), merged);
  const Catalog run = read_run(folder.path());
  EXPECT_EQ(run.run().attempt, kAttempts);
  EXPECT_EQ(run.findings.size(), reports);
  EXPECT_EQ(run.reports.size(), reports);
  EXPECT_EQ(snapshots_in(folder).size(), 6);
}

TEST(Stock, ASequelOverwritesNoSegmentOfItsAttempt) {
  const Scratch scratch;
  const RunFolder folder = begin_attempt_in(scratch / "run", 1, 1);
  Random random(6);
  for (size_t count = 1; count <= 3; ++count) {
    Crew alone;
    SegmentWriter(folder, 1, 0, Stock(folder, alone).hand_over(1)).publish({{}, {random_finding(1, random)}});
    EXPECT_EQ(read_run(folder.path()).findings.size(), count);
  }
}

TEST(PageWriter, LeavesEveryPageThatItSharesToAnother) {
  const Scratch scratch;
  const auto page = static_cast<size_t>(::sysconf(_SC_PAGESIZE));
  Random random(7);
  for (int trial = 0; trial < 20; ++trial) {
    std::string wanted;  // 1 where it has a byte
    std::vector<Stretch> own;
    for (int i = 0; i < 12; ++i) {
      const bool is_own = random.chance(0.6F);
      const size_t size = 1 + random.below(random.chance(0.2F) ? 30 * page : 2 * page);
      if (is_own) own.push_back({wanted.size(), size});
      wanted.append(size, is_own ? '\1' : '\0');
    }
    wanted.append(page - wanted.size() % page, '\0');
    const fs::path file = scratch.write("file", std::string(wanted.size(), '\0'));
    PageWriter writer(file, file, own);
    for (size_t i = own.size(); i-- > 0;)
      writer.write(own[i].address, std::vector(own[i].size, std::byte{1}));
    const Pieces left = writer.finish();
    const std::string written = read_input(file);
    for (size_t at = 0; at < wanted.size(); at += page) {
      const bool is_whole = wanted.find('\0', at) >= at + page;
      ASSERT_EQ(written.substr(at, page), std::string(page, is_whole ? '\1' : '\0'));
    }
    PageWriter other(file, file);
    other.write(left);
    other.finish();
    ASSERT_EQ(read_input(file), wanted);
  }
}

TEST(Usefulness, IsThatOfTheLatestAttempt) {
  RunTables run{manifest_of(1)};
  run.manifest->attempt = 2;
  run.add(
      {.attempt = 1, .search_seconds = 0, .attempt_seconds = 99, .tallies = {{.row = 1, .evaluations = 99}}});
  EXPECT_FALSE(usefulness_of(run).search_share);
  for (const auto& [rank, searched, evaluations] : {std::tuple(0, 9.0, 50), {1, 2.0, 10}, {2, 7.0, 40}}) {
    run.add({.attempt = 2,
             .rank = rank,
             .search_seconds = searched,
             .attempt_seconds = 10,
             .tallies = {{.row = 1, .evaluations = evaluations}}});
  }
  const Usefulness all = usefulness_of(run);
  EXPECT_EQ(all.search_share, 0.6);
  const std::vector<RankUse> least = all.least_useful(2);
  ASSERT_EQ(least.size(), 2);
  EXPECT_EQ(std::tuple(least[0].rank, least[0].search_share, least[0].evaluation_share),
            std::tuple(1, 0.2, 0.1));
  EXPECT_EQ(least[1].rank, 2);
}

}  // namespace
}  // namespace harrow::testing
