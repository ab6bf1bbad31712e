#pragma once

#include <deque>
#include <span>

#include "fuzz/resident_model.h"
#include "fuzz/waiting_rows.h"

namespace harrow {

/// Reads rows' specs and models on all threads. A row whose files are at fault is closed with the cause, and
/// the others go on.
class Loader {
 public:
  Loader(std::span<const Instance> instances, const Hardware& hardware, const SearchContext& context,
         InputCache& files)
      : instances_(instances), hardware_(hardware), context_(context), cache_(files) {}

  [[nodiscard]] const InputCache& cache() const { return cache_; }

  /// Has the pool's helpers read the specs of a wave of rows, each file once. No other wave is being read.
  void begin_wave(std::vector<Row*> rows);
  /// The rows that are being read.
  [[nodiscard]] std::span<Row* const> wave() const { return wave_; }
  /// See SearchContext::is_due().
  [[nodiscard]] bool wave_is_due() const;
  /// Waits for the wave, and opens its rows. One whose radius has fallen meanwhile goes back to `waiting`. A
  /// file is kept if a row there names it too and memory allows.
  void end_wave(WaitingRows& waiting);

  /// Each has open rows, and is not loaded. Returns those that the device had no room for.
  [[nodiscard]] std::vector<ResidentModel*> load_models(std::span<ResidentModel* const> models);

 private:
  /// The rows of a wave that have one spec.
  struct Source {
    std::vector<Row*> rows;
    double epsilon;
    std::optional<Task<std::shared_ptr<const Query>>> query;
  };

  void keep(const std::shared_ptr<const Query>& query);

  std::span<const Instance> instances_;
  Hardware hardware_;
  const SearchContext& context_;
  InputCache& cache_;
  std::map<std::string, std::shared_ptr<const Query>> kept_;
  double kept_bytes_ = 0;
  std::vector<Row*> wave_;
  std::deque<Source> sources_;
  std::int64_t wave_turn_ = 0;
};

}  // namespace harrow
