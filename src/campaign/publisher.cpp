#include "campaign/publisher.h"

#include <algorithm>
#include <utility>

namespace harrow {
namespace {

constexpr size_t kMostWaitingBytes = 64 << 20;

}  // namespace

Publisher::Publisher(const Attempt& attempt, int rank, int ranks)
    : writer_(attempt.folder, attempt.number, rank, attempt.bequest),
      rest_(rest_among(ranks)),
      thread_([this] { serve(); }) {}

/// The ranks that share a folder then add at most 86 files a second to it, and a finding is still on disk
/// within a second.
std::chrono::milliseconds Publisher::rest_among(int ranks) {
  return std::chrono::milliseconds(std::clamp(ranks * 12, 100, 750));
}

Publisher::~Publisher() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void Publisher::publish(std::vector<Finding> findings, Hashes hashes, std::span<const Entry> entries) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return waiting_bytes_ < kMostWaitingBytes; });
  segment_.hashes.merge(hashes);
  for (Finding& finding : findings)
    waiting_bytes_ += bytes_in(segment_.findings.emplace_back(std::move(finding)));
  waiting_entries_.insert(waiting_entries_.end(), entries.begin(), entries.end());
  changed_.notify_all();
  throw_failure();
}

void Publisher::checkpoint(Contents contents, bool is_last) {
  const std::scoped_lock lock(mutex_);
  checkpoint_ = std::move(contents);
  has_last_checkpoint_ = is_last;
  changed_.notify_all();
  throw_failure();
}

void Publisher::flush() {
  std::unique_lock lock(mutex_);
  urgent_ = true;
  if (has_work()) changed_.notify_all();
  changed_.wait(lock, [&] { return !has_work() && !writing_; });
  urgent_ = false;
  throw_failure();
}

std::vector<Entry> Publisher::take_published() {
  const std::scoped_lock lock(mutex_);
  throw_failure();
  return std::exchange(published_, {});
}

void Publisher::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return has_work() || closing_; });
    if (!has_work()) return;
    write_waiting(lock);
    changed_.notify_all();
    changed_.wait_for(lock, rest_,
                      [&] { return urgent_ || closing_ || waiting_bytes_ >= kMostWaitingBytes / 2; });
  }
}

void Publisher::write_waiting(std::unique_lock<std::mutex>& lock) {
  const Contents segment = std::exchange(segment_, {});
  const std::optional<Contents> checkpoint = std::exchange(checkpoint_, std::nullopt);
  const std::vector<Entry> entries = std::exchange(waiting_entries_, {});
  waiting_bytes_ = 0;
  const bool is_last = has_last_checkpoint_;
  writing_ = true;
  changed_.notify_all();
  lock.unlock();
  bool published = false;
  std::exception_ptr failure;
  try {
    if (!segment.findings.empty() || !segment.hashes.empty()) stored_bytes_ += writer_.publish(segment);
    published = true;
    if (checkpoint) writer_.checkpoint(*checkpoint, is_last);
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  writing_ = false;
  if (published) published_.insert(published_.end(), entries.begin(), entries.end());
  if (failure && !failure_) failure_ = failure;
}

void Publisher::throw_failure() {
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

}  // namespace harrow
