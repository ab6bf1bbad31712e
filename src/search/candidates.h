#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "search/row.h"

// A candidate's way to a finding. Only examine() takes long, and it needs no row, so any thread may do it.
namespace harrow {

/// A point that the search takes for a violation, or for nearly one; or at which it met NaN or infinity.
struct Candidate {
  Row* row;
  std::shared_ptr<const Box> box;
  Floats position;
  float margin;
  const char* mutator;
  Transform transform;
  bool nonfinite = false;
  /// Unless empty, the very point of an earlier finding, in place of `position`.
  std::vector<double> point;

  [[nodiscard]] bool should_hold() const { return !nonfinite && (margin >= 0 || !point.empty()); }
};

/// What the oracle makes of a candidate.
struct Examination {
  /// That of the finding, if it is one.
  std::uint64_t id = 0;
  /// Of kind kViolation or kNonfinite.
  std::optional<Finding> finding;
  /// See Oracle::Verdict.
  std::vector<std::int64_t> targets;
};

/// Whether its row, which is open, has a use for it.
bool is_wanted(const Candidate& candidate);

/// `row` is the number of the candidate's. A point whose id `is_known` is not replayed.
Examination examine(const Candidate& candidate, std::int64_t row, const Domain& domain, const Oracle& oracle,
                    const Options& options, const std::function<bool(std::uint64_t id)>& is_known);

/// Notes the outcome in the row of a candidate that is wanted. Returns the finding, if it is to be stored.
std::optional<Finding> note_examination(const Candidate& candidate, Examination examination,
                                        const Options& options);

/// For a row that has just been bound: returns the counterexamples of `--start-from`. Those and its own from
/// a larger radius become its first starts.
std::vector<Candidate> take_precedents(Row& row, const Model& model, const SearchContext& context);

}  // namespace harrow
