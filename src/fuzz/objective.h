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
  Objective(Confirmer confirmer, const Options& options)
      : confirmer_(std::move(confirmer)), options_(options) {}

  /// Whether a point with this margin in the search is worth a replay. A hit is, unless the spec's hits keep
  /// failing. So is a new best that misses by a rounding error, which ONNX Runtime may not make.
  [[nodiscard]] bool wants(const SpecSearch& spec, float margin, Random& random) const;

  struct Candidate {
    SpecSearch* spec;
    std::shared_ptr<const Box> box;
    Floats position;
    float margin;
    const char* mutator;
  };
  void propose(Candidate candidate) { waiting_.push_back(std::move(candidate)); }

  [[nodiscard]] const Confirmer& confirmer() const { return confirmer_; }

  /// Replays what was proposed. Adds the confirmed to `findings`, and retires the specs that have enough.
  void confirm(std::vector<Finding>& findings);

 private:
  Confirmer confirmer_;
  const Options& options_;
  std::vector<Candidate> waiting_;
};

/// Notes that `spec` has the finding `id`, and retires it if that is enough.
void count_finding(SpecSearch& spec, std::uint64_t id, const Options& options);

}  // namespace harrow
