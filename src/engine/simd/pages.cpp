#include "engine/simd/pages.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

namespace harrow::simd {
namespace {

constexpr size_t kHugePage = 2 << 20;
constexpr size_t kCacheLine = 64;

}  // namespace

void Pages::allocate(size_t bytes) {
  bytes_ = 0;
  memory_.reset();
  void* memory = nullptr;
  if (::posix_memalign(&memory, bytes >= kHugePage ? kHugePage : kCacheLine, bytes) != 0)
    throw std::bad_alloc();
  memory_.reset(memory);
  if (bytes >= kHugePage) ::madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  bytes_ = bytes;
}

float* thread_memory(size_t floats) {
  constexpr size_t kPageFloats = kHugePage / sizeof(float);
  thread_local Pages memory;
  thread_local size_t size = 0;
  if (floats > size) {
    const size_t rounded = (floats + kPageFloats - 1) / kPageFloats * kPageFloats;
    size = 0;
    std::fill_n(memory.at_least<float>(rounded), rounded, 0.0F);
    size = rounded;
  }
  return static_cast<float*>(memory.data());
}

}  // namespace harrow::simd
