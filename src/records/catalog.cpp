#include "records/catalog.h"

#include <algorithm>
#include <set>

#include "support/error.h"
#include "support/tensors.h"

namespace harrow {
namespace {

template <typename Key>
FindingEntries deepest_by(const Catalog& run, FindingEntries entries, const Key& key) {
  std::ranges::stable_sort(entries, {}, [&](const FindingEntry* entry) {
    return std::tuple(key(entry), run.radius_of(*entry), -entry->margin);
  });
  entries.erase(std::ranges::unique(entries, {}, key).begin(), entries.end());
  return entries;
}

}  // namespace

Finding Catalog::load_intact(const FindingEntry& entry) const {
  Finding finding = load(entry);
  if (finding.kind == kDamaged)
    throw InputError(describe_damage(entry.row, entry.id) + "; `harrow merge` sets it aside");
  return finding;
}

double Catalog::radius_of(const FindingEntry& entry) const {
  return entry.epsilon > 0 || run().epsilons.empty() ? entry.epsilon : run().epsilons.back();
}

FindingEntries Catalog::of_kind(std::string_view kind) const {
  FindingEntries entries;
  for (const FindingEntry& entry : findings) {
    if (entry.kind == kind) entries.push_back(&entry);
  }
  return entries;
}

FindingEntries Catalog::failures() const {
  const bool differential = is_differential(*this);
  FindingEntries entries;
  for (const FindingEntry& entry : findings) {
    if (is_failure(entry.kind, differential)) entries.push_back(&entry);
  }
  return entries;
}

FindingEntries Catalog::lost() const {
  const FindingEntries intact = failures();
  FindingEntries entries = of_kind(kDamaged);
  std::erase_if(entries, [&](const FindingEntry* entry) {
    return std::ranges::binary_search(intact, entry->row, {}, &FindingEntry::row);
  });
  return entries;
}

FindingEntries Catalog::deepest(std::string_view kind) const {
  FindingEntries entries = of_kind(kind);
  if (kind == kViolation) std::ranges::copy(of_kind(kWorst), std::back_inserter(entries));
  return deepest_by(*this, std::move(entries),
                    [](const FindingEntry* entry) { return std::pair(entry->row, entry->target); });
}

FindingEntries Catalog::deepest_of_each_row() const {
  return deepest_by(*this, deepest(kViolation), [](const FindingEntry* entry) { return entry->row; });
}

void Catalog::drop_outdone() {
  std::set<std::uint64_t> kept;
  for (const FindingEntry* entry : deepest(kViolation)) kept.insert(entry->id);
  std::erase_if(findings,
                [&](const FindingEntry& entry) { return entry.kind == kWorst && !kept.contains(entry.id); });
}

std::map<std::uint64_t, const FindingEntry*> Catalog::minimized_by_parent(std::string_view norm) const {
  std::map<std::uint64_t, const FindingEntry*> minimized;
  std::map<std::uint64_t, double> least;
  for (const FindingEntry* entry : of_kind(kMinimized)) {
    const Finding finding = load(*entry);
    const std::optional<std::uint64_t> parent = parent_of(finding);
    const double size = perturbation_size(finding, norm).value_or(kInfinity);
    if (!parent || size > least.try_emplace(*parent, size).first->second) continue;
    least[*parent] = size;
    minimized[*parent] = entry;
  }
  return minimized;
}

std::optional<double> perturbation_size(const Finding& finding, std::string_view norm) {
  const std::vector<double> size = detail(finding, norm == "l0" ? "changed" : norm);
  return size.empty() ? std::nullopt : std::optional(size[0]);
}

std::string describe_damage(std::int64_t row, std::uint64_t id) {
  return fmt::format("row {}, finding {}: its stored tensors are damaged", row, id);
}

std::optional<std::uint64_t> parent_of(const Finding& finding) {
  const auto parent = std::ranges::find(finding.details, "parent", &Tensor::name);
  return parent == finding.details.end() ? std::nullopt : std::optional(word_in(*parent));
}

}  // namespace harrow
