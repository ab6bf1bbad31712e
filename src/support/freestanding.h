#pragma once

// NVRTC compiles the headers of the GPU's kernel at run time, with no standard library. They include nothing
// but each other and this, and call only the C functions on floats that CUDA has built in.

#ifdef __CUDACC_RTC__
#define HARROW_UNROLL _Pragma("unroll")
#else
#include <math.h>  // NOLINT(modernize-deprecated-headers): the names outside std
#define HARROW_UNROLL
#endif

namespace harrow::freestanding {

#ifdef __CUDACC_RTC__
inline float infinity() {
  return __int_as_float(0x7F800000);
}

inline float cos_pi(float turns) {
  return cospif(turns);
}
#else
inline float infinity() {
  return INFINITY;
}

inline float cos_pi(float turns) {
  return cosf(static_cast<float>(M_PI) * turns);
}
#endif

/// As those of std.
template <typename T>
T min(T left, T right) {
  return right < left ? right : left;
}

template <typename T>
T max(T left, T right) {
  return left < right ? right : left;
}

inline float clamp(float value, float lower, float upper) {
  return min(max(value, lower), upper);
}

}  // namespace harrow::freestanding
