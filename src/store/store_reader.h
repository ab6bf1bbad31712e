#pragma once

#include <filesystem>
#include <memory>

#include "store/inventory.h"

namespace harrow {

/// One open store file, of any format up to today's. Its methods throw InputError if the file is no store, is
/// of a later format, or is damaged in more than some tensors.
class StoreReader {
 public:
  explicit StoreReader(const std::filesystem::path& path);
  StoreReader(const StoreReader&) = delete;
  StoreReader& operator=(const StoreReader&) = delete;
  ~StoreReader();

  [[nodiscard]] bool has_current_format() const;
  [[nodiscard]] RunTables tables() const;

  /// In the order of the file's table.
  [[nodiscard]] std::vector<FindingEntry> entries() const;
  /// See FindingEntry::place and Catalog::load.
  Finding finding(std::int32_t place);
  /// The same in two parts, for another file. If its tensors are damaged, `intact` becomes false.
  const format::FindingRecord& record(std::int32_t place);
  StoredLists stored_finding(std::int32_t place, bool& intact);
  /// Reading findings in this order goes straight through the file.
  std::vector<std::int32_t> places_in_order();

  /// The attempt of each snapshot, by its key.
  std::map<std::string, std::int64_t> snapshot_attempts();
  /// These give nothing if it is damaged.
  std::optional<Snapshot> snapshot(const std::string& key);
  StoredLists stored_snapshot(const std::string& key);

 private:
  struct State;
  std::filesystem::path path_;
  std::unique_ptr<State> state_;
};

}  // namespace harrow
