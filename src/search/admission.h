#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "problem/oracle.h"

namespace harrow {

/// What must be known of a row on its model before its search.
struct Admission {
  std::shared_ptr<const Domain> domain;
  /// The wrong class that the model gives the row's sample as it is.
  std::optional<std::int64_t> mistake;
};

/// It replays the sample, if the spec has one with a label and that `is_new`. Any thread may call it. Throws
/// InputError if the options do not suit the spec or the model.
Admission admit(const std::shared_ptr<const SpecPlan>& plan, const Oracle& oracle, const Options& options,
                bool is_new);

}  // namespace harrow
