#include "store/segment_writer.h"

#include "store/format.h"
#include "support/output_file.h"

namespace harrow {
namespace {

/// A burst of findings is compacted without waiting for a checkpoint.
constexpr size_t kMostNewSegments = 32;

void discard(const std::filesystem::path& path) {
  std::error_code ignored;  // a file that stays only repeats what its successor holds
  std::filesystem::remove(path, ignored);
}

}  // namespace

void SegmentWriter::publish(const Contents& contents) {
  write_segment(contents);
  if (segments_.size() - compacted_ >= kMostNewSegments) compact();
}

void SegmentWriter::checkpoint(const Contents& contents) {
  const std::filesystem::path path = folder_.checkpoint_segment(attempt_, rank_, ++sequence_);
  publish_file(path, encode_store(contents));
  if (checkpoint_) discard(*checkpoint_);
  checkpoint_ = path;
  compact();
}

void SegmentWriter::write_segment(const Contents& contents) {
  const std::filesystem::path path = folder_.segment(attempt_, rank_, ++sequence_);
  const std::string image = encode_store(contents);
  publish_file(path, image);
  segments_.push_back({path, image.size()});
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
    Contents joined;
    for (const Segment& part : parts) joined.absorb(read_store_file(part.path));
    segments_.resize(first);
    compacted_ = first;
    write_segment(joined);
    for (const Segment& part : parts) discard(part.path);
  }
  compacted_ = segments_.size();
}

}  // namespace harrow
