#include "engine/choice.h"

#include "engine/forest_engine.h"
#include "engine/gpu_cost.h"
#include "engine/simd/channels/onednn.h"
#include "engine/simd/kernels.h"
#include "engine/simd/lane_engine.h"
#include "support/error.h"
#include "support/torch_module.h"

namespace harrow {
namespace {

EngineChoice faster_device(const Graph& graph, const Hardware& hardware, std::optional<std::int64_t> batch) {
  const Dimensions size = dimensions_of(graph);
  const bool in_kernel = hardware.fits_chunk_kernel != nullptr && hardware.fits_chunk_kernel(graph);
  const double own_batch = in_kernel ? kChunkKernelLanes : gpu_batch(size);
  const double lanes = batch ? static_cast<double>(*batch) : own_batch;
  const double cpu_seconds = std::max<double>(lanes / hardware.pool.size(), simd::kNarrowTile) *
                             (size.flops + LaneEngine::kLaneOverhead) / kCoreFlopsPerSecond;
  const double gain =
      cpu_seconds / (in_kernel ? chunk_kernel_seconds(size, lanes) : gpu_seconds(size, lanes));
  return {gain > 1 ? "torch" : "simd",
          fmt::format("with a batch of {}, the {} is expected to be {:.1f} times as fast as the {}", lanes,
                      gain > 1 ? "GPU" : "CPU", std::max(gain, 1 / gain), gain > 1 ? "CPU" : "GPU")};
}

}  // namespace

std::string engine_obstacle(std::string_view name, const Model& model, const Hardware& hardware) {
  if (name == "ort") return "";
  if (!model.graph) return model.obstacle;
  if (name == "torch") return torch_module::obstacle();
  return hardware.gpu >= 0 ? "simd does not run on a GPU" : "";
}

EngineChoice choose_engine(std::string_view requested, const Model& model, const Hardware& hardware,
                           std::optional<std::int64_t> lanes) {
  if (requested != "auto") {
    const std::string obstacle = engine_obstacle(requested, model, hardware);
    if (!obstacle.empty()) {
      reject(model.name(), "the {} engine cannot run this model ({}); use --engine auto", requested,
             obstacle);
    }
    return {std::string(requested), "it was asked for"};
  }
  if (model.forest)
    return {std::string(ForestEngine::kName), "it is made of trees, and is searched by their leaves"};
  if (!model.graph) return {"ort", model.obstacle + ", so the search has no gradients"};
  const bool is_large = dimensions_of(*model.graph).is_large();
  if (hardware.gpu >= 0) {
    if (hardware.gpu_is_optional && !is_large) return faster_device(*model.graph, hardware, lanes);
    return {"torch", is_large ? "the model is large" : engine_obstacle("simd", model, hardware)};
  }
  if (is_large && !hardware.layout && !simd::channels::Processor::here().is_served() &&
      torch_module::obstacle().empty())
    return {"torch", "the model is large, and simd is fast on such models only with AVX2"};
  return {"simd", fmt::format("it covers every layer, here with {} instructions and the {} innermost",
                              simd::instruction_set(),
                              simd::name_of(simd::layout_for(*model.graph, hardware.layout)))};
}

std::unique_ptr<Engine> make_engine(std::string_view name, const Graph& graph, const Hardware& hardware) {
  if (name == "simd")
    return simd::make_engine(graph, simd::layout_for(graph, hardware.layout), hardware.pool);
  return torch_module::entries<EngineEntries>("the torch engine")
      .make_torch_engine(graph, hardware.pool.size(), hardware.gpu);
}

}  // namespace harrow
