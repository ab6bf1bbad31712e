#pragma once

#include <filesystem>
#include <memory>

#include "fuzz/steppers/goal.h"
#include "model/graph.h"
#include "spec/box.h"
#include "spec/spec.h"
#include "spec/targets.h"

namespace harrow {

/// A spec, prepared for searching. Rows that name the same file share one.
class SpecPlan {
 public:
  /// `sample` is the input that a spec made from data lies around.
  SpecPlan(Spec spec, std::filesystem::path path, std::vector<double> sample = {});
  SpecPlan(const SpecPlan&) = delete;
  SpecPlan& operator=(const SpecPlan&) = delete;
  ~SpecPlan() = default;

  [[nodiscard]] const Spec& spec() const { return spec_; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const Targets& targets() const { return targets_; }
  /// The box around all targets.
  [[nodiscard]] const std::shared_ptr<const Box>& hull() const { return hull_; }
  [[nodiscard]] std::shared_ptr<const Box> box(const Target& target) const;
  /// The position in the middle of any of its boxes.
  [[nodiscard]] Floats centre() const { return share(std::vector<float>(spec_.inputs, 0.5F)); }

  /// Whether the bounds alone show that no input meets the spec.
  [[nodiscard]] bool is_vacuous() const { return hull_->empty || targets_.count() == 0; }
  /// See only_orders_outputs().
  [[nodiscard]] bool only_orders() const { return only_orders_; }

  [[nodiscard]] const std::vector<double>& sample() const { return sample_; }
  /// An estimate, in bytes.
  [[nodiscard]] size_t memory() const { return memory_; }

 private:
  Spec spec_;
  std::filesystem::path path_;
  Targets targets_;
  std::shared_ptr<const Box> hull_;
  bool only_orders_;
  std::vector<double> sample_;
  size_t memory_;
};

/// Adds `target`'s comparisons to `goal` as one more alternative. If its box is empty, that is unreachable.
void add_alternative(Goal& goal, const Target& target, const Box& box);

}  // namespace harrow
