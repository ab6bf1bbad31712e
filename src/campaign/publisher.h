#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "campaign/ledger.h"
#include "store/segment_writer.h"

namespace harrow {

/// Writes a rank's segments on a thread of its own, so that a slow disk does not hold up the search, nor a
/// long chunk a finding. A failed write is thrown by the next call of any method.
class Publisher {
 public:
  explicit Publisher(SegmentWriter writer);
  Publisher(const Publisher&) = delete;
  Publisher& operator=(const Publisher&) = delete;
  ~Publisher();

  /// Publishes at once if the writer is at rest, else with all that arrives in the next tenth of a second.
  /// `entries` are for take_published(). It waits while the disk is far behind.
  void publish(std::vector<Finding> findings, Hashes hashes, std::span<const Entry> entries);

  /// Takes the place of a checkpoint that is still waiting. See SegmentWriter::checkpoint().
  void checkpoint(Contents contents, bool is_last);

  /// Returns when everything handed over so far is on disk.
  void flush();

  /// The entries whose findings have reached the disk since the last call.
  std::vector<Entry> take_published();

 private:
  void serve();
  void write_waiting(std::unique_lock<std::mutex>& lock);
  void throw_failure();

  SegmentWriter writer_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Contents> segment_, checkpoint_;  // waiting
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
