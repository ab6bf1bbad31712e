#pragma once

#include <span>
#include <vector>

namespace harrow {

/// A rank's stake in a row. The parts of all ranks add up to 1, and so do their shares of the row's work and
/// of its own budget.
struct Holding {
  int row = 0;
  double part = 1;
  /// One rank has this for each row. It runs the row's first pass, and counts its findings.
  bool is_home = true;

  bool operator==(const Holding&) const = default;
};

/// Each rank's rows at the start. It lines the `open` ones up by group, and cuts the line into pieces of
/// equal cost. A group, which is a model, is thus split only where a cut falls. If it `may_share`, a rank
/// that gets no row takes a part of the one in which its piece lies. `costs` is by group, and positive.
std::vector<std::vector<Holding>> first_shards(std::span<const int> group_of_row, std::vector<int> open,
                                               std::span<const double> costs, int ranks,
                                               bool may_share = true);

}  // namespace harrow
