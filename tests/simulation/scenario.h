#pragma once

#include <cstdint>

namespace harrow::simulation {

/// A job and a machine, from the moment when the models have been loaded. benchmarks/simulation.py has the
/// costs that the manual's figures rest on.
struct Scenario {
  int ranks = 1;
  int rows = 1;
  double seconds = 10;
  std::uint64_t seed = 1;

  /// The shares of the rows that are wrong as they are, and that no search breaks. The others take between so
  /// many evaluations on average, evenly on a logarithmic scale.
  double wrong = 0, robust = 0.5;
  double easiest = 2, hardest = 2000;
  /// The rows come in the order of their gaps, so the first ranks begin with all near misses.
  bool is_sorted = false;
  std::int64_t seed_bytes = 1000;

  /// A device: its batch, and its evaluations in a second.
  int lanes = 64, steps = 8;
  double rate = 5000;
  /// Its host: the time between two rows that it makes ready, and from a hit to its confirmation and on to
  /// the disk.
  double row_seconds = 0, confirm_seconds = 0, publish_seconds = 0;

  /// Each rank's speed varies by up to `spread`. A share of `stragglers` has half of it. Ranks begin up to
  /// `start_spread` seconds late.
  double spread = 0, stragglers = 0, start_spread = 0;

  /// A message takes `hop_seconds`, and its bytes' time on the sender's link.
  double hop_seconds = 1e-3, link_bytes_per_second = 1e9;
};

struct Outcome {
  /// Until the last rank has left its last epoch.
  double seconds = 0;
  /// The mean over the ranks of the time in chunks, and of the part of that which went to unbroken rows.
  double search_seconds = 0, useful_seconds = 0;
  std::int64_t evaluations = 0, broken = 0, epochs = 0;
  /// What a rank has received in an epoch on average, for the rank with most.
  double bytes = 0, messages = 0;
};

}  // namespace harrow::simulation
