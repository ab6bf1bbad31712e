#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <tuple>

#include "records/catalog.h"
#include "store/stacks.h"
#include "store/table.h"

// The layout of a store file, which docs/store.md describes. Segments, checkpoints and store.h5 all have it.
namespace harrow::format {

constexpr const char* kName = "harrow-store";
/// Raise this with any change of layout, keep reading the earlier ones, and add a fixture to the tests.
constexpr std::int64_t kVersion = 5;

/// The first of a finding's details is stored apart, and once, if it has this name.
constexpr const char* kOriginal = "original";

/// The groups of stacks: four for a finding's tensors, and one for snapshots.
enum Group : std::uint8_t { kInputs, kOutputs, kOriginals, kDetails, kState };
constexpr std::array kGroups = {"inputs", "outputs", "originals", "details", "state"};

struct FindingRecord {
  std::uint64_t id = 0;
  std::int64_t row = 0;
  std::string kind;
  double margin = 0, seconds = 0;
  std::int64_t rank = 0;
  std::string mutator, declarations;
  std::int64_t target = kNoTarget, evaluations = 0, predicted = kNoLabel;
  double epsilon = 0;
  std::string answer;
  std::int64_t work = -1;
  std::int64_t input_stack = 0, input_index = 0, output_stack = 0, output_index = 0;
  std::int64_t detail_stack = StackPlace::kNone, detail_index = 0;
  std::int64_t original_stack = StackPlace::kNone, original_index = 0;

  /// Without places.
  static FindingRecord of(const Finding& f) {
    return {f.id,           f.row,    f.kind,        f.margin,    f.seconds, f.rank,   f.mutator,
            f.declarations, f.target, f.evaluations, f.predicted, f.epsilon, f.answer, f.work};
  }

  /// The stack and the index of its list in a Group.
  auto place(size_t group) {
    if (group == kInputs) return std::tie(input_stack, input_index);
    if (group == kOutputs) return std::tie(output_stack, output_index);
    return group == kOriginals ? std::tie(original_stack, original_index)
                               : std::tie(detail_stack, detail_index);
  }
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

  auto place() { return std::tie(stack, index); }
};

constexpr std::tuple kInstanceColumns{
    Column{"onnx", &Instance::onnx},
    Column{"vnnlib", &Instance::vnnlib},
    Column{"onnx_path", &Instance::onnx_path},
    Column{"vnnlib_path", &Instance::vnnlib_path},
    Column{"error", &Instance::error},
    Column{"recipe", &Instance::recipe},
    later(Column{"list", &Instance::list}),
    later(Column{"timeout", &Instance::timeout}),
    later(Column{"expected", &Instance::expected}),
};
constexpr std::tuple kHashColumns{Column{"path", &HashRecord::path}, Column{"xxh128", &HashRecord::hash}};
constexpr std::tuple kFindingColumns{
    Column{"id", &FindingRecord::id},
    Column{"row", &FindingRecord::row},
    Column{"kind", &FindingRecord::kind},
    Column{"margin", &FindingRecord::margin},
    Column{"seconds", &FindingRecord::seconds},
    Column{"rank", &FindingRecord::rank},
    Column{"mutator", &FindingRecord::mutator},
    Column{"declarations", &FindingRecord::declarations},
    Column{"input_stack", &FindingRecord::input_stack},
    Column{"input_index", &FindingRecord::input_index},
    Column{"output_stack", &FindingRecord::output_stack},
    Column{"output_index", &FindingRecord::output_index},
    later(Column{"target", &FindingRecord::target}),
    later(Column{"detail_stack", &FindingRecord::detail_stack}),
    later(Column{"detail_index", &FindingRecord::detail_index}),
    later(Column{"original_stack", &FindingRecord::original_stack}),
    later(Column{"original_index", &FindingRecord::original_index}),
    later(Column{"evaluations", &FindingRecord::evaluations}),
    later(Column{"predicted", &FindingRecord::predicted}),
    later(Column{"epsilon", &FindingRecord::epsilon}),
    later(Column{"answer", &FindingRecord::answer}),
    later(Column{"work", &FindingRecord::work}),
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
    later(Column{"search_seconds", &Report::search_seconds}),
    later(Column{"attempt_seconds", &Report::attempt_seconds}),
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
    later(Column{"empty", &Tally::empty}),
    later(Column{"predicted", &Tally::predicted}),
    later(Column{"epsilon", &Tally::epsilon}),
    later(Column{"seconds", &Tally::seconds}),
    later(Column{"first_pass", &Tally::first_pass}),
    later(Column{"exhausted", &Tally::exhausted}),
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

/// The part of kFindingColumns that a Catalog holds.
constexpr std::tuple kEntryColumns{
    Column{"id", &FindingEntry::id},
    Column{"row", &FindingEntry::row},
    Column{"kind", &FindingEntry::kind},
    Column{"margin", &FindingEntry::margin},
    Column{"seconds", &FindingEntry::seconds},
    later(Column{"target", &FindingEntry::target}),
    later(Column{"evaluations", &FindingEntry::evaluations}),
    later(Column{"predicted", &FindingEntry::predicted}),
    later(Column{"epsilon", &FindingEntry::epsilon}),
    later(Column{"work", &FindingEntry::work}),
};

/// Those that each of a report's lists has beside its own.
template <typename Record>
auto reporter_columns() {
  return std::tuple{Column{"attempt", &Record::attempt}, Column{"rank", &Record::rank}};
}

/// Calls `visit` with the name, the columns and the member of each of a report's lists.
template <typename Visit>
void for_each_list(const Visit& visit) {
  visit("tallies", kTallyColumns, &Report::tallies);
  visit("coverage", kCoverageColumns, &Report::coverage);
  visit("mutators", kYieldColumns, &Report::yields);
  visit("counts", std::tuple{Column{"name", &Count::name}, Column{"value", &Count::value}}, &Report::counts);
}

}  // namespace harrow::format
