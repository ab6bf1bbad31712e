#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "harrow/store.h"
#include "problem/oracle.h"
#include "search/first_pass.h"

namespace harrow {

class Descent;
class Engine;

/// What must be known of a row on its model before its search.
struct Admission {
  std::shared_ptr<const Domain> domain;
  FirstPass first_pass;
  /// The wrong class that the model gives the row's sample as it is.
  std::optional<std::int64_t> mistake;
  /// The sample's position, if that is not known yet, and left to the row's first step.
  Floats unchecked_sample;
  /// Under StopRule::shrinking.
  std::shared_ptr<Descent> descent;
};

/// How to learn whether the model gets a labelled sample right.
enum class SampleCheck : std::uint8_t { kNone, kReplay, kFirstStep };

/// Any thread may call it. Throws InputError if the rule does not suit the spec or the model.
Admission admit(const std::shared_ptr<const Query>& query, const Oracle& oracle, const RegionRule& rule,
                SampleCheck check);
/// The same for a row that shrinks the first of `findings`. A second is how far that has come before.
Admission admit_descent(const std::shared_ptr<const Query>& query, const Oracle& oracle, const Plan& plan,
                        std::span<const Finding> findings, const Engine& engine);

/// The wrong class that these `outputs` give the sample of `query`, if they do.
std::optional<std::int64_t> mistake_in(std::span<const double> outputs, const Query& query);
/// The same by the oracle.
std::optional<std::int64_t> replayed_mistake(const Query& query, const Oracle& oracle);

}  // namespace harrow
