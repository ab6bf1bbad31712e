#include "cli/differences.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "diff/triage/compiled_case.h"
#include "diff/triage/record.h"
#include "diff/triage/script.h"
#include "support/text.h"

namespace harrow::cli {
namespace {

/// All faults, and then for each row the largest difference in its box.
FindingEntries worth_showing(const Catalog& run) {
  FindingEntries findings = run.failures();
  std::ranges::stable_sort(findings, {}, &FindingEntry::kind);
  std::ranges::copy(run.deepest(kLargest), std::back_inserter(findings));
  return findings;
}

/// A compiler may have had few of the cases.
void print_compilers(const Totals& totals) {
  for (const auto& [count, graphs] : totals.counts) {
    if (!count.starts_with(diff::kGraphsCompiled)) continue;
    const std::string name = count.substr(std::string_view(diff::kGraphsCompiled).size());
    fmt::print("  {} compiled {} and ran {}\n", name, count_of(graphs, "graph"),
               count_of(totals.counts.at(diff::kInputsRun + name), "input"));
  }
}

}  // namespace

void print_differences(const std::filesystem::path& folder, const Catalog& run, const Totals& totals) {
  fmt::print("Found {} in {} and {:.1f} s{}.\n", count_of(totals.violations, "distinct fault"),
             count_of(totals.evaluations, "case"), totals.seconds,
             totals.state == "finished" ? "" : ", and stopped early");
  std::map<std::string, std::map<std::string, std::set<std::string>>> operators;  // by kind and back end
  for (const FindingEntry* finding : worth_showing(run)) {
    const diff::Note note = diff::note_of(run.load_intact(*finding));
    const std::string settings =
        note.settings.empty() ? "" : fmt::format(" ({})", fmt::join(note.settings, " "));
    if (finding->kind != kLargest) operators[finding->kind][note.backend].insert(note.operators + settings);
    if (finding->kind == kLargest)
      fmt::print("  row {}: {} differ by up to {:.3g}\n", finding->row, note.backend, finding->margin);
  }
  for (const auto& [kind, backends] : operators) {
    for (const auto& [backend, names] : backends)
      fmt::print("  {} in {}: {}\n", kind, backend, fmt::join(names, ", "));
  }
  print_compilers(totals);
  if (const auto unjudged = totals.counts.find("cases not judged"); unjudged != totals.counts.end())
    fmt::print("  {} could not be judged by the reference\n", count_of(unjudged->second, "case"));
  if (totals.errors > 0)
    fmt::print("  {} could not be tested: see the message column\n", count_of(totals.errors, "row"));
  const std::string word = shell_word(folder.string());
  fmt::print("\nNext:\n  write the report          harrow report {}\n", word);
  if (!run.findings.empty())
    fmt::print("  get models and scripts    harrow export {} --to {}\n", word,
               shell_word((folder / "findings").string()));
  if (totals.state != "finished")
    fmt::print("  carry on                  harrow {} --resume --out {}\n", command_of(run), word);
}

void export_differences(const Catalog& run, const std::filesystem::path& folder) {
  const FindingEntries findings = worth_showing(run);
  std::map<std::string, std::int64_t> obstacles;
  for (const FindingEntry* finding : findings) {
    const std::string name =
        fmt::format("{}-{}", std::filesystem::path(finding->kind).filename().string(), finding->id);
    if (const std::string obstacle = diff::export_finding(run.load_intact(*finding), folder / name);
        !obstacle.empty())
      ++obstacles[obstacle];
  }
  fmt::print("Wrote {} to {}\n", count_of(std::ssize(findings), "finding"), folder.string());
  for (const auto& [obstacle, count] : obstacles)
    fmt::print("  no script for {}: {}\n", count_of(count, "finding"), obstacle);
}

}  // namespace harrow::cli
