#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "fuzz/resident_set.h"

namespace harrow {

/// Sends points where they can help. A seed goes to the other ranks that search its row. A row's first
/// finding goes to its *kin* on all ranks, the rows in or near whose box it lies: the same spec on another
/// model, the same sample at another radius, or another property of one box. A model's Lessons go to all
/// ranks.
class SeedExchange {
 public:
  /// The arguments must outlive it.
  SeedExchange(std::span<const Instance> instances, std::span<Row> rows, ResidentSet& resident,
               SearchContext& context);

  void post(const RowSeed& seed);
  void post(const Finding& finding);

  /// See Worker::offer() and accept().
  std::vector<Letter> offer(size_t bytes, size_t longest);
  void accept(const std::string& letter);

  /// The points from other ranks that some row has taken.
  std::int64_t imported = 0;

 private:
  void post(Letter letter);
  void post_lessons();
  void learn(int row, const Lessons& lessons);
  bool adopt(Row& row, const Seed& seed);
  bool pass_to_kin(int row, std::span<const float> point);

  std::span<Row> rows_;
  ResidentSet& resident_;
  SearchContext& context_;
  bool has_kin_;
  /// The rows whose first finding has been posted.
  std::set<std::int64_t> broken_;
  /// The most urgent first.
  std::vector<Letter> outbox_;
};

}  // namespace harrow
