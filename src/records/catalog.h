#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "records/contents.h"

namespace harrow {

/// A stored finding without its tensors.
struct FindingEntry {
  std::uint64_t id = 0;
  std::int64_t row = 0;
  std::string kind;
  double margin = 0;
  double seconds = 0;
  std::int64_t target = kNoTarget;
  std::int64_t evaluations = 0;
  std::int64_t predicted = kNoLabel;
  double epsilon = 0;
  std::int64_t work = -1;
  /// Which of the run's files holds it, and where in that file's table.
  std::int32_t file = 0;
  std::int32_t place = 0;
};
using FindingEntries = std::vector<const FindingEntry*>;

/// A stored run, whose tensors stay on disk until they are asked for.
struct Catalog : RunTables {
  /// One for each id; by row, and then by time.
  std::vector<FindingEntry> findings;
  /// Reads one of them whole. If its tensors do not match their checksums, its kind is kDamaged. Throws
  /// InputError.
  std::function<Finding(const FindingEntry&)> load;

  /// The same, but it throws for a damaged one too.
  [[nodiscard]] Finding load_intact(const FindingEntry& entry) const;

  /// Its `epsilon`. One from before format 4 has none, and lies within the run's largest.
  [[nodiscard]] double radius_of(const FindingEntry& entry) const;

  [[nodiscard]] FindingEntries of_kind(std::string_view kind) const;
  /// Those that count for their rows.
  [[nodiscard]] FindingEntries failures() const;
  /// The damaged findings of rows that have no other failure.
  [[nodiscard]] FindingEntries lost() const;
  /// For each row and target, the finding of `kind` at the smallest radius, and then with the largest margin;
  /// by row and target. Those of kind kWorst count as violations.
  [[nodiscard]] FindingEntries deepest(std::string_view kind) const;
  /// The same for violations, whatever their target.
  [[nodiscard]] FindingEntries deepest_of_each_row() const;
  /// The smallest in `norm` that `harrow minimize` has made of each violation, by that one's id. Without a
  /// norm, the latest.
  [[nodiscard]] std::map<std::uint64_t, const FindingEntry*> minimized_by_parent(
      std::string_view norm = "") const;

  /// Forgets the findings of kind kWorst that a deeper one has outdone.
  void drop_outdone();
};

/// Nothing if the finding's format version has not recorded it.
std::optional<double> perturbation_size(const Finding& finding, std::string_view norm);

/// For the user.
std::string describe_damage(std::int64_t row, std::uint64_t id);

/// The id of the violation that a minimized finding started from.
std::optional<std::uint64_t> parent_of(const Finding& finding);

}  // namespace harrow
