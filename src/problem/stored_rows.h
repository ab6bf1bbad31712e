#pragma once

#include <memory>
#include <set>
#include <vector>

#include "problem/input_cache.h"
#include "problem/oracle.h"
#include "records/catalog.h"
#include "support/input_locator.h"

namespace harrow {

/// The rows of a stored run, read again from the files that it searched, wherever those lie now. It holds one
/// model at a time.
class StoredRows {
 public:
  /// `run`, which lies at `place`, must outlive it. `rules` are the run's own.
  StoredRows(const RunTables& run, const std::filesystem::path& place, Plan rules);

  [[nodiscard]] const Plan& rules() const { return rules_; }
  [[nodiscard]] InputCache& cache() { return cache_; }
  /// As the run has it, and with the paths that its files have now.
  [[nodiscard]] const Instance& stored(std::int64_t row) const { return run_.run().instances[row - 1]; }
  [[nodiscard]] Instance instance(std::int64_t row);

  /// These throw InputError, which names `command`, for a run on texts; and for one whose task holds a model
  /// to its own outputs.
  void refuse_texts(const char* command) const;
  void refuse_tasks(const char* command) const;

  /// Sorts findings so that those of one model come together.
  [[nodiscard]] FindingEntries by_model(FindingEntries findings) const;

  struct Row {
    std::shared_ptr<const Domain> domain;
    /// The same one for rows that follow each other on one model.
    std::shared_ptr<const Oracle> oracle;
  };
  /// Counted from 1; see Finding::epsilon for the radius. Throws InputError, also if a file has changed.
  Row open(std::int64_t row, double epsilon = 0);

 private:
  std::filesystem::path locate(const std::filesystem::path& was);
  std::filesystem::path locate_model(const std::filesystem::path& was);

  const RunTables& run_;
  InputLocator locator_;
  std::set<std::filesystem::path> moved_models_;
  Plan rules_;
  InputCache cache_;
  std::pair<std::int64_t, double> opened_;
  std::string use_;  // the files and the binding of the last row's oracle
  Row last_;
};

}  // namespace harrow
