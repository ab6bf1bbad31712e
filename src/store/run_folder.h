#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "support/descriptor.h"

namespace harrow {

/// Owns every path inside a run's folder.
class RunFolder {
 public:
  using Path = std::filesystem::path;

  explicit RunFolder(Path path) : path_(std::move(path)) {}

  /// Creates a folder under `parent` that is named after the time, and that no other process has taken.
  static RunFolder create_under(const Path& parent);

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] Path store() const { return path_ / "store.h5"; }
  [[nodiscard]] Path checkpoint() const { return path_ / "checkpoint.h5"; }
  [[nodiscard]] Path results() const { return path_ / "results.csv"; }
  [[nodiscard]] Path summary() const { return path_ / "summary.json"; }
  [[nodiscard]] Path job() const { return path_ / "job.ini"; }
  [[nodiscard]] Path findings() const { return path_ / "findings.csv"; }
  [[nodiscard]] Path targets() const { return path_ / "targets.csv"; }
  [[nodiscard]] Path curve() const { return path_ / "curve.csv"; }
  [[nodiscard]] Path profile() const { return path_ / "run-profile.json"; }
  [[nodiscard]] Path transfer() const { return path_ / "transfer.json"; }
  [[nodiscard]] Path diagnosis() const { return path_ / "diagnosis.json"; }
  [[nodiscard]] Path report() const { return path_ / "report.html"; }
  [[nodiscard]] Path status() const { return path_ / "status.json"; }

  /// Where ranks publish until a merge takes their files up.
  [[nodiscard]] Path segments() const { return path_ / "segments"; }
  [[nodiscard]] Path manifest_segment(std::int64_t attempt) const;
  [[nodiscard]] Path segment(std::int64_t attempt, int rank, std::int64_t sequence) const;
  [[nodiscard]] Path checkpoint_segment(std::int64_t attempt, int rank, std::int64_t sequence) const;
  /// Such a segment holds no finding.
  [[nodiscard]] static bool is_checkpoint_segment(const Path& file);

  /// What a segment's name says. A manifest, or any other name, has zeros.
  struct Writer {
    int rank = 0;
    std::int64_t sequence = 0;
  };
  [[nodiscard]] static Writer writer_of(const Path& file);

  /// The published segments, sorted by name.
  [[nodiscard]] std::vector<Path> list_segments() const;

  [[nodiscard]] bool holds_run() const;

  /// Throws InputError if a new run here would overwrite anything.
  void check_vacant() const;

  /// Deletes what writers left unfinished when they were killed. Needs the lock.
  void remove_unfinished() const;

  void remove_empty_segment_folders() const;

  /// Makes this process the folder's one writer until the result goes, or the process dies.
  /// Throws InputError if there is another.
  [[nodiscard]] Descriptor lock() const;

  /// Whether some process holds the lock.
  [[nodiscard]] bool has_writer() const;

 private:
  [[nodiscard]] Path lock_file() const { return path_ / ".lock"; }
  [[nodiscard]] Path segment_folder(int rank) const;
  [[nodiscard]] std::vector<Path> segment_files_ending(std::string_view ending) const;
  [[nodiscard]] bool status_is_fresh() const;
  [[nodiscard]] bool is_written_elsewhere() const;

  Path path_;
};

}  // namespace harrow
