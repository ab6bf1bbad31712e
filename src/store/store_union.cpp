#include "store/store_union.h"

#include <algorithm>
#include <tuple>

#include "support/error.h"

namespace harrow {

void StoreUnion::add(const std::filesystem::path& file, Catalog& catalog) {
  const StoreReader part(file);
  std::vector<FindingEntry> entries = part.entries();
  catalog.absorb(part.tables());
  for (FindingEntry& entry : entries) entry.file = static_cast<std::int32_t>(files_.size());
  files_.push_back(file);
  if (entries.size() > catalog.findings.size()) std::swap(entries, catalog.findings);
  std::ranges::move(entries, std::back_inserter(catalog.findings));
}

void StoreUnion::settle(Catalog& catalog) {
  std::vector<FindingEntry>& entries = catalog.findings;
  std::ranges::sort(entries, {}, [](const FindingEntry& entry) {
    return std::tuple(entry.id, entry.kind == kDamaged, entry.kind == kWorst, entry.seconds, entry.file);
  });
  entries.erase(std::ranges::unique(entries, {}, &FindingEntry::id).begin(), entries.end());
  std::ranges::sort(entries, {},
                    [](const FindingEntry& entry) { return std::tie(entry.row, entry.seconds, entry.id); });
}

StoreReader& StoreUnion::reader(std::int32_t file) {
  constexpr size_t kMostOpen = 16;
  if (!open_.contains(file)) {
    if (open_.size() == kMostOpen) open_.clear();
    open_.emplace(file, std::make_unique<StoreReader>(files_.at(file)));
  }
  return *open_.at(file);
}

Finding StoreUnion::load(const FindingEntry& entry) {
  Finding finding = reader(entry.file).finding(entry.place);
  if (finding.id != entry.id) reject(files_[entry.file].string(), "the file was replaced while it was read");
  return finding;
}

FindingStream StoreUnion::stream(const std::vector<FindingEntry>& entries) {
  std::vector<FindingEntries> by_file(files_.size());
  for (const FindingEntry& entry : entries) by_file[entry.file].push_back(&entry);
  return [this, by_file = std::move(by_file)](const std::function<void(const Finding&)>& take) {
    for (FindingEntries part : by_file) {
      if (part.empty()) continue;
      StoreReader& file = reader(part[0]->file);
      std::ranges::sort(part, {}, [&](const FindingEntry* entry) { return file.position_of(entry->place); });
      for (const FindingEntry* entry : part) take(load(*entry));
      open_.clear();
    }
  };
}

}  // namespace harrow
