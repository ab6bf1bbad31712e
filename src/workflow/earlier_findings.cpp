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
  return [run, deepest = run->deepest(kViolation), matches = std::move(matches)](int row) {
    std::vector<Finding> findings;
    for (const FindingEntry* entry :
         std::ranges::equal_range(deepest, matches[row] + 1, {}, &FindingEntry::row)) {
      if (Finding finding = run->load(*entry); finding.kind != kDamaged)
        findings.push_back(std::move(finding));
    }
    return findings;
  };
}

}  // namespace harrow
