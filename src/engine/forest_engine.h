#pragma once

#include "engine/ort/ort_engine.h"
#include "model/forest.h"

namespace harrow {

/// For a model of trees. A search goes by its forest(), and puts the points that it chooses to ONNX Runtime.
class ForestEngine : public OrtEngine {
 public:
  static constexpr std::string_view kName = "trees";

  /// The model must have a forest.
  using OrtEngine::OrtEngine;

  [[nodiscard]] std::string_view name() const override { return kName; }
  [[nodiscard]] const Forest& forest() const { return *replayer().model().forest; }
  [[nodiscard]] int natural_batch(int threads) const override { return kLanesPerThread * threads; }

  /// By the forest where that knows the output, so that it can be held to ONNX Runtime.
  void evaluate(const Pass& pass) override;

 private:
  static constexpr int kLanesPerThread = 64;
};

}  // namespace harrow
