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

void check_whole(const Catalog& catalog, const std::filesystem::path& path) {
  if (!catalog.manifest) reject(path.string(), "no run here; give the folder that `harrow run` wrote");
  const auto check_row = [&](std::int64_t row) {
    if (row < 1 || row > std::ssize(catalog.run().instances))
      reject(path.string(), "the store is damaged: it has no row {}", row);
  };
  for (const FindingEntry& entry : catalog.findings) check_row(entry.row);
  for (const auto& [key, report] : catalog.reports) {
    for (const Tally& tally : report.tallies) check_row(tally.row);
  }
}

void reject_segment(const std::exception& fault) {
  throw InputError(fmt::format("{}; restore it, or move it away to go on without it", fault.what()));
}

}  // namespace harrow
