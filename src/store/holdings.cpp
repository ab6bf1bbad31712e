#include "store/holdings.h"

#include <algorithm>

#include "harrow/error.h"
#include "store/checkpoints.h"

namespace harrow {
namespace {

template <typename T>
std::span<const T> part_of(const std::vector<T>& all, const FilePart& source) {
  const auto cut = [&](std::int64_t part) { return all.begin() + std::ssize(all) * part / source.parts; };
  return {cut(source.part), cut(source.part + 1)};
}

}  // namespace

StoreReader& Holdings::open(std::int32_t file) {
  if (stop_.stop_requested()) throw Abandoned();
  if (file != open_file_) {
    reader_ = std::make_unique<StoreReader>(files_[file]);
    open_file_ = file;
  }
  return *reader_;
}

void Holdings::add_findings(const FilePart& source, Inventory& inventory) {
  const auto file = static_cast<std::int32_t>(files_.size());
  files_.emplace_back(source.file);
  const std::vector<std::int32_t> places = open(file).places_in_order();
  if (source.part == 0) {
    inventory.tables.absorb(open(file).tables());
    inventory.bytes += static_cast<std::int64_t>(std::filesystem::file_size(source.file));
  }
  for (const std::int32_t place : part_of(places, source)) {
    bool intact = true;
    const StoredLists lists = open(file).stored_finding(place, intact);
    format::FindingRecord record = open(file).record(place);
    if (!intact && std::exchange(record.kind, kDamaged) != kDamaged)
      inventory.newly_damaged.push_back(record.id);
    inventory.add(std::move(record), lists);
    origins_.push_back({file, place});
  }
}

void Holdings::add_snapshots(const FilePart& source, Inventory& inventory) {
  const auto file = static_cast<std::int32_t>(files_.size());
  files_.emplace_back(source.file);
  std::vector<format::SnapshotRecord> records;
  try {
    for (const auto& [key, attempt] : open(file).snapshot_attempts()) records.push_back({key, attempt});
  } catch (const InputError& fault) {
    if (source.part == 0) warn_of_checkpoint(fault.what());
  }
  bool is_damaged = false;
  for (const format::SnapshotRecord& record : part_of(records, source)) {
    const StoredLists lists = open(file).stored_snapshot(record.key);
    is_damaged |= !lists[format::kState];
    if (!lists[format::kState]) continue;
    inventory.add(record, source.precedence, lists);
    origins_.push_back({file, static_cast<std::int32_t>(keys_.size()), true});
    keys_.push_back(record.key);
  }
  if (is_damaged) warn_of_damaged_part(source.file);
}

StoredLists Holdings::load(size_t item) {
  const auto [file, place, is_snapshot] = origins_.at(item);
  bool intact = true;
  return is_snapshot ? open(file).stored_snapshot(keys_[place]) : open(file).stored_finding(place, intact);
}

}  // namespace harrow
