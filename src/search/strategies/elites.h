#pragma once

#include <span>

#include "plan/plan.h"
#include "search/corpus.h"

namespace harrow {

/// Where an episode ended, before its point has been read.
struct Contender {
  float margin;
  std::int64_t disjunct;
  std::int64_t lineage;
};

/// How `adaptive` keeps a corpus. First come its *elites*, the best first: a few of the row's best points,
/// each on a peak of its own. The rth has the energy 1 / sqrt(r * (1 + tries)). The seeds that brought new
/// coverage follow.
class Elites {
 public:
  /// The novel seeds of a corpus share the energy `novelty`.
  Elites(int count, float novelty) : count_(count), novelty_(novelty) {}
  explicit Elites(const StrategyRule& rule);

  [[nodiscard]] float novelty() const { return novelty_; }

  /// Those of a row that has had so many steps. A few get the most from little work, while much work needs
  /// many to splice.
  [[nodiscard]] Elites after(std::int64_t steps) const;

  /// Whether `contender` would be an elite, even after those that are `pending`.
  [[nodiscard]] bool wants(const Corpus& corpus, std::span<const Contender> pending,
                           const Contender& contender) const;

  /// An elite takes the place of a worse one on the same peak, or else of the last.
  void add(Corpus& corpus, Seed seed) const;

 private:
  int count_;
  float novelty_;
};

}  // namespace harrow
