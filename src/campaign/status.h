#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace harrow {

/// A running job at one moment, over all ranks and attempts.
struct Status {
  double seconds = 0;
  /// Negative if the budget is not one of time.
  double seconds_left = -1;
  std::int64_t ranks = 0;
  std::int64_t specs = 0;
  std::int64_t sat = 0;
  std::int64_t open = 0;
  std::int64_t evaluations = 0;
  double evaluations_per_second = 0;
  std::int64_t covered = 0;
  std::int64_t cells = 0;
  std::int64_t seeds = 0;
  std::int64_t seeds_imported = 0;
  std::int64_t findings = 0;
  /// Of `harrow diff`, whose evaluations are cases and whose findings are faults.
  bool differential = false;
  /// Its time is up, and it goes on until it has settled. `seconds_left` is then a forecast.
  bool settling = false;

  /// All of it in one line.
  [[nodiscard]] std::string line() const;
  /// The text of status.json.
  [[nodiscard]] std::string json() const;
};

/// Nothing if the file is missing or unreadable: it is never synced, as it is only a view of the store.
std::optional<Status> read_status(const std::filesystem::path& file);

/// Shows a run's status: as a panel on a terminal, else as a line now and then. Even if quiet, it
/// goes to status.json and to console::progress().
class StatusDisplay {
 public:
  StatusDisplay(std::filesystem::path file, bool quiet, const Status& first);
  StatusDisplay(const StatusDisplay&) = delete;
  StatusDisplay& operator=(const StatusDisplay&) = delete;
  ~StatusDisplay();

  /// Works out the rate itself. Cheap unless something is due.
  void update(Status status);

 private:
  std::filesystem::path file_;
  bool quiet_;
  bool live_;
  Status rate_base_;
  double rate_ = 0;
  double started_;
  double next_show_;
  double next_write_ = 0;
};

}  // namespace harrow
