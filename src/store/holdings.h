#pragma once

#include <filesystem>
#include <memory>
#include <stop_token>

#include "store/inventory.h"
#include "store/store_reader.h"

namespace harrow {

/// A published file, or one of several equal parts of its items.
struct FilePart {
  std::string file;
  std::int64_t part = 0, parts = 1;
  /// See Inventory::precedence.
  std::int64_t precedence = 0;
};

/// What Holdings throws once it has been asked to stop.
struct Abandoned : std::exception {};

/// The published files that one writer passes on to a new one. It holds one file open, and one item in
/// memory.
class Holdings {
 public:
  explicit Holdings(std::stop_token stop = {}) : stop_(std::move(stop)) {}

  /// Adds its findings, which it checks, and with its first part its tables. Throws InputError.
  void add_findings(const FilePart& source, Inventory& inventory);
  /// Adds its snapshots, but for those that are damaged, of which it warns.
  void add_snapshots(const FilePart& source, Inventory& inventory);

  /// See LoadLists.
  StoredLists load(size_t item);

 private:
  /// Where an item lies.
  struct Origin {
    std::int32_t file = 0, place = 0;
    bool is_snapshot = false;
  };

  StoreReader& open(std::int32_t file);

  std::stop_token stop_;
  std::vector<std::filesystem::path> files_;
  std::vector<Origin> origins_;
  std::vector<std::string> keys_;  // by the place of a snapshot
  std::unique_ptr<StoreReader> reader_;
  std::int32_t open_file_ = -1;
};

}  // namespace harrow
