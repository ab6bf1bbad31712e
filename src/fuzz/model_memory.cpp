#include "fuzz/model_memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

namespace harrow {

std::vector<ResidentModel*> ModelMemory::loaded() const {
  std::vector<ResidentModel*> models;
  for (RowGroup& group : groups_) {
    for (auto& [binding, model] : group.bindings) {
      if (model.search() != nullptr) models.push_back(&model);
    }
  }
  return models;
}

void ModelMemory::load(std::span<ResidentModel* const> models, const ResidentModel* keep) {
  if (models.empty()) return;
  double expected = 0;
  for (const ResidentModel* model : models)
    expected += std::max(model->memory(), ResidentModel::memory_for(model->group().file_bytes));
  unload_down_to(room() - expected, &ResidentModel::memory, keep);
  for (ResidentModel* model : loader_.load_models(models)) {
    do {
      make_room_on_device(*model);
    } while (!loader_.load_models(std::array{model}).empty());
  }
  unload_down_to(room(), &ResidentModel::memory, keep);
  if (context_.device_bytes > 0) unload_down_to(context_.device_bytes, &ResidentModel::device_memory, keep);
}

double ModelMemory::room() {
  for (const ResidentModel* model : loaded()) scratch_ = std::max(scratch_, model->scratch_memory());
  return context_.plan.resources.model_bytes - scratch_;
}

/// Those without open rows go first, and then the most served.
void ModelMemory::unload_down_to(double limit, double (ResidentModel::*memory)() const,
                                 const ResidentModel* keep) {
  double excess = -limit;
  std::vector<ResidentModel*> models = loaded();
  for (const ResidentModel* model : models) excess += (model->*memory)();
  if (excess <= 0) return;
  std::erase_if(models, [&](const ResidentModel* model) { return model == keep || (model->*memory)() == 0; });
  std::ranges::stable_sort(models, std::greater(), [](const ResidentModel* model) {
    return std::pair(model->rows().empty(), model->served());
  });
  for (auto model = models.begin(); model != models.end() && excess > 0; ++model) {
    excess -= ((*model)->*memory)();
    (*model)->unload();
  }
}

void ModelMemory::make_room_on_device(ResidentModel& model) {
  // Past this, a batch is so slow that others had better wait their turn.
  constexpr int kCheapHalvings = 2;
  double others = 0;
  for (const ResidentModel* other : loaded()) others += other == &model ? 0 : other->device_memory();
  ModelSearch* search = model.search();
  if (search != nullptr && search->pace().lanes > 1 && (search->halvings() < kCheapHalvings || others == 0))
    return search->halve_batch();
  if (others > 0) {
    constexpr double kShareLeft = 0.75;
    context_.device_bytes = kShareLeft * others + model.device_memory();
    return unload_down_to(context_.device_bytes, &ResidentModel::device_memory, &model);
  }
  if (model.is_kept_off_device()) throw MachineError(model.group().path.string() + ": out of memory");
  model.unload();
  model.keep_off_device();
  context_.output.notices.push_back(Notice::info(fmt::format(
      "{}: it does not fit in the device's memory; going on with the CPU", model.group().path.string())));
}

}  // namespace harrow
