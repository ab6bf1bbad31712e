#pragma once

#include <memory>
#include <span>

#include "search/row.h"

namespace harrow {

/// Which seed a mutational strategy takes next, and how many mutants that gets.
class Schedule {
 public:
  Schedule() = default;
  Schedule(const Schedule&) = delete;
  Schedule& operator=(const Schedule&) = delete;
  virtual ~Schedule() = default;

  struct Pick {
    Row* row = nullptr;
    Seed seed;
    int mutants = 0;
  };
  /// `open` is not empty, and neither is any of their corpora.
  virtual Pick pick(std::span<Row* const> open, Random& random) = 0;

  /// Of a seed that has not been picked yet.
  [[nodiscard]] virtual float first_energy(float closeness) const = 0;
};

/// CriticalFuzz: by energy among all seeds, with more mutants the closer one is to its class's critical
/// neurons.
std::unique_ptr<Schedule> make_critical_schedule();

/// DeepHunter: the specs in turn, and round the queue of each, taking a seed with a probability that falls
/// each time.
std::unique_ptr<Schedule> make_deephunter_schedule();

/// TensorFuzz: the specs in turn, and of each one of the five newest seeds or a random one.
std::unique_ptr<Schedule> make_tensorfuzz_schedule();

}  // namespace harrow
