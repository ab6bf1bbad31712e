#pragma once

// Put before a function whose loops the compiler vectorizes. On x86 it is then compiled once more for AVX2
// and FMA, and the loader picks. The compiler may fuse a product and a sum there, so use it only where that
// changes no result.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define HARROW_VECTORIZED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define HARROW_VECTORIZED
#endif
