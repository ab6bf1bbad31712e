#include "engine/ort/session.h"

#include <fmt/format.h>
#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <stdexcept>

#include "support/element_types.h"
#include "support/text.h"

namespace harrow {
namespace {

template <typename Work>
auto translating_errors(const Work& work) {
  try {
    return work();
  } catch (const Ort::Exception& fault) {
    std::string cause(trim(fault.what()));
    std::ranges::replace(cause, '\n', ' ');
    throw OrtFailure(cause);
  }
}

std::vector<const char*> c_strings(std::span<const std::string> names) {
  std::vector<const char*> pointers;
  pointers.reserve(names.size());
  for (const std::string& name : names) pointers.push_back(name.c_str());
  return pointers;
}

Tensor read_output(const Ort::Value& value, const std::string& name) {
  if (!value.IsTensor())
    throw OrtFailure("an output is a sequence or a map; a spec can only describe tensors");
  const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
  const std::optional<ElementType> type = type_of_onnx_code(info.GetElementType());
  if (!type)
    throw OrtFailure(
        "an output has a type that no spec can describe; see `harrow supports --onnx-element-types`");
  const auto* data = static_cast<const std::byte*>(value.GetTensorRawData());
  return {name, *type, info.GetShape(), {data, data + info.GetElementCount() * element_size(*type)}};
}

}  // namespace

OrtSession::OrtSession(const std::string& bytes, Optimizations optimizations, std::optional<RunLimits> limits)
    : limits_(limits) {
  static const Ort::Env* const environment = [] {
    // Never destroyed: ONNX Runtime's own statics may go first at exit.
    auto* made = new Ort::Env(ORT_LOGGING_LEVEL_FATAL, "harrow");
    made->RegisterAllocator(RunGuard::allocator());
    return made;
  }();
  Ort::SessionOptions options;
  if (limits) options.AddConfigEntry("session.use_env_allocators", "1");
  options.SetIntraOpNumThreads(1);
  options.SetInterOpNumThreads(1);
  options.SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
  if (optimizations == Optimizations::kWithoutFolding)
    options.AddConfigEntry("optimization.disable_specified_optimizers", "ConstantFolding");
  if (optimizations == Optimizations::kNone) options.SetGraphOptimizationLevel(ORT_DISABLE_ALL);
  session_ = translating_errors(
      [&] { return std::make_shared<Ort::Session>(*environment, bytes.data(), bytes.size(), options); });
}

std::vector<std::string> OrtSession::output_names() const {
  return session_->GetOutputNames();
}

std::vector<Tensor> OrtSession::run(std::span<const std::string> ports, std::span<const Tensor> inputs,
                                    std::span<const std::string> wanted) const {
  if (!limits_) return run_with(Ort::RunOptions(nullptr), ports, inputs, wanted);
  if (!*too_slow_) {
    Ort::RunOptions options;
    const RunGuard guard(*limits_, [&] { options.SetTerminate(); });
    try {
      return run_with(options, ports, inputs, wanted);
    } catch (const OrtFailure&) {
      if (guard.ran_out_of_memory()) {
        throw OrtTooLarge(
            fmt::format("its tensors take more than {:.0f} MiB, the limit for a file and inputs of this size",
                        limits_->bytes / (1 << 20)));
      }
      if (!guard.ran_out_of_time()) throw;
    }
    *too_slow_ = true;
  }
  throw OrtTooSlow(
      fmt::format("one evaluation takes more than the limit of {:.2g} s; look for a Loop that does not end",
                  limits_->seconds));
}

std::vector<Tensor> OrtSession::run_with(const Ort::RunOptions& options, std::span<const std::string> ports,
                                         std::span<const Tensor> inputs,
                                         std::span<const std::string> wanted) const {
  return translating_errors([&] {
    const Ort::MemoryInfo memory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
    std::vector<Ort::Value> feed;
    for (const Tensor& input : inputs) {
      // ONNX Runtime does not write to its inputs, but its interface is not const.
      feed.push_back(Ort::Value::CreateTensor(memory, const_cast<std::byte*>(input.bytes.data()),
                                              input.bytes.size(), input.shape.data(), input.shape.size(),
                                              static_cast<ONNXTensorElementDataType>(onnx_code(input.type))));
    }
    std::vector<Tensor> results;
    for (const Ort::Value& result : session_->Run(options, c_strings(ports).data(), feed.data(), feed.size(),
                                                  c_strings(wanted).data(), wanted.size()))
      results.push_back(read_output(result, wanted[results.size()]));
    return results;
  });
}

}  // namespace harrow
