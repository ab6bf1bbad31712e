#include "store/store_writer.h"

#include <algorithm>
#include <cerrno>
#include <numeric>
#include <unordered_map>

#include "harrow/error.h"
#include "store/format.h"
#include "support/output_file.h"

namespace harrow {
namespace {

using namespace format;  // NOLINT(google-build-using-namespace): this file writes that layout

void write_manifest(Hdf5File& file, const Manifest& manifest) {
  file.write_attribute("attempt", manifest.attempt);
  file.write_attribute("ranks", manifest.ranks);
  file.write_attribute("options", manifest.options);
  file.write_attribute("seed", manifest.seed);
  file.write_attribute("build", manifest.build);
  write_table(file, "instances", kInstanceColumns, manifest.instances);
  file.write_attribute("norm", manifest.norm);
  file.write_column("epsilons/epsilon", manifest.epsilons);
  file.write_column("classes/name", manifest.classes);
}

/// A finding's details, with the original apart.
std::pair<std::span<const Tensor>, std::span<const Tensor>> split_details(const Finding& finding) {
  const std::span details(finding.details);
  const size_t originals = !details.empty() && details[0].name == kOriginal ? 1 : 0;
  return {details.first(originals), details.subspan(originals)};
}

/// The four kinds of stack that hold a finding's tensors.
struct FindingStacks {
  explicit FindingStacks(Hdf5File& file)
      : inputs(file, "inputs"),
        outputs(file, "outputs"),
        details(file, "details"),
        originals(file, "originals") {}

  /// What it takes to give a finding its places. Details and the original may be missing.
  struct Layouts {
    std::uint64_t inputs, outputs;
    std::optional<std::uint64_t> details, original;
    std::uint64_t original_checksum;
  };

  static Layouts layouts_of(const Finding& finding) {
    const auto [original, rest] = split_details(finding);
    const auto if_any = [](std::span<const Tensor> tensors) {
      return tensors.empty() ? std::nullopt : std::optional(hash_of_layout(tensors));
    };
    return {hash_of_layout(finding.inputs), hash_of_layout(finding.outputs), if_any(rest), if_any(original),
            checksum_of(original)};
  }

  void plan(const Layouts& layouts, FindingRecord& record) {
    const auto take = [](StackPlace place, std::int64_t& stack, std::int64_t& index) {
      stack = place.stack;
      index = place.index;
    };
    take(inputs.plan(layouts.inputs), record.input_stack, record.input_index);
    take(outputs.plan(layouts.outputs), record.output_stack, record.output_index);
    if (layouts.details) take(details.plan(*layouts.details), record.detail_stack, record.detail_index);
    if (!layouts.original) return;
    const auto [place, is_new] = known_originals.try_emplace(layouts.original_checksum);
    if (is_new) place->second = originals.plan(*layouts.original);
    take(place->second, record.original_stack, record.original_index);
  }

  void write(const FindingRecord& record, const Finding& finding) {
    const auto [original, rest] = split_details(finding);
    inputs.write({record.input_stack, record.input_index}, finding.inputs);
    outputs.write({record.output_stack, record.output_index}, finding.outputs);
    details.write({record.detail_stack, record.detail_index}, rest);
    originals.write({record.original_stack, record.original_index}, original);
  }

  StackWriter inputs, outputs, details, originals;
  std::unordered_map<std::uint64_t, StackPlace> known_originals;  // by checksum
};

/// The table is by row and time, and so is each stack, in whatever order the findings come.
void write_findings(Hdf5File& file, const FindingStream& findings, bool even_none) {
  std::vector<FindingRecord> records;
  std::vector<FindingStacks::Layouts> layouts;
  findings([&](const Finding& f) {
    records.push_back({f.id, f.row, f.kind, f.margin, f.seconds, f.rank, f.mutator, f.declarations, f.target,
                       f.evaluations, f.predicted, f.epsilon, f.answer, f.work});
    layouts.push_back(FindingStacks::layouts_of(f));
  });
  const auto key = [](const FindingRecord& record) {
    return std::tie(record.row, record.seconds, record.id);
  };
  std::vector<size_t> order(records.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return key(records[i]); });
  FindingStacks stacks(file);
  for (const size_t i : order) stacks.plan(layouts[i], records[i]);
  size_t next = 0;
  findings([&](const Finding& finding) {
    FindingRecord& record = records.at(next++);
    record.kind = finding.kind;  // this reading is the one that is stored, should the two differ in damage
    stacks.write(record, finding);
  });
  for (StackWriter* one : {&stacks.inputs, &stacks.outputs, &stacks.details, &stacks.originals})
    one->finish();
  std::ranges::sort(records, {}, key);
  if (even_none || !records.empty()) write_table(file, "findings", kFindingColumns, records);
}

void write_reports(Hdf5File& file, const RunTables& tables) {
  std::vector<Report> reports;
  reports.reserve(tables.reports.size());
  for (const auto& [key, report] : tables.reports) reports.push_back(report);
  write_table(file, "reports", kReportColumns, reports);
  for_each_list(
      [&]<typename Entry>(const char* name, const auto& columns, std::vector<Entry> Report::* list) {
        std::vector<Reported<Entry>> records;
        for (const Report& report : reports) {
          for (const Entry& entry : report.*list) records.push_back({entry, report.attempt, report.rank});
        }
        write_table(file, name, with_reporter<Entry>(columns), records);
      });
}

void write_snapshots(Hdf5File& file, const SnapshotStream& snapshots) {
  StackWriter stacks(file, "state");
  std::vector<SnapshotRecord> records;
  snapshots([&](const std::string& key, const Snapshot& snapshot) {
    const StackPlace place = stacks.plan(hash_of_layout(snapshot.tensors));
    records.push_back({key, snapshot.attempt, place.stack, place.index});
  });
  size_t next = 0;
  snapshots([&](const std::string& /*key*/, const Snapshot& snapshot) {
    const SnapshotRecord& record = records.at(next++);
    stacks.write({record.stack, record.index}, snapshot.tensors);
  });
  stacks.finish();
  if (!records.empty()) write_table(file, "snapshots", kSnapshotColumns, records);
}

void write_all(Hdf5File& file, const RunTables& tables, const FindingStream& findings,
               const SnapshotStream& snapshots) {
  file.write_attribute<std::string>("format", kName);
  file.write_attribute("format_version", kVersion);
  // A file with a manifest has every table of a run, even an empty one, so that readers need not check.
  const bool whole = tables.manifest.has_value();
  if (whole) write_manifest(file, *tables.manifest);
  if (whole || !tables.hashes.empty()) {
    std::vector<HashRecord> records;
    records.reserve(tables.hashes.size());
    for (const auto& [path, hash] : tables.hashes) records.push_back({path, hash});
    write_table(file, "files", kHashColumns, records);
  }
  if (findings) write_findings(file, findings, whole);
  if (whole || !tables.reports.empty()) write_reports(file, tables);
  if (snapshots) write_snapshots(file, snapshots);
  file.flush();
}

}  // namespace

void write_store(const std::filesystem::path& path, const RunTables& tables, const FindingStream& findings,
                 const SnapshotStream& snapshots) {
  publish_written(path, [&](const std::filesystem::path& unfinished) {
    errno = 0;
    try {
      Hdf5File file(unfinished, Hdf5File::Mode::kCreate);
      write_all(file, tables, findings, snapshots);
    } catch (const InputError&) {
      throw;
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception&) {
      fail_to_write(path, errno == 0 ? EIO : errno);  // HDF5 leaves the cause there
    }
  });
}

void write_store(const std::filesystem::path& path, const Contents& contents) {
  write_store(
      path, contents, [&](const auto& take) { std::ranges::for_each(contents.findings, take); },
      [&](const auto& take) {
        for (const auto& [key, snapshot] : contents.snapshots) take(key, snapshot);
      });
}

}  // namespace harrow
