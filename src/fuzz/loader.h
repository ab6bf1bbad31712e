#pragma once

#include <span>

#include "fuzz/resident_model.h"
#include "fuzz/waiting_rows.h"

namespace harrow {

/// Reads rows' specs and models on all threads. A row whose files are at fault is closed with the cause, and
/// the others go on.
class Loader {
 public:
  Loader(std::span<const Instance> instances, const Options& options, const Hardware& hardware)
      : instances_(instances), options_(options), hardware_(hardware), cache_(options) {}

  [[nodiscard]] const InputCache& cache() const { return cache_; }

  /// Each file is read once, and kept if a row in `waiting` names it too and memory allows.
  void open_rows(std::span<Row* const> rows, const WaitingRows& waiting);

  /// Each has open rows, and is not loaded. Returns those that the device had no room for.
  [[nodiscard]] std::vector<ResidentModel*> load_models(std::span<ResidentModel* const> models);

 private:
  void keep(const std::shared_ptr<const SpecPlan>& plan);

  std::span<const Instance> instances_;
  const Options& options_;
  Hardware hardware_;
  InputCache cache_;
  std::map<std::string, std::shared_ptr<const SpecPlan>> kept_;
  double kept_bytes_ = 0;
};

}  // namespace harrow
