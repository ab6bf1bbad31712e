#pragma once

#include <memory>
#include <span>
#include <vector>

#include "data/columns.h"
#include "engine/ort/ort_samples.h"
#include "spec/declarations.h"

namespace harrow {

/// A model as far as making specs for it needs to know it. Its methods throw InputError.
class ReferenceModel {
 public:
  explicit ReferenceModel(Network network);

  [[nodiscard]] const Network& network() const { return model_.networks[0]; }
  [[nodiscard]] const std::vector<std::string>& strings() const { return model_.strings; }
  /// An example of those that are read.
  [[nodiscard]] const std::vector<Tensor>& outputs() const { return samples_.outputs(); }

  /// What the model itself says of each input: its name if it is a tensor of its own, its type, and its
  /// categories.
  [[nodiscard]] Columns columns() const;
  [[nodiscard]] NetworkDeclaration declaration() const;

  /// Thread-safe.
  [[nodiscard]] std::vector<double> outputs_at(std::span<const double> point) const;

 private:
  Model model_;
  OrtSamples samples_;
};

}  // namespace harrow
