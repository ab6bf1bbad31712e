#include "store/segment_writer.h"

#include "store/store_union.h"

namespace harrow {
namespace {

/// A burst of findings is compacted without waiting for a checkpoint.
constexpr size_t kMostNewSegments = 32;
/// A file of this size is worth its name, and is not written again.
constexpr size_t kLargeSegment = 16 << 20;

void discard(const std::filesystem::path& path) {
  std::error_code ignored;  // a file that stays only repeats what its successor holds
  std::filesystem::remove(path, ignored);
}

}  // namespace

void SegmentWriter::publish(const Contents& contents) {
  const std::filesystem::path path = folder_.segment(attempt_, rank_, ++sequence_);
  write_store(path, contents);
  note_segment(path);
  if (segments_.size() - compacted_ >= kMostNewSegments) compact();
}

void SegmentWriter::checkpoint(const Contents& contents, bool is_last) {
  const std::filesystem::path path = folder_.checkpoint_segment(attempt_, rank_, ++sequence_);
  write_store(path, contents);
  if (checkpoint_) discard(*checkpoint_);
  checkpoint_ = path;
  if (!is_last) compact();
}

void SegmentWriter::note_segment(const std::filesystem::path& path) {
  if (const size_t bytes = std::filesystem::file_size(path); bytes < kLargeSegment)
    segments_.push_back({path, bytes});
}

/// Joins the new segments, and older ones that are not much larger. Sizes then at least double from one file
/// to the one before, so both the files and the times a finding is rewritten grow only logarithmically.
void SegmentWriter::compact() {
  size_t first = segments_.size();
  size_t bytes = 0;
  while (first > 0 && (first > compacted_ || segments_[first - 1].bytes <= 2 * bytes))
    bytes += segments_[--first].bytes;
  if (segments_.size() - first > 1) {
    const std::vector<Segment> parts(segments_.begin() + static_cast<std::ptrdiff_t>(first), segments_.end());
    StoreUnion files;
    Catalog joined;
    for (const Segment& part : parts) files.add(part.path, joined);
    StoreUnion::settle(joined);
    const std::filesystem::path path = folder_.segment(attempt_, rank_, ++sequence_);
    write_store(path, joined, files.stream(joined.findings), nullptr);
    segments_.resize(first);
    note_segment(path);
    for (const Segment& part : parts) discard(part.path);
  }
  compacted_ = segments_.size();
}

}  // namespace harrow
