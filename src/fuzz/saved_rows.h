#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "records/worker.h"
#include "search/row.h"

namespace harrow {

/// What the search has learnt of rows that are not open: from their last turn, or from an earlier attempt.
class SavedRows {
 public:
  /// `rows` must outlive it. What it keeps between turns may take `room` bytes.
  SavedRows(std::span<Row> rows, const RandomStream& stream, double room);

  /// Gives all rows their effort and their priority. Seeds stay on disk until their row is opened.
  void inherit(Inheritance inheritance);

  /// Before `row` is suspended: keeps its best seed and its disjuncts' margins, if there is room.
  void keep(const Row& row);
  /// After it has left for another rank.
  void forget(int row);
  /// After `row` has been opened.
  void take_up(Row& row);

  /// See Worker::pack() and unpack().
  [[nodiscard]] std::string pack(const Row& row, size_t bytes) const;
  /// Returns the number of its seeds.
  size_t unpack(Row& row, const std::string& state, double share);

  [[nodiscard]] double memory() const { return memory_; }

  void save(Snapshots& snapshots) const;

 private:
  struct Learnt {
    std::vector<Seed> seeds;
    std::vector<float> margins;
    /// See Objective::epsilon().
    double epsilon = 0;

    [[nodiscard]] double memory() const;
    [[nodiscard]] std::vector<Tensor> tensors() const;
    [[nodiscard]] size_t seed_bytes() const;
    /// Keeps the best seeds that fit in `bytes`, and the very best in any case.
    void trim(size_t bytes);
  };

  /// Returns whether there was room.
  bool keep(int row, Learnt learnt);
  [[nodiscard]] Learnt learnt_of(const Row& row) const;
  void save_searches(std::vector<const Row*> rows, Snapshots& snapshots) const;
  void inherit_progress(const Tensor& table);

  std::span<Row> rows_;
  std::string progress_key_;
  int ranks_;
  double room_;
  double memory_ = 0;
  std::map<int, Learnt> kept_;
  /// By row. An entry is null once it has been taken up.
  std::map<int, SavedSnapshots::mapped_type> inherited_;
};

}  // namespace harrow
