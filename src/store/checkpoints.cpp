#include "store/checkpoints.h"

#include <utility>

#include "store/store_reader.h"
#include "store/store_writer.h"
#include "support/console.h"
#include "support/error.h"

namespace harrow {
namespace {

namespace fs = std::filesystem;

/// Reads one file's snapshots, and warns at the first that is damaged.
struct SnapshotFile {
  explicit SnapshotFile(const fs::path& file) : path(file), reader(file) {}

  std::optional<Snapshot> read(const std::string& key) {
    std::optional<Snapshot> snapshot = reader.snapshot(key);
    if (!snapshot && !std::exchange(has_warned, true))
      warn_of_checkpoint(path.string() + ": a part of it is damaged");
    return snapshot;
  }

  fs::path path;
  StoreReader reader;
  bool has_warned = false;
};

}  // namespace

void warn_of_checkpoint(std::string_view fault) {
  console::warning(
      fmt::format("{}; going on without that state of the search, which loses no finding", fault));
}

void merge_snapshots(std::span<const fs::path> files, const fs::path& path) {
  std::map<std::string, std::pair<std::int64_t, size_t>> latest;  // the attempt and the file
  for (size_t file = 0; file < files.size(); ++file) {
    try {
      for (const auto& [key, attempt] : StoreReader(files[file]).snapshot_attempts())
        latest[key] = std::max(latest[key], {attempt, file});
    } catch (const InputError& fault) {
      warn_of_checkpoint(fault.what());
    }
  }
  std::map<size_t, std::vector<const std::string*>> keys;  // by file
  for (const auto& [key, source] : latest) keys[source.second].push_back(&key);
  bool again = false;
  write_store(path, {}, nullptr, [&](const auto& take) {
    for (const auto& [number, own] : keys) {
      SnapshotFile file(files[number]);
      file.has_warned = again;
      for (const std::string* key : own) {
        if (const std::optional<Snapshot> snapshot = file.read(*key)) take(*key, *snapshot);
      }
    }
    again = true;
  });
}

SavedSnapshots open_snapshots(const fs::path& file) {
  SavedSnapshots snapshots;
  try {
    if (!fs::exists(file)) return snapshots;
    const auto source = std::make_shared<SnapshotFile>(file);
    for (const auto& [key, attempt] : source->reader.snapshot_attempts())
      snapshots[key] = [source, key] { return source->read(key).value_or(Snapshot{}).tensors; };
  } catch (const InputError& fault) {
    warn_of_checkpoint(fault.what());
  }
  return snapshots;
}

}  // namespace harrow
