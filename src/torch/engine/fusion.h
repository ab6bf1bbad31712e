#pragma once

#include <cmath>
#include <initializer_list>
#include <utility>

#include "torch/aten.h"

// Element-wise work in one kernel. Such a fusion is written once: the CPU runs it as compiled here, and
// LibTorch compiles its text for a GPU. So it may name only its parameters, the helpers below, expf, fabsf
// and sqrtf.

/// HARROW_FUSION(kSum, (float a, float b) { return a + b; });
#define HARROW_FUSION(name, ...)                                             \
  constexpr ::harrow::Fusion name = ::harrow::Fusion::of<(+[] __VA_ARGS__)>( \
      "harrow_" #name, HARROW_HELPERS(HARROW_AS_TEXT) "template <typename T> T harrow_" #name #__VA_ARGS__)

#define HARROW_AS_TEXT(...) #__VA_ARGS__
#define HARROW_AS_CODE(...) __VA_ARGS__

// clang-format off
#define HARROW_HELPERS(form) form(                                                            \
  /* NaN stays NaN. */                                                                        \
  inline float at_least(float x, float low) { return x < low ? low : x; }                     \
  inline float within(float x, float low, float high) { return at_least(x > high ? high : x, low); } \
  inline float sign_of(float x) { return (x > 0 ? 1.0F : 0.0F) - (x < 0 ? 1.0F : 0.0F); }     \
  inline float finite_or_zero(float x) { return x - x == 0 ? x : 0; }                         \
  /* From 0 at -reach to 1 at +reach. */                                                      \
  inline float ramp(float x, float reach) {                                                   \
    return reach > 0 ? within(0.5F + x / (2 * reach), 0, 1) : x > 0 ? 1.0F : 0.0F;            \
  })
// clang-format on

namespace harrow {

HARROW_HELPERS(HARROW_AS_CODE)

/// A function from floats to a float.
struct Fusion {
  const char* name;
  const char* text;
  size_t arity;
  /// Takes `count` values of each argument.
  void (*apply)(const float* const* arguments, float* results, int count);

  template <auto Function>
  static constexpr Fusion of(const char* name, const char* text) {
    constexpr size_t kArity = arity_of(Function);
    return {name, text, kArity, [](const float* const* arguments, float* results, int count) {
              apply_to_each<Function>(arguments, results, count, std::make_index_sequence<kArity>());
            }};
  }

 private:
  template <typename... Parameters>
  static constexpr size_t arity_of(float (* /*function*/)(Parameters...)) {
    return sizeof...(Parameters);
  }

  template <auto Function, size_t... Place>
  [[gnu::flatten]] static void apply_to_each(const float* const* __restrict arguments, float* results,
                                             int count, std::index_sequence<Place...> /*places*/) {
#pragma omp simd
    for (int i = 0; i < count; ++i) results[i] = Function(arguments[Place][i]...);
  }
};

/// The fusion's arguments are `operands`, which broadcast, and then `constants`. It computes in float32. The
/// result is a new tensor of the operands' widest type, and lies in memory as the first of them does.
at::Tensor fused(const Fusion& fusion, std::initializer_list<at::Tensor> operands,
                 std::initializer_list<float> constants = {});

}  // namespace harrow
