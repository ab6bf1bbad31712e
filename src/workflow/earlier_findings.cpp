#include "workflow/earlier_findings.h"

#include <algorithm>

#include "records/row_matching.h"
#include "store/merge.h"
#include "support/error.h"

namespace harrow {

EarlierFindings earlier_findings(const std::filesystem::path& folder,
                                 const std::vector<Instance>& instances) {
  const auto run = std::make_shared<const Catalog>(read_run(folder));
  std::vector<int> matches = match_rows(*run, {Manifest{.instances = instances}});
  if (std::ranges::count(matches, kNoRow) == std::ssize(matches)) {
    reject("--start-from",
           "no row of {} has a spec or a sample of this run; their files must have the same names",
           folder.string());
  }
  FindingEntries all;
  for (const char* kind : {kViolation, kWorst, kMinimized, kNonfinite})
    std::ranges::copy(run->of_kind(kind), std::back_inserter(all));
  std::ranges::stable_sort(all, {}, [](const FindingEntry* entry) {
    return std::tuple(entry->row, entry->kind == kNonfinite, entry->epsilon, -entry->margin);
  });
  return [run, all = std::move(all), matches = std::move(matches)](int row) {
    std::vector<Finding> findings;
    for (const FindingEntry* entry :
         std::ranges::equal_range(all, matches[row] + 1, {}, &FindingEntry::row)) {
      if (Finding finding = run->load(*entry); finding.kind != kDamaged)
        findings.push_back(std::move(finding));
    }
    return findings;
  };
}

}  // namespace harrow
