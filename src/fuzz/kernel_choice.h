#pragma once

#include <optional>

#include "problem/ensemble.h"
#include "search/context.h"
#include "stepper/kernel/kernel_stepper.h"

namespace harrow {

/// Whether choose_kernel() may take it for some model on a GPU. That is known before any is loaded.
bool allows_kernel(const Plan& plan);

/// The chunk kernel, for a model on a GPU that it covers, once it has given ONNX Runtime's outputs and the
/// engine's gradients in the box of `domain`. Otherwise the engine's own stepper serves, and a failure leaves
/// a notice. `ensemble` has been verified and wrapped.
///
/// `--stepper tensor` never takes the kernel, and `--stepper kernel` also runs it on the CPU.
std::optional<kernel::Binding> choose_kernel(const Ensemble& ensemble, const Domain& domain,
                                             const Criterion& criterion, SearchContext& context);

}  // namespace harrow
