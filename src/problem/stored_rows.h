#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "problem/input_cache.h"
#include "problem/oracle.h"
#include "records/contents.h"

namespace harrow {

/// The rows of a stored run, read again from the files that it searched. It holds one model at a time.
class StoredRows {
 public:
  /// `run` must outlive it. `rules` are the run's options.
  StoredRows(const Contents& run, Options rules);

  [[nodiscard]] const Options& rules() const { return rules_; }
  [[nodiscard]] InputCache& cache() { return cache_; }
  [[nodiscard]] const Instance& instance(std::int64_t row) const { return instances_[row - 1]; }

  /// Sorts findings so that those of one model come together.
  [[nodiscard]] std::vector<const Finding*> by_model(std::vector<const Finding*> findings) const;

  struct Row {
    std::shared_ptr<const Domain> domain;
    /// The same one for rows that follow each other on one model.
    std::shared_ptr<const Oracle> oracle;
  };
  /// Counted from 1. Throws InputError, also if a file has changed.
  Row open(std::int64_t row);

 private:
  const std::vector<Instance>& instances_;
  Options rules_;
  InputCache cache_;
  std::int64_t row_ = 0;
  std::string use_;  // the files and the binding of the last row's oracle
  Row last_;
};

}  // namespace harrow
