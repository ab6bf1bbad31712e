#include "stepper/stepper.h"

#include "engine/ort/ort_engine.h"
#include "engine/simd/simd_engine.h"
#include "support/torch_module.h"

namespace harrow {

std::unique_ptr<Stepper> make_tensor_stepper(Engine& engine, int threads) {
  return torch_module::entries<StepperEntries>("the tensor stepper").make_tensor_stepper(engine, threads);
}

std::unique_ptr<Stepper> make_stepper(Engine& engine, std::span<const ElementType> types, int threads) {
  if (auto* simd = dynamic_cast<SimdEngine*>(&engine)) return make_fused_stepper(*simd);
  if (const auto* ort = dynamic_cast<OrtEngine*>(&engine)) return make_exact_stepper(*ort, types);
  return make_tensor_stepper(engine, threads);
}

}  // namespace harrow
