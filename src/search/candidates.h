#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "search/examination.h"
#include "search/row.h"

// A candidate's way to a finding.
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

/// Whether a point of an open row with this margin in the search is worth a replay. A hit is, unless the
/// row's hits keep failing. So is a new best that misses by a rounding error, which ONNX Runtime may not
/// make; or by any margin, where the model's label decides.
bool is_worth_replay(const Row& row, float margin, Random& random);
/// The same for a point that may give NaN or infinity. That is ever more seldom so.
bool wants_nonfinite(Row& row);
/// Whether its row, which is open, still has a use for it.
bool is_wanted(const Candidate& candidate);

/// `domain` is its row's. Any thread may call it.
Claim claim_of(const Candidate& candidate, const Domain& domain, const Model& model);

/// Notes the outcome in the row of a candidate that is wanted. Returns the finding, if it is to be stored.
std::optional<Finding> note_examination(const Candidate& candidate, Examination examination);

/// For a row that has just been bound: returns the counterexamples of `--start-from`. Those and its own from
/// a larger radius become its first starts.
std::vector<Candidate> take_precedents(Row& row, const Model& model, const SearchContext& context);

}  // namespace harrow
