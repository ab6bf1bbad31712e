#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "records/catalog.h"

namespace harrow {

/// What has become of a row from one run to another. A row *fails* if it is broken, misclassified or
/// nonfinite.
namespace change {
/// It fails, and did not before; or it was broken, and now is at a smaller radius of one curve, or is
/// misclassified; or it has no label, and the model's answer has changed.
constexpr std::string_view kNewlyBroken = "newly_broken";
/// The later run has not searched it, or not at each radius.
constexpr std::string_view kUnknown = "unknown";
constexpr std::string_view kRemoved = "removed";
/// It is new, and does not fail.
constexpr std::string_view kAdded = "added";
constexpr std::string_view kMended = "mended";
constexpr std::string_view kStillBroken = "still_broken";
constexpr std::string_view kStillUnbroken = "still_unbroken";
constexpr std::array kAll = {kNewlyBroken, kUnknown, kRemoved, kAdded, kMended, kStillBroken, kStillUnbroken};
}  // namespace change

struct RowChange {
  std::string_view change;
  /// One may be missing.
  std::optional<Result> before, after;
};

/// In the order of the later run, and then the rows that it lacks. See match_rows().
std::vector<RowChange> compare_runs(const Catalog& earlier, const Catalog& later);

}  // namespace harrow
