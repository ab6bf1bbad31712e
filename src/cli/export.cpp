#include <fmt/ranges.h>

#include <filesystem>
#include <map>

#include <cmath>
#include <set>

#include "cli/arguments.h"
#include "cli/differences.h"
#include "data/arrays.h"
#include "data/sound.h"
#include "options/job_file.h"
#include "problem/stored_rows.h"
#include "problem/table_rows.h"
#include "region/region.h"
#include "store/finding_tables.h"
#include "store/merge.h"
#include "store/vnncomp.h"
#include "support/console.h"
#include "support/error.h"
#include "support/exit_status.h"
#include "support/output_file.h"
#include "support/text.h"
#include "support/unicode.h"

namespace harrow::cli {
namespace {

namespace fs = std::filesystem;

/// Ends the name of an image that rounding to 8 bits has turned into no counterexample.
constexpr const char* kHarmless = "-harmless";

Syntax export_syntax() {
  return {
      "export",
      {"DIR --to FOLDER [--format vnncomp|png|wav|txt|npy|csv] [--minimized]"},
      "Writes each broken row's counterexample with the largest margin: as ROW.txt, VNN-COMP's result "
      "file, or as\n"
      "ROW.png, ROW.wav, a text's ROW.txt or ROW.npy. With targets, those four are named ROW-TARGET, and npy "
      "also writes "
      "ROW-nonfinite. csv writes all as the rows of counterexamples.csv.\nIt works on a run that is going on "
      "or was killed.\n"
      "For `harrow diff`, it writes a folder for each finding, with a model, tensors and a script.",
      "harrow export runs/a --format vnncomp --to witnesses",
      1,
      1,
      {{"to", "FOLDER", "where to write; made if it is missing"},
       {"format", "vnncomp|png|wav|txt|npy|csv",
        "the files' format (default vnncomp; wav for sound, csv for texts)"},
       {"minimized", "", "write what `harrow minimize` has made of them, where there is that"},
       {"norm", "linf|l2|l1|l0", "with --minimized: the smallest in this norm (default: the latest)"}}};
}

template <typename FindingOrEntry>
std::string stem_of(const FindingOrEntry& finding) {
  if (finding.kind == kNonfinite) return fmt::format("{}-{}", finding.row, kNonfinite);
  return finding.target == kNoTarget ? std::to_string(finding.row)
                                     : fmt::format("{}-{}", finding.row, finding.target);
}

/// A file that is named for a row, and that this export would not replace, would pass for one of its own.
void refuse_stale_files(const fs::path& folder, const FindingEntries& findings, const std::string& format) {
  const std::string extension = format == "vnncomp" ? ".txt" : "." + format;
  std::set<std::string> stems;
  for (const FindingEntry* finding : findings)
    stems.insert(format == "vnncomp" ? std::to_string(finding->row) : stem_of(*finding));
  for (const fs::path& file : fs::directory_iterator(folder)) {
    const std::string stem = file.stem().string();
    const bool names_a_row = parse_number(stem.substr(0, stem.find('-'))).has_value();
    if (file.extension() == extension && names_a_row &&
        !stems.contains(stem.substr(0, std::min(stem.find("-X"), stem.find(kHarmless)))))
      reject(file.string(),
             "this is no finding of the run, but would pass for one; delete it, or choose another --to");
  }
}

/// Loads findings one at a time, and names those that are damaged instead of handing them on.
class IntactFindings {
 public:
  explicit IntactFindings(const Catalog& run) : run_(run) {}

  /// Returns how many were intact.
  std::int64_t for_each(const FindingEntries& entries, const std::function<void(const Finding&)>& take) {
    std::int64_t intact = 0;
    for (const FindingEntry* entry : entries) {
      const Finding finding = run_.load(*entry);
      if (finding.kind == kDamaged) {
        console::error(describe_damage(entry->row, entry->id) + ", so it is not written");
        ++damaged_;
      } else {
        take(finding);
        ++intact;
      }
    }
    return intact;
  }

  [[nodiscard]] std::int64_t damaged() const { return damaged_; }

 private:
  const Catalog& run_;
  std::int64_t damaged_ = 0;
};

std::string write_results(IntactFindings& source, FindingEntries findings, const fs::path& folder) {
  std::ranges::stable_sort(findings, {},
                           [](const FindingEntry* f) { return std::tuple(f->row, f->epsilon, -f->margin); });
  findings.erase(std::ranges::unique(findings, {}, &FindingEntry::row).begin(), findings.end());
  const std::int64_t count = source.for_each(findings, [&](const Finding& finding) {
    replace_file(folder / fmt::format("{}.txt", finding.row), vnncomp_result(finding));
  });
  return count_of(count, "result file");
}

std::string write_arrays(IntactFindings& source, const FindingEntries& findings, const fs::path& folder) {
  std::int64_t count = 0;
  source.for_each(findings, [&](const Finding& finding) {
    for (const Tensor& input : finding.inputs) {
      const std::string suffix = finding.inputs.size() == 1 ? "" : "-" + input.name;
      replace_file(folder / (stem_of(finding) + suffix + ".npy"), encode_array(input));
      ++count;
    }
  });
  return count_of(count, "array");
}

std::string write_table(IntactFindings& source, const FindingEntries& findings, const fs::path& folder) {
  TableWriter table;
  const std::int64_t count = source.for_each(findings, [&](const Finding& finding) { table.add(finding); });
  replace_file(folder / "counterexamples.csv", table.text());
  return "a table of " + count_of(count, "counterexample");
}

std::string write_images(IntactFindings& source, const FindingEntries& findings, StoredRows rows,
                         const fs::path& folder) {
  std::int64_t lost = 0;
  const std::int64_t count = source.for_each(rows.by_model(findings), [&](const Finding& finding) {
    const auto [domain, oracle] = rows.open(finding.row, finding.epsilon);

    const std::string image = domain->encode(point_of(finding.inputs));
    const bool breaks = oracle->breaks_at(domain->query().spec(), domain->decode(image));
    const auto file = [&](bool own) { return folder / (stem_of(finding) + (own ? "" : kHarmless) + ".png"); };
    replace_file(file(breaks), image);
    fs::remove(file(!breaks));
    lost += breaks ? 0 : 1;
  });
  if (!rows.rules().region.on_grid && count > 0) {
    console::warning(
        fmt::format("these were rounded to 8 bits, which may move them out of their boxes, and {} no longer "
                    "give unsafe outputs, and end in {}.png; search with --grid u8",
                    lost, kHarmless));
  }
  return count_of(count, "image");
}

std::string write_sounds(IntactFindings& source, const FindingEntries& findings, const fs::path& folder) {
  const std::int64_t count = source.for_each(findings, [&](const Finding& finding) {
    const std::vector<double> rate = detail(finding, "sample_rate");
    replace_file(folder / (stem_of(finding) + ".wav"),
                 encode_wav({std::llround(rate.at(0)), flatten(finding.inputs)}));
  });
  return count_of(count, "sound");
}

/// Each as it is, with no line break added.
std::string write_texts(IntactFindings& source, const FindingEntries& findings, const fs::path& folder) {
  const std::int64_t count = source.for_each(findings, [&](const Finding& finding) {
    replace_file(folder / (stem_of(finding) + ".txt"), utf8_of(text_at(flatten(finding.inputs))));
  });
  return count_of(count, "text");
}

/// `format` is empty where the user has not said.
std::string format_for(const Catalog& run, const std::string& format) {
  const Instance& row = run.run().instances[0];
  const Recipe::Medium medium = row.recipe.empty() ? Recipe::Medium::kFile : recipe_of(row).medium;
  std::vector<std::string> formats = {"vnncomp", "png", "npy", "csv"};
  if (medium == Recipe::Medium::kSound) formats = {"wav", "npy", "csv"};
  if (medium == Recipe::Medium::kText) formats = {"csv", "txt"};
  if (!format.empty() && std::ranges::count(formats, format) == 0) {
    reject("--format", "expected {} or {}{}, found {}", fmt::join(formats.begin(), formats.end() - 1, ", "),
           formats.back(), formats[0] == "vnncomp" ? "" : " for this run", excerpt(format));
  }
  return format.empty() ? formats[0] : format;
}

FindingEntries chosen_findings(const Catalog& run, bool minimized, const std::string& norm) {
  FindingEntries findings = run.deepest(kViolation);
  if (!minimized) return findings;
  const std::map<std::uint64_t, const FindingEntry*> smaller = run.minimized_by_parent(norm);
  if (smaller.empty() && !findings.empty())
    reject("--minimized", "the run has no such finding; run `harrow minimize` first");
  for (const FindingEntry*& finding : findings) {
    if (smaller.contains(finding->id)) finding = smaller.at(finding->id);
  }
  return findings;
}

}  // namespace

int export_command(const Words& words) {
  const std::optional<Arguments> arguments = parse_arguments(export_syntax(), words);
  if (!arguments) return kExitFinished;

  const std::string norm = lowercase(arguments->flag("norm", ""));
  if (!norm.empty()) norm_named(norm);  // which refuses an unknown one
  const fs::path folder = arguments->flag("to", "");
  if (folder.empty()) reject("harrow export", "say where to write with --to FOLDER");

  const std::string& place = arguments->operands[0];
  const Catalog run = read_run(place);
  if (is_differential(run)) {
    export_differences(run, folder);
    return kExitFinished;
  }
  const std::string format = format_for(run, lowercase(arguments->flag("format", "")));
  FindingEntries findings = chosen_findings(run, arguments->is_on("minimized"), norm);
  if (format == "npy") std::ranges::copy(run.deepest(kNonfinite), std::back_inserter(findings));
  make_folders(folder);
  if (format != "csv") refuse_stale_files(folder, findings, format);
  IntactFindings source(run);
  std::string written;
  if (format == "png") {
    written = write_images(source, findings, {run, place, plan_in(run.run().options, place)}, folder);
  } else if (format == "wav") {
    written = write_sounds(source, findings, folder);
  } else if (format == "txt") {
    written = write_texts(source, findings, folder);
  } else if (format == "csv") {
    written = write_table(source, findings, folder);
  } else if (format == "npy") {
    written = write_arrays(source, findings, folder);
  } else {
    written = write_results(source, findings, folder);
  }
  source.for_each(run.lost(), [](const Finding&) {});
  fmt::print("Wrote {} to {}\n", written, folder.string());
  if (source.damaged() > 0) {
    reject(place, "the store has {}; `harrow run --resume` sets such aside, and searches their rows again",
           count_of(source.damaged(), "damaged finding"));
  }
  return kExitFinished;
}

}  // namespace harrow::cli
