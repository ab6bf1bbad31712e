#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <vector>

#include "store/store_reader.h"

namespace harrow {

/// Several store files as one, but for their snapshots. Only a few are open at a time. Its methods throw
/// InputError.
class StoreUnion {
 public:
  StoreUnion() = default;
  /// Of one file, whose catalog is known.
  explicit StoreUnion(const std::filesystem::path& file) : files_{file} {}

  /// Adds the file's tables and findings to `catalog`, or nothing if it throws.
  void add(const std::filesystem::path& file, Catalog& catalog);

  /// After the last add(). Of findings with one id it keeps the earliest that is not known to be damaged.
  static void settle(Catalog& catalog);

  [[nodiscard]] Finding load(const FindingEntry& entry);

 private:
  StoreReader& reader(std::int32_t file);

  std::vector<std::filesystem::path> files_;
  std::map<std::int32_t, std::unique_ptr<StoreReader>> open_;
};

/// Throws InputError, which names `path`, unless the catalog is that of a whole run.
void check_whole(const Catalog& catalog, const std::filesystem::path& path);

/// Throws what a segment that cannot be read has thrown, with the mend.
[[noreturn]] void reject_segment(const std::exception& fault);

}  // namespace harrow
