#pragma once

#include <span>
#include <vector>

#include "fuzz/model_memory.h"
#include "fuzz/saved_rows.h"

namespace harrow {

/// Which rows are open on a rank and which models are loaded, within the limits on memory; and whose turn it
/// is. Rows are opened in waves, those of small models first. Where not all fit, they take turns by
/// round_of().
class ResidentSet {
 public:
  /// All arguments must outlive it.
  ResidentSet(std::span<const Instance> instances, std::span<Row> rows, const Hardware& hardware,
              const RandomStream& stream, SearchContext& context, InputCache& files);

  [[nodiscard]] const std::vector<int>& group_of_row() const { return group_of_row_; }
  [[nodiscard]] std::span<RowGroup> groups() { return groups_; }
  [[nodiscard]] std::span<const RowGroup> groups() const { return groups_; }
  /// The models that have rows.
  [[nodiscard]] std::span<ResidentModel* const> active() const { return active_; }
  [[nodiscard]] ModelMemory& models() { return models_; }
  [[nodiscard]] SavedRows& saved() { return saved_; }
  [[nodiscard]] const SavedRows& saved() const { return saved_; }

  /// Adds `rows` to those to open, and forgets those that have been closed or have left meanwhile.
  void expect(std::vector<Row*> rows);

  /// Opens the next few rows and loads their models. Returns false if none waits or fits. If it `may_overlap`
  /// with the search and a device is busy, it leaves the reading to other threads, and a later call opens the
  /// rows.
  bool open_wave(bool may_overlap);
  /// See Worker::busy_rows().
  [[nodiscard]] std::vector<int> busy_rows() const;
  [[nodiscard]] bool is_reading() const { return !loader_.wave().empty(); }

  /// The active model whose turn it is; there must be one. Every row gets work by its priority. A model that
  /// is not loaded waits until it is so far behind that loading it costs little beside the work that it is
  /// owed. One that waits for other threads comes last.
  [[nodiscard]] ResidentModel& next_to_serve() const;

  /// Counts the `work` of a chunk. Now and then it ranks the rows of all models by their gaps.
  void charge(ResidentModel& model, double work);

  /// Loads `model` if need be. Returns its search, or null if that failed.
  ModelSearch* make_ready(ResidentModel& model);

  /// After `model` has been served: lets the rows that have had their turn make room for those that wait, and
  /// forgets what is no longer open.
  void end_turn(ResidentModel& model);
  void forget_closed(ResidentModel& model);

 private:
  void place(Row& row, std::vector<ResidentModel*>& unloaded);
  bool begin_wave();
  void end_wave(bool may_overlap);
  [[nodiscard]] double row_memory() const;
  [[nodiscard]] double room_for_rows() const;
  std::vector<Row*> take_wave(double room);
  void pin_leaders();
  void suspend_served_rows(ResidentModel& model, ModelSearch& search);

  std::span<const Instance> instances_;
  SearchContext& context_;
  /// What a row that is made from data takes when it is opened; 0 if the rows are files.
  double sample_bytes_;
  /// What open rows may take, and what those from data take unless the lanes need more.
  double limit_, window_;
  SavedRows saved_;
  /// By row: it is among the nearest to a violation, and stays open.
  std::vector<bool> pinned_;
  bool may_be_over_limit_ = false;
  Loader loader_;
  WaitingRows waiting_;
  std::vector<int> group_of_row_;
  std::vector<RowGroup> groups_;  // never resized
  ModelMemory models_{groups_, loader_, context_};
  std::vector<ResidentModel*> active_;
  double work_until_ranking_ = 0;
};

}  // namespace harrow
