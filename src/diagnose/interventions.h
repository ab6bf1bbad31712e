#pragma once

#include <optional>
#include <span>

#include "diagnose/case.h"
#include "diagnose/diagnosis.h"
#include "problem/ensemble.h"

namespace harrow {

/// The model under diagnosis.
struct Subject {
  const Ensemble& ensemble;
  Hardware hardware;
  Frame frame;

  [[nodiscard]] Probe probe() const { return Probe(ensemble.engine()); }
};

/// Some failures of one model, and what changes to them or to it do.
class Interventions {
 public:
  Interventions(const Subject& subject, std::vector<const Case*> cases);

  /// Of putting these inputs back to the original's.
  [[nodiscard]] Effect of_restoring(std::span<const size_t> inputs) const;

  /// The region, the band and the neurons that add most to the failures, each with its test. There are bands
  /// only in an image, and neurons only with gradients.
  [[nodiscard]] std::vector<Suspect> suspects() const;

 private:
  [[nodiscard]] Effect effect_of(std::span<const Point> points, const Probe& probe) const;
  [[nodiscard]] std::vector<double> attribution() const;
  [[nodiscard]] Suspect region() const;
  [[nodiscard]] Suspect band() const;
  [[nodiscard]] std::optional<Suspect> neurons() const;

  const Subject& subject_;
  std::vector<const Case*> cases_;
  std::vector<Point> points_, originals_;
  std::vector<float> margins_, original_margins_;
};

}  // namespace harrow
