#include "records/contents.h"

#include <algorithm>
#include <stdexcept>
#include <tuple>

#include "support/hash.h"

namespace harrow {

void Contents::add(Finding finding) {
  const auto known = findings.find(finding.id);
  if (known != findings.end() &&
      std::tie(known->second.seconds, known->second.rank) <= std::tie(finding.seconds, finding.rank)) {
    return;
  }
  Finding& kept = findings[finding.id];
  kept = std::move(finding);
}

void Contents::add(Report report) {
  Report& kept = reports[{report.attempt, report.rank}];
  if (kept.sequence <= report.sequence) kept = std::move(report);
}

void Contents::absorb(Contents other) {
  if (other.manifest && (!manifest || manifest->attempt < other.manifest->attempt))
    manifest = std::move(other.manifest);
  hashes.merge(other.hashes);
  for (auto& [id, finding] : other.findings) add(std::move(finding));
  for (auto& [key, report] : other.reports) add(std::move(report));
  for (auto& [key, snapshot] : other.snapshots) {
    if (Snapshot& kept = snapshots[key]; kept.attempt <= snapshot.attempt) kept = std::move(snapshot);
  }
}

const Manifest& Contents::run() const {
  if (!manifest) throw std::logic_error("part of a store was used as a whole run");
  return *manifest;
}

std::string command_of(const Contents& run) {
  const std::vector<Instance>& rows = run.run().instances;
  return !rows.empty() && rows[0].recipe.starts_with(kDiffRecipe) ? rows[0].recipe : "run";
}

std::uint64_t finding_id(std::int64_t row, const std::vector<Tensor>& inputs) {
  auto id = static_cast<std::uint64_t>(row);
  for (const Tensor& input : inputs) id = hash_bytes(input.bytes, id);
  return std::max<std::uint64_t>(id, 1);
}

std::vector<double> detail(const Finding& finding, std::string_view name) {
  const auto found = std::ranges::find(finding.details, name, &Tensor::name);
  return found == finding.details.end() ? std::vector<double>() : found->values();
}

std::vector<const Finding*> in_order(const Contents& contents) {
  std::vector<const Finding*> findings;
  findings.reserve(contents.findings.size());
  for (const auto& [id, finding] : contents.findings) findings.push_back(&finding);
  std::ranges::sort(findings, {}, [](const Finding* f) { return std::tie(f->row, f->seconds, f->id); });
  return findings;
}

std::vector<const Finding*> deepest_findings(const Contents& contents, std::string_view kind) {
  const auto target = [](const Finding* finding) { return std::pair(finding->row, finding->target); };
  std::vector<const Finding*> findings = in_order(contents);
  std::erase_if(findings, [&](const Finding* finding) { return finding->kind != kind; });
  std::ranges::stable_sort(findings, {}, [&](const Finding* f) { return std::pair(target(f), -f->margin); });
  findings.erase(std::ranges::unique(findings, {}, target).begin(), findings.end());
  return findings;
}

}  // namespace harrow
