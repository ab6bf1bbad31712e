#pragma once

#include <memory>
#include <span>
#include <vector>

#include "data/columns.h"
#include "engine/ort/replayer.h"
#include "spec/declarations.h"

namespace harrow {

/// A model as far as making specs for it needs to know it. Its methods are thread-safe, and throw InputError.
class ReferenceModel {
 public:
  /// For `run_seconds`, see Model.
  ReferenceModel(Network network, double run_seconds);

  /// A search can go on with these two.
  [[nodiscard]] const std::shared_ptr<const Model>& model() const { return model_; }
  [[nodiscard]] const std::shared_ptr<const Replayer>& replayer() const { return replayer_; }

  [[nodiscard]] const Network& network() const { return model_->networks[0]; }
  [[nodiscard]] const std::vector<std::string>& strings() const { return model_->strings; }

  /// What the model itself says of each input: its name if it is a tensor of its own, its type, and its
  /// categories.
  [[nodiscard]] Columns columns() const;

  /// The answer at `sample`, unless that is empty or the model fails there.
  [[nodiscard]] Answer example(std::span<const double> sample) const;
  [[nodiscard]] NetworkDeclaration declaration(std::span<const double> sample) const;
  [[nodiscard]] Answer answer_at(std::span<const double> point) const;

 private:
  std::shared_ptr<const Model> model_;
  std::shared_ptr<const Replayer> replayer_;
};

}  // namespace harrow
