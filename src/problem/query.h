#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "coverage/profile.h"
#include "model/graph.h"
#include "region/box.h"
#include "region/origin.h"
#include "spec/disjuncts.h"
#include "spec/margin_function.h"
#include "spec/spec.h"
#include "spec/targets.h"

namespace harrow {

/// What a run asks of every spec, beyond the spec itself.
struct Targeting {
  Selection classes;
  Selection disjuncts;
  /// The models that must all be broken. In the search their outputs lie one after the other.
  int members = 1;

  [[nodiscard]] bool has_targets() const { return !classes.empty() || !disjuncts.empty(); }
};

/// What is asked of one row's model, prepared for searching: a spec, or a sample with its region and the
/// formula of its property. Rows that name the same spec file share one.
class Query {
 public:
  /// A spec with an `origin` may have no bounds, and then takes its box from that. Throws InputError if it
  /// does not allow those targets.
  Query(Spec spec, std::filesystem::path path, const Targeting& targeting = {},
        std::optional<Origin> origin = {});
  Query(const Query&) = delete;
  Query& operator=(const Query&) = delete;
  ~Query() = default;

  /// What a finding must meet: the spec, narrowed to its targets if it has any.
  [[nodiscard]] const Spec& spec() const { return targeted_ ? targeted_->spec : written_; }
  [[nodiscard]] const Spec& written() const { return written_; }
  /// Whether those two leave their bounds to hull().
  [[nodiscard]] bool is_unbounded() const { return origin_ && written_.formula.bounds.empty(); }
  [[nodiscard]] bool has_targets() const { return targeted_.has_value(); }
  /// By disjunct.
  [[nodiscard]] std::span<const std::int64_t> targets() const {
    return targeted_ ? targeted_->targets : std::span<const std::int64_t>();
  }
  /// See label_of().
  [[nodiscard]] std::int64_t label() const { return label_; }
  /// The same; but a sample has a class also where one score decides it, and none under another property.
  [[nodiscard]] std::int64_t kept_class() const { return origin_ ? origin_->label : label_; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const Disjuncts& disjuncts() const { return disjuncts_; }
  /// The box around all disjuncts.
  [[nodiscard]] const std::shared_ptr<const Box>& hull() const { return hull_; }
  [[nodiscard]] std::shared_ptr<const Box> box(const Disjunct& disjunct) const;
  /// The position in the middle of any of its boxes.
  [[nodiscard]] Floats centre() const { return share(std::vector<float>(written_.inputs, 0.5F)); }

  /// Whether one point gives each of its disjuncts a margin.
  [[nodiscard]] bool ranks_at_one_point() const {
    return disjuncts_.share_one_box() && disjuncts_.listable();
  }
  /// Whether the bounds alone show that no input meets the spec.
  [[nodiscard]] bool is_vacuous() const { return hull_->empty || disjuncts_.count() == 0; }
  /// See only_orders_outputs().
  [[nodiscard]] bool only_orders() const { return only_orders_; }

  /// Adds `disjunct`'s comparisons to `margin_function` as one more alternative. If its box is empty, that is
  /// unreachable.
  void add_alternative(MarginFunction& margin_function, const Disjunct& disjunct, const Box& box) const;

  [[nodiscard]] const std::optional<Origin>& origin() const { return origin_; }
  /// An estimate, in bytes.
  [[nodiscard]] size_t memory() const { return memory_; }

 private:
  [[nodiscard]] Box make_hull() const;

  Spec written_;
  std::filesystem::path path_;
  std::optional<Origin> origin_;
  std::optional<TargetedSpec> targeted_;
  int members_;
  std::int64_t label_;
  Disjuncts disjuncts_;
  std::shared_ptr<const Box> hull_;
  bool only_orders_;

  size_t memory_;
};

}  // namespace harrow
