#pragma once

#include "torch/kernels/numbers.h"

// A GPU's memory is fast only if each thread moves up to 16 bytes at once. So a thread takes a *pack* of
// neighbouring elements, and computes on them in float32.
// NOLINTBEGIN(modernize-avoid-c-arrays): see support/freestanding.h
namespace harrow::kernels {

template <typename To, typename From>
To same_bits(From from) {
#ifdef __CUDACC_RTC__
  return reinterpret_cast<const To&>(from);
#else
  return __builtin_bit_cast(To, from);
#endif
}

/// The types of elements are float and these two.
struct Bfloat16 {
  Bfloat16() = default;
  explicit Bfloat16(float x) {
    const auto all = same_bits<unsigned>(x);
    bits = isnan(x) ? 0x7FC0 : (all + 0x7FFF + (all >> 16 & 1)) >> 16;  // a tie goes to the even one
  }
  explicit operator float() const { return same_bits<float>(unsigned{bits} << 16); }

  unsigned short bits;
};

/// It takes the whole part of a number up to 255, and 0 for a negative one or NaN.
struct Byte {
  Byte() = default;
  explicit Byte(float x) : bits(static_cast<int>(x > 0 ? x : 0)) {}
  explicit operator float() const { return bits; }

  unsigned char bits;
};

constexpr int kWidestPack = 8;

/// What the address of a pack of so many bytes must be a multiple of.
constexpr int alignment_of_pack(int bytes) {
  return bytes < 16 ? bytes : 16;
}

template <typename T, int Width>
struct alignas(alignment_of_pack(sizeof(T) * Width)) Pack {
  T at[Width];
};

/// Calls `work` with each place in a pack.
template <int Width, typename Work>
void each_of(const Work& work) {
#ifdef __CUDACC_RTC__
#pragma unroll
#else
#pragma omp simd
#endif
  for (int i = 0; i < Width; ++i) work(i);
}

/// `index` counts packs.
template <typename T, int Width>
Pack<float, Width> load(const void* first, long index = 0) {
  const Pack<T, Width> stored = static_cast<const Pack<T, Width>*>(first)[index];
  Pack<float, Width> values;
  each_of<Width>([&](int i) { values.at[i] = static_cast<float>(stored.at[i]); });
  return values;
}

template <typename T, int Width>
void store(const Pack<float, Width>& values, void* first, long index = 0) {
  Pack<T, Width> stored;
  each_of<Width>([&](int i) { stored.at[i] = T(values.at[i]); });
  static_cast<Pack<T, Width>*>(first)[index] = stored;
}

/// The threads that share one item of a kernel's work. On the CPU, that is one.
template <int Size>
struct Team {
  static constexpr int kSize = Size;

#ifdef __CUDACC_RTC__
  static int member() { return threadIdx.x % Size; }

  /// Of all members' `own`.
  static float sum(float own) {
    const unsigned members = ~0U >> (32 - Size) << (threadIdx.x % 32 - member());
    for (int apart = Size / 2; apart > 0; apart /= 2) own += __shfl_xor_sync(members, own, apart);
    return own;
  }
#else
  static int member() { return 0; }
  static float sum(float own) { return own; }
#endif
};

}  // namespace harrow::kernels
// NOLINTEND(modernize-avoid-c-arrays)
