#pragma once

#include <string>

#include "fuzz/resident_model.h"
#include "records/contents.h"

namespace harrow {

/// Coverage in a checkpoint. It is taken up only under the same criterion and profile.
class SavedCoverage {
 public:
  SavedCoverage(const CriterionChoice& choice, const Profiles& profiles, int rank);

  void save(const RowGroup& group, Snapshots& snapshots) const;
  void restore(RowGroup& group, const SavedSnapshots& snapshots) const;

 private:
  std::string prefix_;
};

}  // namespace harrow
