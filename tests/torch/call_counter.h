#pragma once

// Counts the kernels that LibTorch runs for the calling thread.
//
// A *call* is one of an operator that has a kernel of its own, whatever that calls in turn. Views and
// allocations are none. Its bytes are those of the tensors that it reads and writes.
extern "C" {

struct CallCount {
  double calls;
  double bytes;
};

void begin_counting_calls();
CallCount end_counting_calls();
}
