#pragma once

#include <string>
#include <vector>

#include "plan/plan.h"
#include "spec/instances.h"
#include "support/notice.h"

namespace harrow {

class InputCache;

struct Rows {
  std::vector<Instance> instances;
  /// The names of the classes, by label; none if they have only numbers.
  std::vector<std::string> classes;
  /// For the user: how the data is taken, and what Harrow has made of the model's outputs.
  std::vector<std::string> reading;
  std::vector<Notice> notes;
  /// Those of the plan, in the data's own units.
  std::vector<double> radii;
};

/// The rows of the inputs; or one with its recipe for each sample of the data, or for a box. Throws
/// InputError.
Rows rows_of(const Plan& plan);
/// The same, leaving in `files` what a search of them will need again.
Rows rows_of(const Plan& plan, InputCache& files);

/// The plan for a command that only looks at the samples.
Plan for_survey(Plan plan);

/// Prints the reading and the notes on stderr.
void announce(const Rows& rows);

}  // namespace harrow
