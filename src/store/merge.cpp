#include "store/merge.h"

#include <algorithm>
#include <set>
#include <utility>

#include "store/checkpoints.h"
#include "store/merged_files.h"
#include "store/stock.h"
#include "store/store_union.h"
#include "support/console.h"
#include "support/error.h"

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
      if (fs::exists(folder.store())) files->add(folder.store(), catalog);
    }
    StoreUnion::settle(catalog);
    check_whole(catalog, path);
  }

  /// Reads those that are new. Says whether one vanished before it could be read.
  bool add_segments(const RunFolder& folder) {
    bool vanished = false;
    for (const fs::path& file : folder.list_segments()) {
      if (!segments.insert(file).second) continue;
      try {
        files->add(file, catalog);
      } catch (const InputError& fault) {
        if (!fs::exists(file)) {
          vanished = true;
        } else if (RunFolder::is_checkpoint_segment(file)) {
          warn_of_checkpoint(fault.what());
        } else {
          reject_segment(fault);
        }
      }
    }
    return vanished;
  }

  Catalog catalog;
  std::shared_ptr<StoreUnion> files = std::make_shared<StoreUnion>();
  std::set<fs::path> segments;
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

void remove_outdated(const fs::path& file, const char* command) {
  if (fs::remove(file))
    console::note(
        fmt::format("{} was out of date and is removed; `harrow {}` makes it again", file.string(), command));
}

/// Links to a store that a merge would leave as it is, which may be too large to copy. False if it is not
/// one.
bool link_merged(const Catalog& run, const RunFolder& folder, const RunFolder& copy) {
  if (fs::exists(folder.segments()) || !StoreReader(folder.store()).has_current_format()) return false;
  SeverityTable severity;
  for (const FindingEntry& entry : run.findings) {
    const Finding finding = run.load(entry);
    if (finding.kind != entry.kind) return false;
    SeverityTable::Measures measures;
    for (const Tensor& detail : finding.details) measures.note(detail, detail.bytes);
    severity.add(entry, measures);
  }
  std::error_code failed;
  fs::create_hard_link(fs::canonical(folder.store()), copy.store(), failed);
  if (failed) fs::create_symlink(fs::canonical(folder.store()), copy.store(), failed);
  if (!failed) write_summaries(run, severity, copy);
  return !failed;
}

}  // namespace

Catalog read_run(const fs::path& path) {
  Reading reading(path);
  reading.catalog.load = FindingLoader(path, reading.files);
  return std::move(reading.catalog);
}

MergedRun merge_run(const RunFolder& folder, Crew& crew) {
  Stock stock(folder, crew);
  crew.on_root([&] {  // what other commands have made of the run as it was
    if (stock.has_segments()) remove_outdated(folder.report(), "report");
    if (!stock.has_new_violations()) return;
    remove_outdated(folder.transfer(), "transfer");
    remove_outdated(folder.diagnosis(), "diagnose");
  });
  MergedRun merged = std::move(stock).merge();
  merged.catalog.load = FindingLoader(folder.store(), std::make_shared<StoreUnion>(folder.store()));
  return merged;
}

MergedRun merge_run(const RunFolder& folder) {
  Crew alone;
  return merge_run(folder, alone);
}

void copy_merged(const fs::path& run, const RunFolder& copy) {
  Catalog source = read_run(run);
  source.drop_outdone();
  if (fs::is_directory(run) && link_merged(source, RunFolder(run), copy)) return;
  Inventory inventory{source};
  ListMaker make;
  for (const FindingEntry& entry : source.findings) {
    const Finding finding = source.load(entry);
    if (finding.kind == kDamaged && entry.kind != kDamaged) inventory.newly_damaged.push_back(entry.id);
    inventory.add(format::FindingRecord::of(finding), lists_of(finding, make));
  }
  const std::span all(&inventory, 1);
  Catalog catalog = catalog_of(all);
  warn_of_new_damage(catalog, all);
  Crew alone;
  write_merged(alone, copy, catalog, all,
               [&](size_t item) { return lists_of(source.load(source.findings[item]), make); });
}

}  // namespace harrow
