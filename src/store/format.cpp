#include "store/format.h"

#include "store/stacks.h"
#include "store/table.h"
#include "support/error.h"

namespace harrow {
namespace {

constexpr const char* kFormatName = "harrow-store";

struct FindingRecord : Finding {
  std::int64_t input_stack = 0, input_index = 0, output_stack = 0, output_index = 0;
  std::int64_t detail_stack = -1, detail_index = 0;
};
/// An entry of one of a report's lists, and whose it is.
template <typename Entry>
struct Reported : Entry {
  std::int64_t attempt = 0, rank = 0;
};
struct HashRecord {
  std::string path, hash;
};
struct SnapshotRecord {
  std::string key;
  std::int64_t attempt = 0, stack = 0, index = 0;
};

constexpr std::tuple kInstanceColumns{
    Column{"onnx", &Instance::onnx},           Column{"vnnlib", &Instance::vnnlib},
    Column{"onnx_path", &Instance::onnx_path}, Column{"vnnlib_path", &Instance::vnnlib_path},
    Column{"error", &Instance::error},         Column{"recipe", &Instance::recipe},
};
constexpr std::tuple kHashColumns{Column{"path", &HashRecord::path}, Column{"xxh128", &HashRecord::hash}};
constexpr std::tuple kFindingColumns{
    Column{"id", &Finding::id},
    Column{"row", &Finding::row},
    Column{"kind", &Finding::kind},
    Column{"margin", &Finding::margin},
    Column{"seconds", &Finding::seconds},
    Column{"rank", &Finding::rank},
    Column{"mutator", &Finding::mutator},
    Column{"declarations", &Finding::declarations},
    Column{"input_stack", &FindingRecord::input_stack},
    Column{"input_index", &FindingRecord::input_index},
    Column{"output_stack", &FindingRecord::output_stack},
    Column{"output_index", &FindingRecord::output_index},
    later(Column{"target", &Finding::target}),
    later(Column{"detail_stack", &FindingRecord::detail_stack}),
    later(Column{"detail_index", &FindingRecord::detail_index}),
};
constexpr std::tuple kReportColumns{
    Column{"attempt", &Report::attempt},
    Column{"rank", &Report::rank},
    Column{"sequence", &Report::sequence},
    Column{"state", &Report::state},
    Column{"host", &Report::host},
    Column{"device", &Report::device},
    Column{"threads", &Report::threads},
    Column{"seconds", &Report::seconds},
    Column{"seeds_imported", &Report::seeds_imported},
    Column{"epochs", &Report::epochs},
    Column{"exchange_bytes", &Report::exchange_bytes},
    Column{"exchange_seconds", &Report::exchange_seconds},
    Column{"covered", &Report::covered},
    Column{"cells", &Report::cells},
};
constexpr std::tuple kTallyColumns{
    Column{"row", &Tally::row},
    Column{"evaluations", &Tally::evaluations},
    Column{"violating_lanes", &Tally::violating_lanes},
    Column{"unconfirmed", &Tally::unconfirmed},
    Column{"best_margin", &Tally::best_margin},
    Column{"engine", &Tally::engine},
    Column{"error", &Tally::error},
    Column{"message", &Tally::message},
    Column{"skipped", &Tally::skipped},
    later(Column{"label", &Tally::label}),
    later(Column{"aims", &Tally::targets}),
    later(Column{"masking", &Tally::masking}),
};
constexpr std::tuple kCoverageColumns{
    Column{"row", &CoverageRecord::row},         Column{"criterion", &CoverageRecord::criterion},
    Column{"seconds", &CoverageRecord::seconds}, Column{"evaluations", &CoverageRecord::evaluations},
    Column{"layer", &CoverageCount::layer},      Column{"label", &CoverageCount::label},
    Column{"covered", &CoverageCount::covered},  Column{"cells", &CoverageCount::cells},
};
constexpr std::tuple kYieldColumns{
    Column{"mutator", &Yield::mutator},
    Column{"episodes", &Yield::episodes},
    Column{"evaluations", &Yield::evaluations},
    Column{"hits", &Yield::hits},
};
constexpr std::tuple kSnapshotColumns{
    Column{"key", &SnapshotRecord::key},
    Column{"attempt", &SnapshotRecord::attempt},
    Column{"stack", &SnapshotRecord::stack},
    Column{"index", &SnapshotRecord::index},
};

void write_manifest(Hdf5File& file, const Manifest& manifest) {
  file.write_attribute("attempt", manifest.attempt);
  file.write_attribute("ranks", manifest.ranks);
  file.write_attribute("options", manifest.options);
  file.write_attribute("seed", manifest.seed);
  file.write_attribute("build", manifest.build);
  write_table(file, "instances", kInstanceColumns, manifest.instances);
}

Manifest read_manifest(const Hdf5File& file) {
  return {file.read_attribute<std::int64_t>("attempt"),
          file.read_attribute<std::int64_t>("ranks"),
          file.read_attribute<std::string>("options"),
          file.read_attribute<std::uint64_t>("seed"),
          file.read_attribute<std::string>("build"),
          read_table<Instance>(file, "instances", kInstanceColumns)};
}

void write_findings(Hdf5File& file, const Contents& contents) {
  Stacks inputs;
  Stacks outputs;
  Stacks details;
  std::vector<FindingRecord> records;
  for (const Finding* f : in_order(contents)) {
    const StackPlace input = inputs.add(f->inputs);
    const StackPlace output = outputs.add(f->outputs);
    const StackPlace own = f->details.empty() ? StackPlace{-1, 0} : details.add(f->details);
    records.push_back({{f->id,
                        f->row,
                        f->kind,
                        {},
                        {},
                        f->margin,
                        f->seconds,
                        f->rank,
                        f->mutator,
                        f->declarations,
                        f->target},
                       input.stack,
                       input.index,
                       output.stack,
                       output.index,
                       own.stack,
                       own.index});
  }
  write_table(file, "findings", kFindingColumns, records);
  inputs.write(file, "inputs");
  outputs.write(file, "outputs");
  details.write(file, "details");
}

void read_findings(const Hdf5File& file, Contents& contents) {
  const Stacks inputs(file, "inputs");
  const Stacks outputs(file, "outputs");
  const Stacks details(file, "details");
  for (FindingRecord& record : read_table<FindingRecord>(file, "findings", kFindingColumns)) {
    record.inputs = inputs.at({record.input_stack, record.input_index});
    record.outputs = outputs.at({record.output_stack, record.output_index});
    if (record.detail_stack >= 0) record.details = details.at({record.detail_stack, record.detail_index});
    contents.add(std::move(static_cast<Finding&>(record)));
  }
}

template <typename Entry, typename Columns>
auto with_reporter(const Columns& columns) {
  return std::tuple_cat(
      std::tuple{Column{"attempt", &Reported<Entry>::attempt}, Column{"rank", &Reported<Entry>::rank}},
      columns);
}

/// Calls `visit` with the name, the columns and the member of each of a report's lists.
template <typename Visit>
void for_each_list(const Visit& visit) {
  visit("tallies", kTallyColumns, &Report::tallies);
  visit("coverage", kCoverageColumns, &Report::coverage);
  visit("mutators", kYieldColumns, &Report::yields);
  visit("counts", std::tuple{Column{"name", &Count::name}, Column{"value", &Count::value}}, &Report::counts);
}

void write_reports(Hdf5File& file, const Contents& contents) {
  std::vector<Report> reports;
  reports.reserve(contents.reports.size());
  for (const auto& [key, report] : contents.reports) reports.push_back(report);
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

void read_reports(const Hdf5File& file, Contents& contents) {
  for (Report& report : read_table<Report>(file, "reports", kReportColumns)) contents.add(std::move(report));
  for_each_list([&]<typename Entry>(const char* name, const auto& columns,
                                    std::vector<Entry> Report::* list) {
    for (const Reported<Entry>& record :
         read_table<Reported<Entry>>(file, name, with_reporter<Entry>(columns)))
      (contents.reports.at({record.attempt, record.rank}).*list).push_back(static_cast<const Entry&>(record));
  });
}

void write_snapshots(Hdf5File& file, const Snapshots& snapshots) {
  Stacks stacks;
  std::vector<SnapshotRecord> records;
  for (const auto& [key, snapshot] : snapshots) {
    const StackPlace place = stacks.add(snapshot.tensors);
    records.push_back({key, snapshot.attempt, place.stack, place.index});
  }
  write_table(file, "snapshots", kSnapshotColumns, records);
  stacks.write(file, "state");
}

Snapshots read_snapshots(const Hdf5File& file) {
  const Stacks stacks(file, "state");
  Snapshots snapshots;
  for (const SnapshotRecord& record : read_table<SnapshotRecord>(file, "snapshots", kSnapshotColumns)) {
    snapshots[record.key] = {record.attempt, stacks.at({record.stack, record.index})};
  }
  return snapshots;
}

Contents decode(const Hdf5File& file, const std::string& name) {
  if (!file.has_attribute("format") || file.read_attribute<std::string>("format") != kFormatName) {
    reject(name, "this HDF5 file is not a Harrow store");
  }
  if (const auto version = file.read_attribute<std::int64_t>("format_version"); version > kFormatVersion) {
    reject(name, "the store has format {}, and this Harrow reads up to {}; use a later release", version,
           kFormatVersion);
  }
  Contents contents;
  if (file.has("instances")) contents.manifest = read_manifest(file);
  for (const HashRecord& record : read_table<HashRecord>(file, "files", kHashColumns))
    contents.hashes[record.path] = record.hash;
  read_findings(file, contents);
  read_reports(file, contents);
  contents.snapshots = read_snapshots(file);
  return contents;
}

}  // namespace

std::string encode_store(const Contents& contents) {
  Hdf5File file;
  file.write_attribute<std::string>("format", kFormatName);
  file.write_attribute("format_version", kFormatVersion);
  // A file with a manifest has every table of a run, even an empty one, so that readers need not check.
  const bool whole = contents.manifest.has_value();
  if (whole) write_manifest(file, *contents.manifest);
  if (whole || !contents.hashes.empty()) {
    std::vector<HashRecord> records;
    records.reserve(contents.hashes.size());
    for (const auto& [path, hash] : contents.hashes) records.push_back({path, hash});
    write_table(file, "files", kHashColumns, records);
  }
  if (whole || !contents.findings.empty()) write_findings(file, contents);
  if (whole || !contents.reports.empty()) write_reports(file, contents);
  if (!contents.snapshots.empty()) write_snapshots(file, contents.snapshots);
  return file.image();
}

Contents read_store_file(const std::filesystem::path& path) {
  try {
    return decode(Hdf5File(path), path.string());
  } catch (const InputError&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& fault) {
    reject(path.string(), "this is not a store, or it is damaged ({})", fault.what());
  }
}

}  // namespace harrow
