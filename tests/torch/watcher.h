#pragma once

#include <ATen/record_function.h>
#include <gmock/gmock.h>

#include <sstream>

namespace harrow::testing {

/// One call of an operator of LibTorch's, or of a Fusion.
struct OperatorCall {
  /// Its name, with the shapes of its tensors and the values of its other arguments.
  std::string line;
  /// Another operator made the call, and not Harrow.
  bool nested = false;

  bool operator==(const OperatorCall&) const = default;
};

/// Autograd notes its steps too.
inline bool is_operator(const at::RecordFunction& call) {
  return call.operator_name() || std::string_view(call.name()).starts_with("harrow_");
}

inline std::vector<OperatorCall> operators_of(const std::function<void()>& work) {
  static std::vector<OperatorCall> calls;
  static int depth = 0;
  const auto enter = [](const at::RecordFunction& call) -> std::unique_ptr<at::ObserverContext> {
    if (!is_operator(call)) return nullptr;
    std::ostringstream line;
    line << call.name();
    for (const c10::IValue& input : call.inputs()) {
      if (input.isTensor() && input.toTensor().defined()) {
        line << ' ' << input.toTensor().sizes();
        if (input.toTensor().suggest_memory_format() == at::MemoryFormat::ChannelsLast)
          line << " channels last";
      }
      if (input.isScalar() || input.isIntList()) line << ' ' << input;
    }
    calls.push_back({line.str(), depth++ > 0});
    return nullptr;
  };
  const auto leave = [](const at::RecordFunction& call, at::ObserverContext* /*context*/) {
    depth -= is_operator(call) ? 1 : 0;
  };
  const at::CallbackHandle handle = at::addThreadLocalCallback(
      at::RecordFunctionCallback(enter, leave).needsInputs(true).scopes({at::RecordScope::FUNCTION}));
  work();
  at::removeCallback(handle);
  return std::exchange(calls, {});
}

/// Those that Harrow makes, views included.
inline std::int64_t count_own_calls(const std::function<void()>& work) {
  return std::ranges::count(operators_of(work), false, &OperatorCall::nested);
}

/// The operators that hand a value to the host, or whose result's shape depends on values.
inline auto reads_back() {
  return ::testing::Field(
      &OperatorCall::line,
      ::testing::ContainsRegex(
          "^aten::(item|_local_scalar_dense|is_nonzero|equal|nonzero|masked_select|_?unique|index )"));
}

}  // namespace harrow::testing
