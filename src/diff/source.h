#pragma once

#include <memory>

#include "diff/diff_plan.h"
#include "diff/triage/triage.h"
#include "problem/input_cache.h"

namespace harrow::diff {

/// Where one row's cases come from.
class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  /// Tries one case. Throws InputError if the row cannot go on.
  virtual void advance(Triage& triage, Tally& tally) = 0;

  /// Before the run ends.
  virtual void settle(Triage& /*triage*/, const Tally& /*tally*/) {}

  /// What a later attempt should take up, and back.
  [[nodiscard]] virtual std::vector<Tensor> save() const { return {}; }
  virtual void restore(const std::vector<Tensor>& /*saved*/) {}
  [[nodiscard]] virtual std::int64_t seeds() const { return 0; }
};

/// DifFuzz, on one operator.
std::unique_ptr<Source> make_operator_source(const std::string& op, const DiffPlan& plan);

/// Generated nets, for their outputs or their gradients.
std::unique_ptr<Source> make_generated_source(const DiffPlan& plan, bool gradients);

/// Mutants of a user's model, for their outputs or their gradients. These two throw InputError.
std::unique_ptr<Source> make_mutant_source(const Instance& instance, InputCache& cache, const DiffPlan& plan,
                                           bool gradients);

/// The points of a spec's box at which two back ends differ most.
std::unique_ptr<Source> make_box_source(const Instance& instance, InputCache& cache);

/// Those of `--operators` and `--types`.
std::vector<std::string> chosen_operators(const DiffPlan& plan);
std::vector<ElementType> chosen_types(const DiffPlan& plan);

}  // namespace harrow::diff
