#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "model/graph.h"
#include "region/transform.h"
#include "support/random.h"

namespace harrow {

/// A point worth starting from.
struct Seed {
  /// See point_at().
  Floats position;
  /// The disjunct that it was aimed at, and its margin there.
  std::int64_t disjunct = 0;
  float margin = 0;
  float energy = 0;
  /// It was kept for bringing new coverage.
  bool novel = false;
  /// For a seed in an inbox, or in doubt: the mutator that a finding from it records.
  const char* origin = "import";
  /// Of the image. The position lies in the box that goes with it.
  Transform transform;
  /// 1 less its distance from its class's critical neurons.
  float closeness = 1;
  /// For an elite: a number that the seeds which descend from one start share, and the episodes from it since
  /// it last gained much.
  std::int64_t lineage = 0;
  int tries = 0;
};

/// The seeds of one spec, up to a capacity, drawn in proportion to their energy.
class Corpus {
 public:
  explicit Corpus(size_t capacity = 0) : capacity_(capacity) {}

  [[nodiscard]] std::span<const Seed> seeds() const { return seeds_; }
  [[nodiscard]] bool empty() const { return seeds_.empty(); }
  [[nodiscard]] bool is_full() const { return seeds_.size() >= capacity_; }
  [[nodiscard]] double energy() const { return energy_; }

  /// When full, the oldest seed of the lowest energy makes room, unless `seed` has less still. A copy of a
  /// seed that is there, for the same disjunct, is refused. Says whether it was kept.
  bool add(Seed seed);

  void remove_if(const std::function<bool(const Seed&)>& unwanted);

  void reweigh(size_t index, float energy);

  /// For a strategy that keeps its own order and energies. `change` gets the seeds, and may not add any.
  template <typename Change>
  void rearrange(const Change& change) {
    change(seeds_);
    sum_energy();
  }

  /// Counts a try of a seed. Its energy falls as 1 / sqrt(1 + tries).
  void note_try(size_t index);

  /// The corpus must not be empty.
  [[nodiscard]] const Seed& draw(Random& random) const { return seeds_[draw_index(random)]; }
  [[nodiscard]] size_t draw_index(Random& random) const;

 private:
  void sum_energy();

  size_t capacity_;
  std::vector<Seed> seeds_;  // oldest first, unless they are rearranged
  double energy_ = 0;
};

}  // namespace harrow
