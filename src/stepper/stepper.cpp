#include "stepper/stepper.h"

#include "engine/ort/ort_engine.h"
#include "engine/simd/simd_engine.h"
#include "stepper/kernel/kernel_stepper.h"
#include "support/torch_module.h"

namespace harrow {

std::unique_ptr<Stepper> make_stepper(Engine& engine, std::span<const ElementType> types,
                                      const PaceRequest& request) {
  const Pace pace = pace_for(engine, request);
  if (request.kernel != nullptr) return kernel::make_stepper(*request.kernel, pace);
  if (auto* simd = dynamic_cast<SimdEngine*>(&engine)) return make_fused_stepper(*simd, pace);
  if (auto* ort = dynamic_cast<OrtEngine*>(&engine)) return make_exact_stepper(*ort, types, pace);
  return torch_module::entries<StepperEntries>("the tensor stepper").make_tensor_stepper(engine, pace);
}

}  // namespace harrow
