#include "call_counter.h"

#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/record_function.h>

#include <algorithm>

namespace {

struct Counter {
  CallCount count{};
  at::CallbackHandle handle = 0;
  /// The call that is being counted, if any.
  const at::RecordFunction* open = nullptr;
};

Counter& counter() {
  static Counter one;
  return one;
}

/// An element that a broadcast repeats counts once.
double bytes_of(const c10::IValue& value) {
  double bytes = 0;
  if (value.isTensorList()) {
    for (const at::Tensor& tensor : value.toTensorVector()) bytes += bytes_of(tensor);
  } else if (value.isTensor() && value.toTensor().defined()) {
    const at::Tensor& tensor = value.toTensor();
    bytes = static_cast<double>(tensor.element_size());
    for (std::int64_t axis = 0; axis < tensor.dim(); ++axis)
      bytes *= tensor.stride(axis) == 0 ? 1 : static_cast<double>(tensor.size(axis));
  }
  return bytes;
}

bool is_view(const c10::FunctionSchema& schema) {
  return schema.name() == "aten::_unsafe_view" ||
         std::ranges::any_of(schema.returns(), [](const c10::Argument& result) {
           return result.alias_info() != nullptr && !result.alias_info()->isWrite();
         });
}

bool is_read(const c10::FunctionSchema& schema, size_t position) {
  const std::string& name = schema.name();
  if (schema.arguments()[position].is_out()) return false;
  // These overwrite their first operand, or take only its type.
  if (name == "aten::copy_" || name == "aten::fill_" || name == "aten::zero_" || name.ends_with("_like") ||
      name.starts_with("aten::new_"))
    return position != 0;
  // These take only the shape of the layer's input, where no weight needs a gradient.
  const bool has_blank = name == "aten::convolution_backward" || name == "aten::native_batch_norm_backward" ||
                         name.find("pool2d") != std::string::npos;
  return !has_blank || !name.ends_with("_backward") || position != 1;
}

bool launches_a_kernel(const c10::OperatorHandle& handle) {
  const bool only_calls_others =
      handle.hasKernelForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd) &&
      !handle.hasKernelForDispatchKey(c10::DispatchKey::CPU);
  return !only_calls_others && !is_view(handle.schema()) &&
         handle.schema().name().find("empty") == std::string::npos;
}

/// A call is of one of LibTorch's operators, or of one of Harrow's fusions, which reads all its operands.
std::unique_ptr<at::ObserverContext> enter(const at::RecordFunction& call) {
  if (counter().open != nullptr) return nullptr;
  const std::optional<c10::OperatorName> name = call.operator_name();
  const auto handle = name ? c10::Dispatcher::singleton().findSchema(*name) : std::nullopt;
  if (handle ? !launches_a_kernel(*handle) : !std::string_view(call.name()).starts_with("harrow_"))
    return nullptr;
  counter().open = &call;
  ++counter().count.calls;
  for (size_t i = 0; i < call.inputs().size(); ++i)
    counter().count.bytes += !handle || is_read(handle->schema(), i) ? bytes_of(call.inputs()[i]) : 0;
  return nullptr;
}

void leave(const at::RecordFunction& call, at::ObserverContext* /*context*/) {
  if (counter().open != &call) return;
  counter().open = nullptr;
  for (const c10::IValue& result : call.outputs()) counter().count.bytes += bytes_of(result);
}

}  // namespace

extern "C" void begin_counting_calls() {
  counter() = {.handle = at::addThreadLocalCallback(
                   at::RecordFunctionCallback(enter, leave).needsInputs(true).needsOutputs(true))};
}

extern "C" CallCount end_counting_calls() {
  at::removeCallback(counter().handle);
  return counter().count;
}
