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
  /// The sample's position, if that is not known yet, and left to the row's first step.
  Floats unchecked_sample;
};

/// How to learn whether the model gets a labelled sample right.
enum class SampleCheck : std::uint8_t { kNone, kReplay, kFirstStep };

/// Any thread may call it. Throws InputError if the options do not suit the spec or the model.
Admission admit(const std::shared_ptr<const SpecPlan>& plan, const Oracle& oracle, const Options& options,
                SampleCheck check);

/// The wrong class that these `outputs` give the sample of `plan`, if they do.
std::optional<std::int64_t> mistake_in(std::span<const double> outputs, const SpecPlan& plan);
/// The same by the oracle.
std::optional<std::int64_t> replayed_mistake(const SpecPlan& plan, const Oracle& oracle);

}  // namespace harrow
