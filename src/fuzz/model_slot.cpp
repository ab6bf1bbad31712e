#include "fuzz/model_slot.h"

#include <algorithm>
#include <functional>

namespace harrow {
namespace {

/// The work that takes as long as loading the model and starting its search.
double loading_work(const ModelSlot& slot) {
  return 2e8 + 2e3 * slot.file_bytes;
}

}  // namespace

double ModelSlot::memory() const {
  constexpr double kCopies = 5;  // the file, the graph, its weights packed both ways, and ONNX Runtime's
  constexpr double kLanesAndSession = 1e6;
  constexpr double kBytesPerInput = 5e3;  // ten buffers for about a hundred lanes
  return kCopies * file_bytes + kLanesAndSession + kBytesPerInput * dimensions.inputs;
}

double ModelSlot::weight() const {
  double sum = 0;
  for (const SpecSearch* spec : specs) sum += spec->prospect.weight();
  return sum;
}

ModelSlot& next_to_serve(std::span<ModelSlot* const> slots) {
  constexpr double kWorkPerLoad = 10;
  return **std::ranges::min_element(slots, {}, [](const ModelSlot* slot) {
    return slot->served +
           (slot->search ? 0 : kWorkPerLoad * loading_work(*slot) / static_cast<double>(slot->specs.size()));
  });
}

std::vector<ModelSlot*> slots_to_unload(std::span<ModelSlot* const> slots, double limit,
                                        const ModelSlot* keep) {
  std::vector<ModelSlot*> loaded;
  double memory = 0;
  for (ModelSlot* slot : slots) {
    if (!slot->search) continue;
    memory += slot->memory();
    if (slot != keep) loaded.push_back(slot);
  }
  if (memory <= limit) return {};
  std::ranges::stable_sort(loaded, std::greater(), &ModelSlot::served);
  size_t count = 0;
  for (; count < loaded.size() && memory > limit; ++count) memory -= loaded[count]->memory();
  loaded.resize(count);
  return loaded;
}

}  // namespace harrow
