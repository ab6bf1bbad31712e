#pragma once

#include <span>
#include <vector>

#include "fuzz/loader.h"

namespace harrow {

/// Which specs are open on a rank and which models are loaded, within the limits on memory. Rows are opened
/// in waves, those of small models first.
class Workbench {
 public:
  /// All arguments must outlive it. `specs` is by row.
  Workbench(std::span<const Instance> instances, std::span<SpecSearch> specs, const Hardware& hardware,
            SearchContext& context, Harvest& harvest);

  [[nodiscard]] const std::vector<int>& group_of_row() const { return group_of_row_; }
  [[nodiscard]] std::span<ModelGroup> groups() { return groups_; }
  [[nodiscard]] std::span<const ModelGroup> groups() const { return groups_; }
  /// The slots that have specs.
  [[nodiscard]] std::span<ModelSlot* const> active() const { return active_; }

  /// Makes `specs` the ones to open, and forgets those that have been closed meanwhile.
  void expect(std::vector<SpecSearch*> specs);

  /// Opens the next few specs and loads their models. Returns them; nothing if none waits or fits.
  std::optional<std::vector<SpecSearch*>> open_wave();

  /// Loads the slot's model if need be. Returns false if that failed.
  bool make_ready(ModelSlot& slot);

  /// After the slot has been served: closes the specs that have nothing left to try, lets those that have had
  /// their turn make room for rows that wait, and forgets what is no longer open.
  void tidy(ModelSlot& slot);

 private:
  void place(SpecSearch& spec, std::vector<ModelSlot*>& unloaded);
  void forget_closed(ModelSlot& slot);
  [[nodiscard]] bool has_room() const;
  void respect_memory_limit(const ModelSlot* keep);

  std::span<SpecSearch> specs_;
  SearchContext& context_;
  Loader loader_;
  WaitingRows waiting_;
  std::vector<int> group_of_row_;
  std::vector<ModelGroup> groups_;  // never resized
  std::vector<ModelSlot*> active_;
};

}  // namespace harrow
