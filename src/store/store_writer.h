#pragma once

#include <filesystem>
#include <functional>

#include "records/contents.h"

namespace harrow {

/// Hand their items, one at a time, to the function that they are given. They are called twice, and must give
/// the same items in the same order.
using FindingStream = std::function<void(const std::function<void(const Finding&)>&)>;
using SnapshotStream = std::function<void(const std::function<void(const std::string&, const Snapshot&)>&)>;

/// Publishes a store file, as publish_file() does, with one finding or snapshot in memory at a time. Either
/// stream may be null. Throws MachineError, or what a stream throws.
void write_store(const std::filesystem::path& path, const RunTables& tables, const FindingStream& findings,
                 const SnapshotStream& snapshots);
void write_store(const std::filesystem::path& path, const Contents& contents);

}  // namespace harrow
