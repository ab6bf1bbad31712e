#pragma once

#include <initializer_list>
#include <utility>

#include "torch/aten.h"
#include "torch/kernels/elements.h"

// Element-wise work in one kernel. Such a fusion is written once: the CPU runs it as compiled here, and NVRTC
// compiles its text for a GPU. So it may name only its parameters, and what torch/kernels/numbers.h has.

/// HARROW_FUSION(kSum, (float a, float b) { return a + b; });
#define HARROW_FUSION(name, ...)                                             \
  constexpr ::harrow::Fusion name = ::harrow::Fusion::of<(+[] __VA_ARGS__)>( \
      "harrow_" #name, "namespace harrow { inline auto fusion" #__VA_ARGS__ "}")

namespace harrow {

/// A function from floats to a float, or to Both.
struct Fusion {
  const char* name;
  const char* text;
  size_t arity;
  /// Takes `count` values of each argument.
  void (*apply)(const float* const* arguments, float* first, float* second, int count);

  template <auto Function>
  static constexpr Fusion of(const char* name, const char* text) {
    constexpr size_t kArity = arity_of(Function);
    static_assert(kArity + 2 <= kernels::Elements::kMostParts);
    return {name, text, kArity, [](const float* const* arguments, float* first, float* second, int count) {
              apply_to_each<Function>(arguments, first, second, count, std::make_index_sequence<kArity>());
            }};
  }

 private:
  template <typename Result, typename... Parameters>
  static constexpr size_t arity_of(Result (* /*function*/)(Parameters...)) {
    return sizeof...(Parameters);
  }

  template <auto Function, size_t... Place>
  [[gnu::flatten]] static void apply_to_each(const float* const* __restrict arguments, float* first,
                                             float* second, int count,
                                             std::index_sequence<Place...> /*places*/) {
#pragma omp simd
    for (int i = 0; i < count; ++i) put(Function(arguments[Place][i]...), first[i], second[i]);
  }

  static void put(float result, float& first, float& /*second*/) { first = result; }
  static void put(Both results, float& first, float& second) {
    first = results.first;
    second = results.second;
  }
};

/// The fusion's arguments are `operands`, which broadcast, and then `constants`. An undefined operand is 0.
/// It computes in float32, on tensors of that, of bfloat16 or of bytes. The result is a new tensor of the
/// operands' widest type, and lies in memory as the first of them does.
at::Tensor fused(const Fusion& fusion, std::initializer_list<at::Tensor> operands,
                 std::initializer_list<float> constants = {});

/// The same into tensors that exist, and may be among the operands. The `second` may be undefined.
void fused_into(const at::Tensor& first, const at::Tensor& second, const Fusion& fusion,
                std::initializer_list<at::Tensor> operands, std::initializer_list<float> constants = {});

}  // namespace harrow
