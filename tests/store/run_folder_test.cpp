#include "store/run_folder.h"

#include <atomic>
#include <thread>

#include "store/merge.h"
#include "store/samples.h"
#include "store/segment_writer.h"
#include "store/store_writer.h"
#include "support/output_file.h"
#include "testing/scratch.h"

namespace harrow::testing {
namespace {

RunFolder begin_run(const Scratch& scratch) {
  RunFolder folder(scratch / "run");
  make_folders(folder.segments());
  write_store(folder.manifest_segment(1), Contents{{manifest_of(1)}});
  return folder;
}

Contents one_finding(Random& random) {
  return {{}, {random_finding(1, random)}};
}

TEST(RunFolder, CompactionKeepsFewFilesAndEveryFinding) {
  const Scratch scratch;
  const RunFolder folder = begin_run(scratch);
  SegmentWriter writer(folder, 1, 0);
  Random random(1);
  Contents expected{{manifest_of(1)}};
  for (int i = 1; i <= 120; ++i) {
    const Contents segment = one_finding(random);
    expected.findings.push_back(segment.findings[0]);
    writer.publish(segment);
    if (i % 4 == 0) writer.checkpoint({});
  }
  EXPECT_LE(folder.list_segments().size(), 7);
  sort_findings(expected);
  const Catalog before = read_run(folder.path());
  EXPECT_EQ(contents_of(read_run(folder.path())), expected);
  EXPECT_EQ(contents_of(merge_run(folder).catalog), expected);
  EXPECT_EQ(contents_of(before), expected);  // its files are gone
  EXPECT_TRUE(folder.list_segments().empty());
  EXPECT_EQ(contents_of(read_run(folder.store())), expected);
}

TEST(RunFolder, LargeSegmentsAreJoinedToo) {
  const Scratch scratch;
  const RunFolder folder = begin_run(scratch);
  Random random(1);
  Contents segment = one_finding(random);
  Tensor noise{
      "X", ElementType::kUint8, {16 << 10}, std::vector<std::byte>(16 << 10)};  // too small to deflate
  segment.findings[0].inputs = {noise};
  segment.findings.resize(SegmentWriter::kLargeBytes / noise.bytes.size(), segment.findings[0]);
  SegmentWriter writer(folder, 1, 0);
  for (size_t i = 0; i <= SegmentWriter::kMostLarge; ++i) {
    for (Finding& finding : segment.findings) finding.id = random.bits();
    writer.publish(segment);
  }
  writer.finish_joining();
  EXPECT_LE(folder.list_segments().size(), 1 + SegmentWriter::kMostLarge);
  EXPECT_EQ(read_run(folder.path()).findings.size(),
            (SegmentWriter::kMostLarge + 1) * segment.findings.size());
}

TEST(RunFolder, AReaderMissesNothingWhileAWriterCompactsAndMerges) {
  const Scratch scratch;
  const RunFolder folder = begin_run(scratch);
  constexpr size_t kFindings = 60;
  std::atomic<size_t> published = 0;
  const std::jthread writing([&] {
    SegmentWriter writer(folder, 1, 0);
    Random random(1);
    while (published < kFindings) {
      writer.publish(one_finding(random));
      ++published;
      writer.checkpoint({});
    }
    merge_run(folder);
    published = 2 * kFindings;
  });
  for (size_t before = 0; before <= kFindings;) {
    before = published;
    ASSERT_GE(contents_of(read_run(folder.path())).findings.size(), std::min(before, kFindings));
  }
}

TEST(RunFolder, HasOneWriter) {
  const Scratch scratch;
  const RunFolder folder = begin_run(scratch);
  {
    const Descriptor lock = folder.lock();
    EXPECT_TRUE(folder.has_writer());
    EXPECT_THAT([&] { (void)folder.lock(); }, rejects_with("another harrow is writing"));
  }
  EXPECT_FALSE(folder.has_writer());
}

TEST(RunFolder, KnowsAWriterWhoseLockHoldsOnAnotherHostAlone) {
  const Scratch scratch;
  const RunFolder folder = begin_run(scratch);
  scratch.write("run/.lock", "another host\n");
  replace_file(folder.status(), "{}");
  {
    const std::jthread writer([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) replace_file(folder.status(), "{}");
    });
    EXPECT_TRUE(folder.has_writer());
    EXPECT_THAT([&] { (void)folder.lock(); }, rejects_with("another harrow is writing"));
  }
  EXPECT_TRUE(folder.lock());  // it has died
}

TEST(RunFolder, NeverTouchesOthersFiles) {
  const Scratch scratch;
  EXPECT_THAT([&] { begin_run(scratch).check_vacant(); }, rejects_with("holds a run"));
  scratch.write("mine/results.csv", "precious");
  EXPECT_THAT([&] { RunFolder(scratch / "mine").check_vacant(); }, rejects_with("would overwrite"));
  EXPECT_NE(RunFolder::create_under(scratch / "runs").path(),
            RunFolder::create_under(scratch / "runs").path());

  scratch.write("run/notes.tmp", "");
  scratch.write("run/store.h5.123.tmp", "");
  RunFolder(scratch / "run").remove_unfinished();
  EXPECT_TRUE(std::filesystem::exists(scratch / "run/notes.tmp"));
  EXPECT_FALSE(std::filesystem::exists(scratch / "run/store.h5.123.tmp"));
}

}  // namespace
}  // namespace harrow::testing
