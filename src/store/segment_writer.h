#pragma once

#include <atomic>
#include <filesystem>
#include <future>
#include <optional>
#include <stop_token>
#include <vector>

#include "records/contents.h"
#include "store/run_folder.h"

namespace harrow {

/// The segments that a rank takes over from killed attempts, and the highest number in the names of their
/// files.
struct Bequest {
  std::vector<std::filesystem::path> segments;
  std::int64_t sequence = 0;
};

/// Publishes one rank's files during one attempt, and joins them so that they stay few. A file never changes
/// once it is published, and is deleted only after its successor is. The methods throw MachineError, and
/// leave all earlier files intact.
class SegmentWriter {
 public:
  /// Beyond so many, small segments are joined at once. Large and inherited ones are joined on a thread of
  /// their own, so that no finding waits for that.
  static constexpr size_t kMostSmall = 16;
  static constexpr size_t kMostLarge = 8;
  /// Joining all small segments must take well under a second.
  static constexpr size_t kLargeBytes = 8 << 20;

  SegmentWriter(RunFolder folder, std::int64_t attempt, int rank, const Bequest& bequest = {});
  SegmentWriter(const SegmentWriter&) = delete;
  SegmentWriter& operator=(const SegmentWriter&) = delete;
  ~SegmentWriter();

  /// When this returns, `contents` survive a kill. It returns the size of their file.
  std::int64_t publish(const Contents& contents);

  /// Replaces the rank's last checkpoint. From the last one on, no files are joined, as a merge is about to
  /// take them.
  void checkpoint(const Contents& contents, bool is_last = false);

  /// Waits for the join that is under way on that thread, if any.
  void finish_joining();

 private:
  using Files = std::vector<std::filesystem::path>;

  std::filesystem::path next_name(bool is_checkpoint = false);
  Files joined(const Files& files, size_t most);
  void sort_in(const std::filesystem::path& file);
  void tidy(size_t most_small);
  void stop_joining();

  RunFolder folder_;
  std::int64_t attempt_;
  int rank_;
  std::atomic<bool> has_folder_ = false;
  std::atomic<std::int64_t> sequence_;
  Files small_, large_;
  std::optional<std::filesystem::path> checkpoint_;
  std::stop_source stop_;
  /// It gives back the large ones that it was handed.
  std::future<Files> joining_;
};

}  // namespace harrow
