#include "records/contents.h"

#include <algorithm>
#include <stdexcept>

#include "support/hash.h"
#include "support/tensors.h"
#include "support/text.h"

namespace harrow {

std::string option_in(const Manifest& run, const std::string& key) {
  const std::string start = key + " = ";
  for (const std::string& line : split(run.options, '\n')) {
    if (line.starts_with(start)) return line.substr(start.size());
  }
  return "";
}

std::optional<double> number_in(const Manifest& run, const std::string& key) {
  return parse_number(option_in(run, key));
}

void RunTables::add(Report report) {
  Report& kept = reports[{report.attempt, report.rank}];
  if (kept.sequence <= report.sequence) kept = std::move(report);
}

void RunTables::absorb(RunTables other) {
  if (other.manifest && (!manifest || manifest->attempt < other.manifest->attempt))
    manifest = std::move(other.manifest);
  hashes.merge(other.hashes);
  for (auto& [key, report] : other.reports) add(std::move(report));
}

const Manifest& RunTables::run() const {
  if (!manifest) throw std::logic_error("part of a store was used as a whole run");
  return *manifest;
}

std::string command_of(const RunTables& run) {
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

size_t bytes_in(const Finding& finding) {
  return bytes_in(finding.inputs) + bytes_in(finding.outputs) + bytes_in(finding.details);
}

}  // namespace harrow
