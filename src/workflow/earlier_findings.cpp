#include "workflow/earlier_findings.h"

#include <algorithm>

#include "data/frame.h"
#include "problem/recipe.h"
#include "records/row_matching.h"
#include "region/input_space.h"
#include "store/merge.h"
#include "support/error.h"
#include "support/tensors.h"

namespace harrow {
namespace {

/// A finding is stored as its model took it, and the next release may take it in another way.
void normalize_anew(Finding& finding, const Instance& was, const Instance& is) {
  if (was.recipe.empty() || is.recipe.empty() || finding.inputs.size() != 1) return;
  const Recipe from = recipe_of(was);
  const Recipe to = recipe_of(is);
  const bool is_same = from.mean == to.mean && from.deviation == to.deviation && from.is_bgr == to.is_bgr;
  if (is_same || from.shape != to.shape) return;
  Tensor& input = finding.inputs[0];
  std::vector<double> values = input.values();
  const InputSpace before(from, values.size(), from.mean, from.deviation);
  for (size_t i = 0; i < values.size(); ++i) values[i] = before.restored(values[i], i);
  if (from.is_bgr != to.is_bgr) swap_red_and_blue(values, to.channels_last);
  values = InputSpace(to, values.size(), to.mean, to.deviation).normalized(std::move(values));
  input = make_tensor(input.name, ElementType::kFloat64, input.shape, values);
}

}  // namespace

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
  return [run, all = std::move(all), matches = std::move(matches), instances](int row) {
    std::vector<Finding> findings;
    for (const FindingEntry* entry :
         std::ranges::equal_range(all, matches[row] + 1, {}, &FindingEntry::row)) {
      Finding finding = run->load(*entry);
      if (finding.kind == kDamaged) continue;
      normalize_anew(finding, run->run().instances[matches[row]], instances[row]);
      findings.push_back(std::move(finding));
    }
    return findings;
  };
}

}  // namespace harrow
