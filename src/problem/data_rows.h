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
  /// For the user: what Harrow has made of the data, where that was not said.
  std::vector<Notice> notes;
};

/// The rows of the inputs; or one with its recipe for each sample of the data, or for a box. Throws
/// InputError.
Rows rows_of(const Plan& plan);
/// The same, leaving in `files` what a search of them will need again.
Rows rows_of(const Plan& plan, InputCache& files);

}  // namespace harrow
