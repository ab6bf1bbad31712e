#include <cstdint>
#include <cstdlib>

#include "fuzzers/readers.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it by this name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  static const char* const reader = std::getenv("HARROW_READER");
  harrow::testing::feed_reader(reader != nullptr ? reader : "spec",
                               {reinterpret_cast<const char*>(data), size});
  return 0;
}
