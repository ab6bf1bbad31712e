#include "store/merge.h"

#include <algorithm>
#include <set>
#include <utility>

#include "store/checkpoints.h"
#include "store/finding_tables.h"
#include "store/store_union.h"
#include "support/console.h"
#include "support/error.h"
#include "support/output_file.h"

namespace harrow {
namespace {

namespace fs = std::filesystem;

/// A run's files, as they were at one moment.
struct Reading {
  /// A writer publishes a file's successor before it deletes the file, and the last successor is store.h5. So
  /// list again when a file has vanished, list at least twice in case a listing straddled the change, and
  /// read store.h5 last.
  explicit Reading(const fs::path& path) {
    if (fs::is_regular_file(path)) {
      files->add(path, catalog);
    } else {
      const RunFolder folder(path);
      add_segments(folder);
      while (add_segments(folder)) {
      }
      has_new_violations = std::ranges::count(catalog.findings, kViolation, &FindingEntry::kind) > 0;
      if (fs::exists(folder.store())) files->add(folder.store(), catalog);
    }
    StoreUnion::settle(catalog);
    check_whole(path);
  }

  /// Reads those that are new. Says whether one vanished before it could be read.
  bool add_segments(const RunFolder& folder) {
    bool vanished = false;
    for (const fs::path& file : folder.list_segments()) {
      if (!segments.insert(file).second) continue;
      try {
        files->add(file, catalog);
        if (RunFolder::is_checkpoint_segment(file)) checkpoints.push_back(file);
      } catch (const InputError& fault) {
        if (!fs::exists(file)) {
          vanished = true;
        } else if (RunFolder::is_checkpoint_segment(file)) {
          warn_of_checkpoint(fault.what());
        } else {
          throw InputError(fmt::format("{}; restore it, or move it away to go on without it", fault.what()));
        }
      }
    }
    return vanished;
  }

  void check_whole(const fs::path& path) const {
    if (!catalog.manifest) reject(path.string(), "no run here; give the folder that `harrow run` wrote");
    const auto check_row = [&](std::int64_t row) {
      if (row < 1 || row > std::ssize(catalog.run().instances))
        reject(path.string(), "the store is damaged: it has no row {}", row);
    };
    for (const FindingEntry& entry : catalog.findings) check_row(entry.row);
    for (const auto& [key, report] : catalog.reports) {
      for (const Tally& tally : report.tallies) check_row(tally.row);
    }
  }

  Catalog catalog;
  std::shared_ptr<StoreUnion> files = std::make_shared<StoreUnion>();
  std::set<fs::path> segments;
  std::vector<fs::path> checkpoints;
  bool has_new_violations = false;
};

/// Loads findings, and follows those that a compaction or a merge has moved to another file.
class FindingLoader {
 public:
  FindingLoader(fs::path run, std::shared_ptr<StoreUnion> files)
      : run_(std::move(run)), files_(std::move(files)) {}

  Finding operator()(const FindingEntry& entry) {
    constexpr int kMostMoves = 16;
    for (int moves = 0;; ++moves) {
      try {
        const auto moved = std::ranges::lower_bound(moved_, entry.id, {}, &FindingEntry::id);
        return files_->load(moved == moved_.end() || moved->id != entry.id ? entry : *moved);
      } catch (const InputError&) {
        if (moves == kMostMoves) throw;
      }
      Reading now(run_);
      files_ = now.files;
      moved_ = std::move(now.catalog.findings);
      std::ranges::sort(moved_, {}, &FindingEntry::id);
    }
  }

 private:
  fs::path run_;
  std::shared_ptr<StoreUnion> files_;
  std::vector<FindingEntry> moved_;  // by id
};

/// An earlier attempt may have had such a table, although this one has none.
void replace_or_remove(const fs::path& file, const std::string& table) {
  if (!table.empty()) return replace_file(file, table);
  if (fs::exists(file)) fs::remove(file);
}

void remove_outdated(const fs::path& file, const char* command) {
  if (fs::remove(file))
    console::note(
        fmt::format("{} was out of date and is removed; `harrow {}` makes it again", file.string(), command));
}

/// The files that follow from store.h5.
Totals write_tables(const Catalog& run, const SeverityTable& severity, const RunFolder& folder) {
  const std::vector<Result> results = results_of(run);
  Totals totals = totals_of(run, results);
  std::tie(totals.jpeg_tried, totals.jpeg_held) = severity.jpeg_counts();
  publish_file(folder.results(), results_csv(results));
  replace_file(folder.findings(), severity.csv());
  replace_or_remove(folder.targets(), targets_csv(run));
  replace_or_remove(folder.curve(), curve_csv(totals));
  publish_file(folder.summary(), summary_json(totals));
  return totals;
}

/// Writes store.h5 and the files that follow from it, and makes `run` a catalog of that store.
Totals write_merged(Catalog& run, const FindingStream& findings, const RunFolder& folder) {
  SeverityTable severity;
  std::set<std::uint64_t> damaged;
  write_store(
      folder.store(), run,
      [&](const auto& take) {
        severity = {};
        findings([&](const Finding& finding) {
          severity.add(finding);
          if (finding.kind == kDamaged) damaged.insert(finding.id);
          take(finding);
        });
      },
      nullptr);
  for (std::int32_t place = 0; FindingEntry& entry : run.findings) {
    entry.file = 0;
    entry.place = place++;
    if (damaged.contains(entry.id) && std::exchange(entry.kind, kDamaged) != kDamaged) {
      console::warning(fmt::format("{}, so it no longer counts; --resume searches the row again",
                                   describe_damage(entry.row, entry.id)));
    }
  }
  run.load = FindingLoader(folder.store(), std::make_shared<StoreUnion>(folder.store()));
  return write_tables(run, severity, folder);
}

/// Links to a store that a merge would leave as it is, which may be too large to copy. False if it is not
/// one.
bool link_merged(const Catalog& run, const RunFolder& folder, const RunFolder& copy) {
  if (fs::exists(folder.segments()) || !StoreReader(folder.store()).has_current_format()) return false;
  SeverityTable severity;
  for (const FindingEntry& entry : run.findings) {
    const Finding finding = run.load(entry);
    if (finding.kind != entry.kind) return false;
    severity.add(finding);
  }
  std::error_code failed;
  fs::create_hard_link(fs::canonical(folder.store()), copy.store(), failed);
  if (failed) fs::create_symlink(fs::canonical(folder.store()), copy.store(), failed);
  if (!failed) write_tables(run, severity, copy);
  return !failed;
}

}  // namespace

Catalog read_run(const fs::path& path) {
  Reading reading(path);
  reading.catalog.load = FindingLoader(path, reading.files);
  return std::move(reading.catalog);
}

MergedRun merge_run(const RunFolder& folder) {
  folder.remove_unfinished();
  Reading reading(folder.path());
  reading.catalog.drop_outdone();
  // What other commands have made of the run as it was.
  if (!reading.segments.empty()) remove_outdated(folder.report(), "report");
  if (reading.has_new_violations) {
    remove_outdated(folder.transfer(), "transfer");
    remove_outdated(folder.diagnosis(), "diagnose");
  }
  Totals totals = write_merged(reading.catalog, reading.files->stream(reading.catalog.findings), folder);
  if (!reading.checkpoints.empty()) {
    if (fs::exists(folder.checkpoint()))
      reading.checkpoints.insert(reading.checkpoints.begin(), folder.checkpoint());
    merge_snapshots(reading.checkpoints, folder.checkpoint());
  }
  std::error_code ignored;  // what stays is read twice, which does no harm
  for (const fs::path& file : reading.segments) fs::remove(file, ignored);
  fs::remove(folder.segments(), ignored);
  return {std::move(reading.catalog), std::move(totals)};
}

void copy_merged(const fs::path& run, const RunFolder& copy) {
  Catalog catalog = read_run(run);
  catalog.drop_outdone();
  if (fs::is_directory(run) && link_merged(catalog, RunFolder(run), copy)) return;
  write_merged(
      catalog,
      [&](const auto& take) {
        for (const FindingEntry& entry : catalog.findings) take(catalog.load(entry));
      },
      copy);
}

}  // namespace harrow
