#include "store/inventory.h"

#include <algorithm>

#include "store/store_union.h"

namespace harrow {
namespace {

void add_lists(Inventory& inventory, const StoredLists& lists) {
  const size_t item = inventory.findings.size() + inventory.snapshots.size();
  for (size_t number = 0; number < lists.size(); ++number) {
    const std::optional<StoredList>& list = lists[number];
    if (!list) continue;
    GroupInventory& group = inventory.groups[number];
    const auto [layout, is_new] = group.numbers.try_emplace(list->layout->hash, group.layouts.size());
    if (is_new) group.layouts.push_back(list->layout->tensors);
    group.lists.resize(item);
    group.lists.push_back({layout->second, static_cast<std::int32_t>(group.sizes.size()), list->checksum,
                           list->stored_checksum});
    group.sizes.insert(group.sizes.end(), list->deflated_sizes.begin(), list->deflated_sizes.end());
  }
}

SeverityTable::Measures measures_in(const std::optional<StoredList>& details) {
  SeverityTable::Measures measures;
  if (!details) return measures;
  details->for_each(
      [&](size_t i, std::span<const std::byte> bytes) { measures.note(details->layout->tensors[i], bytes); });
  return measures;
}

void carry_tables(Message& message, RunTables& tables) {
  std::vector<format::HashRecord> hashes;
  std::vector<Report> reports;
  hashes.reserve(tables.hashes.size());
  reports.reserve(tables.reports.size());
  for (const auto& [path, hash] : tables.hashes) hashes.push_back({path, hash});
  for (const auto& [key, report] : tables.reports) reports.push_back(report);
  message.carry_table(format::kHashColumns, hashes);
  message.carry_each(reports, [&](Report& report) {
    message.carry_columns(format::kReportColumns, report);
    format::for_each_list([&](const char* /*name*/, const auto& columns, auto list) {
      message.carry_table(columns, report.*list);
    });
  });
  if (!message.has_arrived()) return;
  for (format::HashRecord& record : hashes)
    tables.hashes.emplace_hint(tables.hashes.end(), std::move(record.path), std::move(record.hash));
  for (Report& report : reports) tables.add(std::move(report));
}

}  // namespace

StoredLists lists_of(const Finding& finding, ListMaker& make) {
  const std::span details(finding.details);
  const size_t originals = !details.empty() && details[0].name == format::kOriginal ? 1 : 0;
  StoredLists lists;
  lists[format::kInputs] = make(finding.inputs);
  lists[format::kOutputs] = make(finding.outputs);
  if (originals > 0) lists[format::kOriginals] = make(details.first(originals));
  if (details.size() > originals) lists[format::kDetails] = make(details.subspan(originals));
  return lists;
}

void Inventory::add(format::FindingRecord record, const StoredLists& lists) {
  if (!snapshots.empty()) throw std::logic_error("a finding came after a snapshot");
  add_lists(*this, lists);
  findings.push_back(std::move(record));
  measures.push_back(measures_in(lists[format::kDetails]));
}

void Inventory::add(format::SnapshotRecord record, std::int64_t its_precedence, const StoredLists& lists) {
  add_lists(*this, lists);
  snapshots.push_back(std::move(record));
  precedence.push_back(its_precedence);
}

void Inventory::carry(Message& message) {
  carry_tables(message, tables);
  message.carry_table(format::kFindingColumns, findings);
  message.carry_table(format::kSnapshotColumns, snapshots);
  message.carry(measures, newly_damaged, precedence, bytes, new_violations);
  for (GroupInventory& group : groups) {
    message.carry(group.lists, group.sizes);
    message.carry_each(group.layouts, [&](std::vector<Tensor>& layout) {
      message.carry_each(layout,
                         [&](Tensor& tensor) { message.carry(tensor.name, tensor.type, tensor.shape); });
    });
  }
}

Catalog catalog_of(std::span<Inventory> inventories) {
  Catalog catalog;
  size_t count = 0;
  for (const Inventory& inventory : inventories) count += inventory.findings.size();
  catalog.findings.reserve(count);
  for (std::int32_t writer = 0; Inventory& inventory : inventories) {
    catalog.absorb(std::exchange(inventory.tables, {}));
    for (std::int32_t number = 0; const format::FindingRecord& r : inventory.findings) {
      catalog.findings.push_back({r.id, r.row, r.kind, r.margin, r.seconds, r.target, r.evaluations,
                                  r.predicted, r.epsilon, r.work, writer, number++});
    }
    ++writer;
  }
  StoreUnion::settle(catalog);
  return catalog;
}

std::vector<Item> findings_in(const Catalog& catalog) {
  std::vector<Item> items;
  items.reserve(catalog.findings.size());
  for (const FindingEntry& entry : catalog.findings) items.push_back({entry.file, entry.place});
  return items;
}

std::vector<Item> latest_snapshots(std::span<const Inventory> inventories) {
  std::map<std::string_view, std::pair<std::pair<std::int64_t, std::int64_t>, Item>> latest;
  for (std::int32_t writer = 0; const Inventory& inventory : inventories) {
    for (size_t i = 0; i < inventory.snapshots.size(); ++i) {
      const std::pair candidate{std::pair(inventory.snapshots[i].attempt, inventory.precedence[i]),
                                Item{writer, static_cast<std::int32_t>(inventory.findings.size() + i)}};
      auto& kept = latest.try_emplace(inventory.snapshots[i].key, candidate).first->second;
      if (kept.first < candidate.first) kept = candidate;
    }
    ++writer;
  }
  std::vector<Item> items;
  items.reserve(latest.size());
  for (const auto& [key, kept] : latest) items.push_back(kept.second);
  return items;
}

}  // namespace harrow
