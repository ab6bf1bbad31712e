#pragma once

#include <memory>
#include <vector>

#include "fuzz/confirmer.h"
#include "fuzz/spec_search.h"
#include "harrow/options.h"

namespace harrow {

/// Decides which of one model's candidates become findings, and when a spec has enough.
class Objective {
 public:
  Objective(std::shared_ptr<const Model> model, const Options& options)
      : confirmer_(std::move(model)), options_(options) {}

  /// Whether a point with this margin in the search is worth a replay. A hit is, unless the spec's hits keep
  /// failing. So is a new best that misses by a rounding error, which ONNX Runtime may not make.
  [[nodiscard]] bool wants(const SpecSearch& spec, float margin, Random& random) const;

  void propose(SpecSearch& spec, std::vector<float> point, float margin, const char* mutator) {
    waiting_.push_back({&spec, std::move(point), margin, mutator});
  }

  /// Replays what was proposed. Adds the confirmed to `findings`, and retires the specs that have enough.
  void confirm(std::vector<Finding>& findings);

 private:
  struct Candidate {
    SpecSearch* spec;
    std::vector<float> point;
    float margin;
    const char* mutator;
  };

  Confirmer confirmer_;
  const Options& options_;
  std::vector<Candidate> waiting_;
};

/// Notes that `spec` has the finding `id`, and retires it if that is enough.
void count_finding(SpecSearch& spec, std::uint64_t id, const Options& options);

}  // namespace harrow
