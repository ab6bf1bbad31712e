#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "campaign/attempt.h"
#include "campaign/ledger.h"
#include "store/segment_writer.h"

namespace harrow {

/// Writes a rank's segments on a thread of its own, so that a slow disk does not hold up the search, nor a
/// long chunk a finding. A failed write is thrown by the next call of any method.
class Publisher {
 public:
  Publisher(const Attempt& attempt, int rank, int ranks);
  Publisher(const Publisher&) = delete;
  Publisher& operator=(const Publisher&) = delete;
  ~Publisher();

  /// How long a writer rests after each file: a tenth of a second, and in a large job up to three quarters.
  static std::chrono::milliseconds rest_among(int ranks);

  /// Publishes at once if the writer has rested, else with all that arrives until it has. Hashes alone wait
  /// for a finding or a checkpoint. `entries` are for take_published(). It waits while the disk is far
  /// behind.
  void publish(std::vector<Finding> findings, Hashes hashes, std::span<const Entry> entries);

  /// Takes the place of a checkpoint that is still waiting. See SegmentWriter::checkpoint().
  void checkpoint(Contents contents, bool is_last);

  /// Returns when every finding and checkpoint handed over so far is on disk.
  void flush();

  /// The entries whose findings have reached the disk since the last call.
  std::vector<Entry> take_published();

  /// The size of the segments that it has published, before any were joined.
  [[nodiscard]] std::int64_t stored_bytes() const { return stored_bytes_; }

 private:
  [[nodiscard]] bool has_work() const { return !segment_.findings.empty() || checkpoint_; }
  void serve();
  void write_waiting(std::unique_lock<std::mutex>& lock);
  void throw_failure();

  SegmentWriter writer_;
  std::chrono::milliseconds rest_;
  std::atomic<std::int64_t> stored_bytes_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  Contents segment_;  // waiting, as are the next two
  std::optional<Contents> checkpoint_;
  size_t waiting_bytes_ = 0;
  std::vector<Entry> waiting_entries_, published_;
  std::exception_ptr failure_;
  bool has_last_checkpoint_ = false;
  bool writing_ = false;
  bool urgent_ = false;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace harrow
