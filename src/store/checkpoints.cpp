#include "store/checkpoints.h"

#include <utility>

#include "store/store_reader.h"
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
    if (!snapshot && !std::exchange(has_warned, true)) warn_of_damaged_part(path);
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

void warn_of_damaged_part(const fs::path& checkpoint) {
  warn_of_checkpoint(checkpoint.string() + ": a part of it is damaged");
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
