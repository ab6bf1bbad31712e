#include "workflow/earlier_findings.h"

#include <algorithm>

#include "data/frame.h"
#include "problem/recipe.h"
#include "records/row_matching.h"
#include "region/input_space.h"
#include "store/merge.h"
#include "support/bytes.h"
#include "support/error.h"
#include "support/once.h"
#include "support/tensors.h"
#include "workflow/shared_rows.h"

namespace harrow {
namespace {

/// A finding is stored as its model took it, and the next release may take it in another way.
void normalize_anew(Finding& finding, const Instance& was, const std::optional<Recipe>& is) {
  if (was.recipe.empty() || !is || finding.inputs.size() != 1) return;
  const Recipe from = recipe_of(was);
  const Recipe& to = *is;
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

struct EarlierRun {
  explicit EarlierRun(const std::filesystem::path& folder) : catalog(read_run(folder)) {
    for (const char* kind : {kViolation, kWorst, kMinimized, kNonfinite})
      std::ranges::copy(catalog.of_kind(kind), std::back_inserter(entries));
    std::ranges::stable_sort(entries, {}, [](const FindingEntry* entry) {
      return std::tuple(entry->row, entry->kind == kNonfinite, entry->epsilon, -entry->margin);
    });
  }

  /// The deepest first.
  [[nodiscard]] auto entries_of(int row) const {
    return std::ranges::equal_range(entries, row + 1, {}, &FindingEntry::row);
  }

  Catalog catalog;
  FindingEntries entries;
};

}  // namespace

EarlierFindings earlier_findings(Cluster& cluster, const std::filesystem::path& folder,
                                 const std::vector<Instance>& instances) {
  const auto open = [folder, once = std::make_shared<Once<std::unique_ptr<EarlierRun>>>()]() -> const auto& {
    return *once->get([&] { return std::make_unique<EarlierRun>(folder); });
  };
  std::vector<int> sources = values_in<int>(made_by_root(cluster, [&] {
    std::vector<int> matches = match_rows(open().catalog, {Manifest{.instances = instances}});
    if (std::ranges::count(matches, kNoRow) == std::ssize(matches)) {
      reject("--start-from",
             "no row of {} has a spec or a sample of this run; their files must have the same names",
             folder.string());
    }
    std::ranges::replace_if(matches, [&](int row) { return open().entries_of(row).empty(); }, kNoRow);
    return bytes_of<int>(matches);
  }));
  std::optional<Recipe> recipe;
  if (!instances[0].recipe.empty()) recipe = recipe_of(instances[0]);
  return [open, sources = std::move(sources), recipe](int row) {
    std::vector<Finding> findings;
    if (sources[row] == kNoRow) return findings;
    const EarlierRun& run = open();
    for (const FindingEntry* entry : run.entries_of(sources[row])) {
      Finding finding = run.catalog.load(*entry);
      if (finding.kind == kDamaged) continue;
      normalize_anew(finding, run.catalog.run().instances[sources[row]], recipe);
      findings.push_back(std::move(finding));
    }
    return findings;
  };
}

}  // namespace harrow
