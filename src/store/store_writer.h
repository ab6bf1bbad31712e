#pragma once

#include <filesystem>

#include "store/crew.h"
#include "store/stack_layout.h"

// All of these publish a store file as publish_file() does, and throw MachineError or what `load` throws.
namespace harrow {

/// Collective. Every writer's inventory on rank 0, and its own alone on any other.
std::vector<Inventory> collect_inventories(Crew& crew, Inventory own);

/// What a file is to hold, as rank 0 has decided. Findings come by row and time.
struct Chosen {
  const RunTables& tables;
  std::vector<Item> findings, snapshots;
};

/// Collective. Rank 0 lays the file out and writes its tables, while each rank writes its own tensors into
/// it. The records in `inventories` get their new places.
void write_together(Crew& crew, const std::filesystem::path& path, std::span<Inventory> inventories,
                    const Chosen& chosen, const LoadLists& load);

/// All that one writer has, with each id and each key once.
void write_store(const std::filesystem::path& path, Inventory inventory, const LoadLists& load);
void write_store(const std::filesystem::path& path, const Contents& contents);

}  // namespace harrow
