// libFuzzer's entry points. HARROW_READER names the reader.

#include <cstdint>

#include "fuzzers/model_mutator.h"
#include "fuzzers/readers.h"
#include "support/machine.h"

namespace {

const std::string& reader() {
  static const std::string name = harrow::environment_variable("HARROW_READER");
  return name;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer chose these names.
extern "C" size_t LLVMFuzzerMutate(std::uint8_t* data, size_t size, size_t most);

extern "C" size_t LLVMFuzzerCustomMutator(std::uint8_t* data, size_t size, size_t most, unsigned seed) {
  harrow::Random random(seed);
  char* const text = reinterpret_cast<char*>(data);
  if (reader() == "onnx" && random.chance(0.7F)) {
    if (const auto model = harrow::testing::mutate_model({text, size}, random))
      return model->copy(text, most);
  }
  return LLVMFuzzerMutate(data, size, most);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  harrow::testing::feed_reader(reader(), {reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
