#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "coverage/coverage_map.h"
#include "fuzz/model_search.h"

namespace harrow {

/// One model's place on a rank. The model itself is loaded only while it has open specs and memory allows.
struct ModelSlot {
  std::filesystem::path path;
  /// The rows that this rank searches.
  std::vector<SpecSearch*> specs;
  CoverageMap coverage;
  /// Whether other ranks search the model too, and so want its seeds.
  bool shared = false;
  /// The work that each of its specs has had.
  double served = 0;

  /// Known once it has been loaded.
  Dimensions dimensions;
  double file_bytes = 0;

  std::unique_ptr<ModelSearch> search;
  /// `search` leaves out a last Softmax.
  bool on_logits = false;

  /// An estimate of what it takes while loaded.
  [[nodiscard]] double memory() const;
};

/// The slot whose turn it is, among `slots`, which all have specs. Every spec gets the same work. A model
/// that is not loaded waits until it is so far behind that loading it costs little beside the work that it is
/// owed.
ModelSlot& next_to_serve(std::span<ModelSlot* const> slots);

/// The loaded slots to unload, most served first, so that all take at most `limit` bytes. Never `keep`.
std::vector<ModelSlot*> slots_to_unload(std::span<ModelSlot* const> slots, double limit,
                                        const ModelSlot* keep);

}  // namespace harrow
