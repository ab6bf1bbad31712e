#pragma once

#include <span>
#include <vector>

#include "fuzz/loader.h"

namespace harrow {

/// Keeps the models that a rank has loaded within `--model-memory`, and within its device's memory.
class ModelMemory {
 public:
  /// The arguments must outlive it.
  ModelMemory(std::vector<RowGroup>& groups, Loader& loader, SearchContext& context)
      : groups_(groups), loader_(loader), context_(context) {}

  /// Other models make room, but never `keep`.
  void load(std::span<ResidentModel* const> models, const ResidentModel* keep);

  /// After `model` has run out of device memory: halves its batch, unloads another model, or moves it to the
  /// CPU. Throws if it is there already.
  void make_room_on_device(ResidentModel& model);

 private:
  [[nodiscard]] std::vector<ResidentModel*> loaded() const;
  double room();
  void unload_down_to(double limit, double (ResidentModel::*memory)() const, const ResidentModel* keep);

  std::vector<RowGroup>& groups_;
  Loader& loader_;
  SearchContext& context_;
  double scratch_ = 0;  // the most that any model has needed
};

}  // namespace harrow
