#pragma once

#include <memory>
#include <vector>

#include "search/row.h"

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
  /// Unless empty, the very point, in place of `position`.
  std::vector<double> point;
};

/// Puts `candidates` to the oracle, as far as their rows still want findings. Those that pass are noted in
/// their rows, and go to the context's output.
void confirm_candidates(std::vector<Candidate> candidates, const Oracle& oracle, SearchContext& context);

/// For a row that has just been bound: puts the counterexamples of `--start-from` to the oracle. If the row
/// stays open, those and its own from a larger radius become its first starts.
void try_precedents(Row& row, const Oracle& oracle, SearchContext& context);

}  // namespace harrow
