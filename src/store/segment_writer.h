#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "records/contents.h"
#include "store/run_folder.h"

namespace harrow {

/// Publishes one rank's files during one attempt. A file never changes once it is published, and is deleted
/// only after its successor is. The methods throw MachineError, and leave all earlier files intact.
class SegmentWriter {
 public:
  SegmentWriter(RunFolder folder, std::int64_t attempt, int rank)
      : folder_(std::move(folder)), attempt_(attempt), rank_(rank) {}

  /// When this returns, `contents` survive a kill.
  void publish(const Contents& contents);

  /// Replaces the rank's last checkpoint, and compacts its segments unless a merge is about to take them.
  void checkpoint(const Contents& contents, bool is_last = false);

 private:
  struct Segment {
    std::filesystem::path path;
    size_t bytes;
  };

  void note_segment(const std::filesystem::path& path);
  void compact();

  RunFolder folder_;
  std::int64_t attempt_;
  int rank_;
  std::int64_t sequence_ = 0;
  /// Those that are still small.
  std::vector<Segment> segments_;
  /// How many of `segments_` were there after the last compaction.
  size_t compacted_ = 0;
  std::optional<std::filesystem::path> checkpoint_;
};

}  // namespace harrow
