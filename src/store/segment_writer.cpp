#include "store/segment_writer.h"

#include <algorithm>
#include <chrono>

#include "store/holdings.h"
#include "store/store_writer.h"
#include "support/output_file.h"

namespace harrow {
namespace {

constexpr size_t kMostSmallAtCheckpoint = 4;

}  // namespace

SegmentWriter::SegmentWriter(RunFolder folder, std::int64_t attempt, int rank, const Bequest& bequest)
    : folder_(std::move(folder)),
      attempt_(attempt),
      rank_(rank),
      sequence_(bequest.sequence),
      large_(bequest.segments) {
  tidy(kMostSmall);
}

SegmentWriter::~SegmentWriter() {
  stop_joining();
}

std::filesystem::path SegmentWriter::next_name(bool is_checkpoint) {
  const std::filesystem::path path = is_checkpoint ? folder_.checkpoint_segment(attempt_, rank_, ++sequence_)
                                                   : folder_.segment(attempt_, rank_, ++sequence_);
  if (!has_folder_) make_folders(path.parent_path());
  has_folder_ = true;
  return path;
}

std::int64_t SegmentWriter::publish(const Contents& contents) {
  const std::filesystem::path path = next_name();
  write_store(path, contents);
  const auto bytes = static_cast<std::int64_t>(std::filesystem::file_size(path));
  sort_in(path);
  tidy(kMostSmall);
  return bytes;
}

void SegmentWriter::checkpoint(const Contents& contents, bool is_last) {
  if (is_last) stop_joining();
  const std::filesystem::path path = next_name(/*is_checkpoint=*/true);
  write_store(path, contents);
  if (checkpoint_) discard_file(*checkpoint_);
  checkpoint_ = path;
  tidy(kMostSmallAtCheckpoint);
}

void SegmentWriter::sort_in(const std::filesystem::path& file) {
  (std::filesystem::file_size(file) < kLargeBytes ? small_ : large_).push_back(file);
}

void SegmentWriter::tidy(size_t most_small) {
  if (stop_.stop_requested()) return;
  if (small_.size() > most_small) {
    for (const std::filesystem::path& file : joined(std::exchange(small_, {}), most_small)) sort_in(file);
  }
  if (joining_.valid() && joining_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
  finish_joining();
  if (large_.size() > kMostLarge)
    joining_ =
        std::async(std::launch::async, &SegmentWriter::joined, this, std::exchange(large_, {}), kMostLarge);
}

void SegmentWriter::finish_joining() {
  if (joining_.valid()) std::ranges::move(joining_.get(), std::back_inserter(large_));
}

void SegmentWriter::stop_joining() {
  stop_.request_stop();
  if (joining_.valid()) joining_.wait();  // if it failed, its files are as they were
}

/// Joins the two smallest, and each further one that is no larger than those before it together. So a large
/// file is written again only when it is about to double, and a finding only a few times however long the run
/// is.
SegmentWriter::Files SegmentWriter::joined(const Files& files, size_t most) {
  std::multimap<std::uintmax_t, std::filesystem::path> by_size;
  for (const std::filesystem::path& file : files) by_size.emplace(std::filesystem::file_size(file), file);
  while (by_size.size() > most) {
    Files parts;
    for (std::uintmax_t bytes = 0;
         !by_size.empty() && (parts.size() < 2 || by_size.begin()->first <= bytes);) {
      bytes += by_size.begin()->first;
      parts.push_back(by_size.extract(by_size.begin()).mapped());
    }
    const std::filesystem::path path = next_name();
    {
      Holdings holdings(stop_.get_token());
      Inventory inventory;
      for (const std::filesystem::path& part : parts) holdings.add_findings({part}, inventory);
      write_store(path, std::move(inventory), [&](size_t item) { return holdings.load(item); });
    }
    std::ranges::for_each(parts, discard_file);
    by_size.emplace(std::filesystem::file_size(path), path);
  }
  Files left;
  for (auto& [bytes, file] : by_size) left.push_back(std::move(file));
  return left;
}

}  // namespace harrow
