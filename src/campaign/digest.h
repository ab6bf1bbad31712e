#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "campaign/epoch_length.h"
#include "campaign/ledger.h"
#include "records/worker.h"
#include "schedule/scheduler.h"

namespace harrow {

/// How far one rank has come, or the sum over several.
struct Progress {
  Progress& operator+=(const Progress& other);

  Counters counters;
  std::int64_t seeds = 0;
  Backlog backlog;
  /// The findings that have been made, and that not all who need them have heard of.
  std::int64_t unannounced = 0;
  /// Of the tensors that have been stored in this attempt.
  std::int64_t stored_bytes = 0;

  Pulse pulse;
  /// The ranks that have budget left; that ask all to stop, for a signal; and that have failed.
  std::int64_t funded = 0, stopping = 0, failed = 0;
};

/// An entry of a shared row, and its place in the queue of the rank that has sent it.
struct News {
  Entry entry;
  int turn = 0;
  int rank = 0;
};

struct Mail {
  Letter letter;
  int rank = 0;
};

/// What a rank tells in an epoch, and merged, what all ranks learn. Its size has a bound, whatever the
/// numbers of ranks and rows.
struct Digest {
  /// Where there are more, the first of each rank go before the second of any. The others wait.
  static constexpr size_t kMostNews = 256;
  /// Of the letters. The most urgent one travels even if it is longer.
  static constexpr size_t kMailBytes = 40 << 10;

  Digest& operator+=(const Digest& other);

  Progress progress;
  Score score;
  /// See Ledger::open().
  double open = 0;
  Outlook outlook;
  Extremes extremes;
  std::vector<News> news;
  /// The most urgent first.
  std::vector<Mail> mail;
  /// In the first epoch alone: the size of each group's coverage map.
  std::map<int, std::int64_t> cells;
};

/// A part of a row on its way to another rank.
struct MovingRow {
  Holding holding;
  /// See Ledger::own_entries() and Worker::pack().
  std::vector<Entry> entries;
  std::string state;
};

}  // namespace harrow
