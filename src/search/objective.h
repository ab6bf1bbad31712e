#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <unordered_set>

#include "plan/plan.h"

namespace harrow {

/// What one row has yet to find under a StopRule: its quota, for each target if it has any; on a curve, a
/// finding at the next radius; and beyond those, ever deeper ones. It lasts as long as the run.
class Objective {
 public:
  /// `plan` must outlive it.
  explicit Objective(const Plan& plan) : plan_(plan), epsilon_(plan.region.radius()) {}

  /// For a row from data, the largest radius at which it is not broken; 0 for others.
  [[nodiscard]] double epsilon() const { return epsilon_; }
  void begin_at(double epsilon) { epsilon_ = epsilon; }
  [[nodiscard]] bool is_narrowed() const { return epsilon_ < plan_.region.radius(); }

  enum class News : std::uint8_t {
    kNone,
    /// One target has another finding.
    kTarget,
    /// The radius has fallen.
    kNarrowed,
    /// It has its quota, which every rank can count for itself.
    kQuota,
    /// It is broken at the least radius.
    kLeastRadius,
  };
  /// A finding of any rank or attempt.
  News note(std::uint64_t id, std::int64_t target, double epsilon);
  [[nodiscard]] bool has(std::uint64_t id) const { return findings_.contains(id); }
  [[nodiscard]] bool has_findings() const { return !findings_.empty(); }
  [[nodiscard]] std::int64_t findings_for(std::int64_t target) const;
  [[nodiscard]] bool has_reached(std::int64_t target) const {
    return findings_for(target) >= plan_.stop.quota;
  }
  /// How many more it wants, for all the `targets` of its query together.
  [[nodiscard]] std::int64_t missing(std::span<const std::int64_t> targets) const;

  /// Whether it goes on beyond those, and wants a hit with this margin in the search.
  [[nodiscard]] bool is_deeper(float margin) const;
  void note_depth(float margin) { depth_ = std::max(depth_, margin); }

  /// One finding of kind kNonfinite is enough.
  [[nodiscard]] bool has_nonfinite() const { return has_nonfinite_; }
  void note_nonfinite() { has_nonfinite_ = true; }

 private:
  [[nodiscard]] bool is_curve() const { return plan_.region.radii.size() > 1; }

  const Plan& plan_;
  double epsilon_;
  float depth_ = 0;
  bool has_nonfinite_ = false;
  std::unordered_set<std::uint64_t> findings_;
  std::map<std::int64_t, std::int64_t> findings_by_target_;
};

}  // namespace harrow
