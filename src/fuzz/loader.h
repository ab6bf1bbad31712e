#pragma once

#include <functional>
#include <span>
#include <vector>

#include "campaign/worker.h"
#include "engine/choice.h"
#include "fuzz/library.h"
#include "fuzz/model_slot.h"

namespace harrow {

/// Turns rows' files into searches, on all threads. A row whose files are at fault is closed, with the cause
/// in its tally and in `harvest`; the other rows go on.
class Loader {
 public:
  Loader(std::span<const Instance> instances, const Hardware& hardware, SearchContext& context,
         Harvest& harvest)
      : instances_(instances), hardware_(hardware), context_(context), harvest_(harvest) {}

  /// Opens `specs`, reading each file once, until `carry_on` says no. Only the calling thread calls that.
  void open_specs(std::span<SpecSearch* const> specs, const std::function<bool()>& carry_on);

  /// Loads the models of `slots`, which are not loaded, and gives them their specs.
  void load_models(std::span<ModelSlot* const> slots);

  /// Gives `spec` to its loaded model, if it fits.
  void attach(SpecSearch& spec, ModelSlot& slot);

  void close(SpecSearch& spec, const std::string& message, bool error);

 private:
  std::span<const Instance> instances_;
  Hardware hardware_;
  SearchContext& context_;
  Harvest& harvest_;
  Library library_;
};

}  // namespace harrow
