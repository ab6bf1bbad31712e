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

/// Such as `Conv+Relu (level=2)`.
std::string short_form(const diff::Note& note) {
  return note.operators + (note.settings.empty() ? "" : fmt::format(" ({})", fmt::join(note.settings, " "))) +
         (note.unfinished ? " [not fully shrunk]" : "");
}

/// What was not tested, or not to the end. A compiler may have had few of the cases.
void print_limits(const Totals& totals) {
  std::map<std::string, std::vector<std::string>> lacking;
  for (const auto& [name, count] : totals.counts) {
    const auto after = [&](std::string_view start) { return name.substr(start.size()); };
    if (name.starts_with(diff::kGraphsCompiled)) {
      const std::string compiler = after(diff::kGraphsCompiled);
      fmt::print("  {} compiled {} and ran {}\n", compiler, count_of(count, "graph"),
                 count_of(totals.counts.at(diff::kInputsRun + compiler), "input"));
    } else if (name.starts_with(diff::kUnconfirmed)) {
      fmt::print("  {} of {} could not be confirmed\n", count_of(count, "fault"), after(diff::kUnconfirmed));
    } else if (const size_t place = name.rfind(diff::kLacks); place != std::string::npos) {
      lacking[name.substr(0, place)].push_back(name.substr(name.rfind(' ') + 1));
    }
  }
  for (const auto& [backend, operators] : lacking)
    fmt::print("  not tested, since {} lacks them: {}\n", backend, fmt::join(operators, ", "));
  if (const auto unjudged = totals.counts.find("cases not judged"); unjudged != totals.counts.end())
    fmt::print("  {} could not be judged by the reference\n", count_of(unjudged->second, "case"));
  if (totals.errors > 0)
    fmt::print("  {} could not be tested: see the message column\n", count_of(totals.errors, "row"));
}

}  // namespace

void print_differences(const std::filesystem::path& folder, const Catalog& run, const Totals& totals) {
  fmt::print("Found {} in {} and {:.1f} s{}.\n", count_of(totals.violations, "distinct fault"),
             count_of(totals.evaluations, "case"), totals.seconds,
             totals.state == "finished" ? "" : ", and stopped early");
  std::map<std::string, std::map<std::string, std::set<std::string>>> operators;  // by kind and back end
  for (const FindingEntry* finding : worth_showing(run)) {
    const diff::Note note = diff::note_of(run.load_intact(*finding));
    if (finding->kind != kLargest) operators[finding->kind][note.backend].insert(short_form(note));
    if (finding->kind == kLargest)
      fmt::print("  row {}: {} differ by up to {:.3g}\n", finding->row, note.backend, finding->margin);
  }
  for (const auto& [kind, backends] : operators) {
    for (const auto& [backend, names] : backends)
      fmt::print("  {} in {}: {}\n", kind, backend, fmt::join(names, ", "));
  }
  print_limits(totals);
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
