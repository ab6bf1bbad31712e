#include "store/merged_files.h"

#include <fmt/format.h>

#include <future>
#include <set>

#include "support/console.h"
#include "support/output_file.h"

namespace harrow {
namespace {

struct Summaries {
  Summaries(const Catalog& run, const SeverityTable& severity)
      : findings(severity.csv()), targets(targets_csv(run)) {
    const std::vector<Result> rows = results_of(run);
    totals = totals_of(run, rows);
    std::tie(totals.jpeg_tried, totals.jpeg_held) = severity.jpeg_counts();
    results = results_csv(rows);
  }

  void write(const RunFolder& folder) const {
    publish_file(folder.results(), results);
    replace_file(folder.findings(), findings);
    replace_or_remove(folder.targets(), targets);
    replace_or_remove(folder.curve(), curve_csv(totals));
    publish_file(folder.summary(), summary_json(totals));
  }

  /// An earlier attempt may have had such a table, although this one has none.
  static void replace_or_remove(const std::filesystem::path& file, const std::string& table) {
    if (!table.empty()) return replace_file(file, table);
    if (std::filesystem::exists(file)) std::filesystem::remove(file);
  }

  Totals totals;
  std::string results, findings, targets;
};

}  // namespace

Totals write_summaries(const Catalog& run, const SeverityTable& severity, const RunFolder& folder) {
  const Summaries summaries(run, severity);
  summaries.write(folder);
  return summaries.totals;
}

Totals write_merged(Crew& crew, const RunFolder& folder, Catalog& run, std::span<Inventory> inventories,
                    const LoadLists& load) {
  // Where no thread can be had, get() does the work.
  std::future<Summaries> summing;
  if (crew.is_root()) {
    summing = std::async(std::launch::async | std::launch::deferred, [&] {
      SeverityTable severity;
      for (const FindingEntry& entry : run.findings)
        severity.add(entry, inventories[entry.file].measures[entry.place]);
      return Summaries(run, severity);
    });
  }
  write_together(crew, folder.store(), inventories, {run, findings_in(run)}, load);
  Totals totals;
  crew.on_root([&] {
    const Summaries summaries = summing.get();
    summaries.write(folder);
    totals = summaries.totals;
  });
  for (std::int32_t place = 0; FindingEntry& entry : run.findings) {
    entry.file = 0;
    entry.place = place++;
  }
  return totals;
}

void warn_of_new_damage(const Catalog& run, std::span<const Inventory> inventories) {
  std::set<std::uint64_t> ids;
  for (const Inventory& inventory : inventories)
    ids.insert(inventory.newly_damaged.begin(), inventory.newly_damaged.end());
  for (const FindingEntry* entry : run.of_kind(kDamaged)) {
    if (!ids.contains(entry->id)) continue;
    console::warning(fmt::format("{}, so it no longer counts; --resume searches the row again",
                                 describe_damage(entry->row, entry->id)));
  }
}

}  // namespace harrow
