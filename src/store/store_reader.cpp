#include "store/store_reader.h"

#include <algorithm>
#include <numeric>

#include "store/format.h"
#include "support/error.h"

namespace harrow {
namespace {

using namespace format;  // NOLINT(google-build-using-namespace): this file reads that layout

constexpr std::int64_t kFirstWithChecksums = 3;

template <typename Read>
auto naming_damage(const std::filesystem::path& path, const Read& read) {
  try {
    return read();
  } catch (const InputError&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& fault) {
    reject(path.string(), "this is not a store, or it is damaged ({})", fault.what());
  }
}

template <typename Read>
std::invoke_result_t<Read> nothing_if_damaged(const Read& read) {
  try {
    return read();
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception&) {
    return {};
  }
}

Manifest read_manifest(const Hdf5File& file) {
  Manifest manifest{file.read_attribute<std::int64_t>("attempt"),
                    file.read_attribute<std::int64_t>("ranks"),
                    file.read_attribute<std::string>("options"),
                    file.read_attribute<std::uint64_t>("seed"),
                    file.read_attribute<std::string>("build"),
                    read_table<Instance>(file, "instances", kInstanceColumns)};
  if (!file.has_attribute("norm")) return manifest;  // before format 4
  manifest.norm = file.read_attribute<std::string>("norm");
  manifest.epsilons = file.read_column<double>("epsilons/epsilon");
  manifest.classes = file.read_column<std::string>("classes/name");
  return manifest;
}

void read_reports(const Hdf5File& file, RunTables& tables) {
  for (Report& report : read_table<Report>(file, "reports", kReportColumns)) tables.add(std::move(report));
  for_each_list(
      [&]<typename Entry>(const char* name, const auto& columns, std::vector<Entry> Report::* list) {
        const auto all = std::tuple_cat(reporter_columns<Reported<Entry>>(), columns);
        for (Reported<Entry>& record : read_table<Reported<Entry>>(file, name, all))
          (tables.reports.at({record.attempt, record.rank}).*list)
              .push_back(std::move(static_cast<Entry&>(record)));
      });
}

/// Before it had a column, only the message told of an empty row.
void mark_empty_rows(RunTables& tables) {
  for (auto& [key, report] : tables.reports) {
    for (Tally& tally : report.tallies)
      tally.empty = !tally.error && tally.message.find(": not searched: ") != std::string::npos;
  }
}

}  // namespace

struct StoreReader::State {
  explicit State(const std::filesystem::path& path) : file(path) {
    for (const char* group : kGroups) stacks.emplace_back(file, group);
  }

  std::vector<FindingRecord>& finding_records() {
    if (findings.empty()) findings = read_table<FindingRecord>(file, "findings", kFindingColumns);
    return findings;
  }

  const std::map<std::string, SnapshotRecord>& snapshot_records() {
    if (!snapshots.empty()) return snapshots;
    for (const SnapshotRecord& one : read_table<SnapshotRecord>(file, "snapshots", kSnapshotColumns))
      snapshots[one.key] = one;
    return snapshots;
  }

  Hdf5File file;
  std::int64_t version = 0;
  std::vector<StackReader> stacks;  // by Group
  ListMaker make;
  std::vector<FindingRecord> findings;
  std::map<std::string, SnapshotRecord> snapshots;
};

StoreReader::StoreReader(const std::filesystem::path& path) : path_(path) {
  naming_damage(path, [&] {
    state_ = std::make_unique<State>(path);
    const Hdf5File& file = state_->file;
    if (!file.has_attribute("format") || file.read_attribute<std::string>("format") != kName)
      reject(path.string(), "this HDF5 file is not a Harrow store");
    state_->version = file.read_attribute<std::int64_t>("format_version");
    if (state_->version > kVersion) {
      reject(path.string(), "the store has format {}, and this Harrow reads up to {}; use a later release",
             state_->version, kVersion);
    }
  });
}

StoreReader::~StoreReader() = default;

bool StoreReader::has_current_format() const {
  return state_->version == kVersion;
}

RunTables StoreReader::tables() const {
  return naming_damage(path_, [&] {
    const Hdf5File& file = state_->file;
    RunTables tables;
    if (file.has("instances")) tables.manifest = read_manifest(file);
    for (const HashRecord& record : read_table<HashRecord>(file, "files", kHashColumns))
      tables.hashes[record.path] = record.hash;
    read_reports(file, tables);
    if (!file.has("tallies/empty")) mark_empty_rows(tables);
    return tables;
  });
}

std::vector<FindingEntry> StoreReader::entries() const {
  std::vector<FindingEntry> entries =
      naming_damage(path_, [&] { return read_table<FindingEntry>(state_->file, "findings", kEntryColumns); });
  for (size_t i = 0; i < entries.size(); ++i) entries[i].place = static_cast<std::int32_t>(i);
  return entries;
}

Finding StoreReader::finding(std::int32_t place) {
  return naming_damage(path_, [&] {
    const FindingRecord& r = record(place);
    Finding f{r.id, r.row, r.kind, {}, {}, r.margin, r.seconds, r.rank, r.mutator, r.declarations, r.target};
    std::tie(f.evaluations, f.predicted, f.epsilon, f.answer, f.work) =
        std::tie(r.evaluations, r.predicted, r.epsilon, r.answer, r.work);
    bool intact = state_->stacks[kInputs].read({r.input_stack, r.input_index}, f.inputs);
    intact &= state_->stacks[kOutputs].read({r.output_stack, r.output_index}, f.outputs);
    intact &= state_->stacks[kOriginals].read({r.original_stack, r.original_index}, f.details);
    intact &= state_->stacks[kDetails].read({r.detail_stack, r.detail_index}, f.details);
    if (state_->version < kFirstWithChecksums && (f.kind == kViolation || f.kind == kMinimized))
      intact = finding_id(f.row, f.inputs) == f.id;
    if (!intact) f.kind = kDamaged;
    return f;
  });
}

const FindingRecord& StoreReader::record(std::int32_t place) {
  return *naming_damage(path_, [&] { return &state_->finding_records().at(place); });
}

StoredLists StoreReader::stored_finding(std::int32_t place, bool& intact) {
  if (state_->version < kFirstWithChecksums) {  // whose original lies among the details
    const Finding whole = finding(place);
    intact &= whole.kind != kDamaged;
    return lists_of(whole, state_->make);
  }
  return naming_damage(path_, [&] {
    StoredLists lists;
    for (size_t group = 0; group < kState; ++group) {
      const auto [stack, index] = state_->finding_records().at(place).place(group);
      lists[group] = state_->stacks[group].read_stored({stack, index}, intact);
    }
    return lists;
  });
}

std::vector<std::int32_t> StoreReader::places_in_order() {
  return naming_damage(path_, [&] {
    std::vector<FindingRecord>& records = state_->finding_records();
    std::vector<std::int32_t> places(records.size());
    std::iota(places.begin(), places.end(), 0);
    std::ranges::sort(places, {}, [&](std::int32_t place) { return records[place].place(kInputs); });
    return places;
  });
}

std::map<std::string, std::int64_t> StoreReader::snapshot_attempts() {
  return naming_damage(path_, [&] {
    std::map<std::string, std::int64_t> attempts;
    for (const auto& [key, record] : state_->snapshot_records()) attempts[key] = record.attempt;
    return attempts;
  });
}

std::optional<Snapshot> StoreReader::snapshot(const std::string& key) {
  return nothing_if_damaged([&] {
    const SnapshotRecord& record = state_->snapshot_records().at(key);
    Snapshot snapshot{record.attempt};
    const bool intact = state_->stacks[kState].read({record.stack, record.index}, snapshot.tensors);
    return intact ? std::optional(std::move(snapshot)) : std::nullopt;
  });
}

StoredLists StoreReader::stored_snapshot(const std::string& key) {
  return nothing_if_damaged([&] {
    const SnapshotRecord& record = state_->snapshot_records().at(key);
    StoredLists lists;
    bool intact = true;
    lists[kState] = state_->stacks[kState].read_stored({record.stack, record.index}, intact);
    if (!intact) lists = {};
    return lists;
  });
}

}  // namespace harrow
