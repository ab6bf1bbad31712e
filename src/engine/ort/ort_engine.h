#pragma once

#include <memory>

#include "engine/engine.h"
#include "model/model.h"
#include "support/thread_pool.h"

namespace harrow {

/// Runs whatever ONNX Runtime can, one lane at a time, with no gradients and no neurons. Throws InputError.
std::unique_ptr<Engine> make_ort_engine(const std::shared_ptr<const Model>& model, ThreadPool& pool);

}  // namespace harrow
