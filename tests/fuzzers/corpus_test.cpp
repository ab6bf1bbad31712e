#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "fuzzers/model_mutator.h"
#include "fuzzers/readers.h"
#include "support/input_file.h"

namespace harrow::testing {
namespace {

class Corpus : public ::testing::TestWithParam<std::string> {};

/// A file named `valid-*` is a seed. The others once crashed the reader, or made it hang or grow.
TEST_P(Corpus, IsReadOrRefused) {
  int accepted = 0;
  for (const auto& file :
       std::filesystem::directory_iterator(HARROW_SOURCE_DIR "/tests/fuzzers/corpus/" + GetParam())) {
    SCOPED_TRACE(file.path());
    std::ostringstream bytes;
    bytes << std::ifstream(file.path(), std::ios::binary).rdbuf();
    const bool read = feed_reader(GetParam(), bytes.view());
    EXPECT_TRUE(read || !file.path().filename().native().starts_with("valid-"));
    accepted += read ? 1 : 0;
    for (size_t length = 0; length < bytes.view().size(); length += 1 + length / 16)
      feed_reader(GetParam(), bytes.view().substr(0, length));
  }
  EXPECT_GT(accepted, 0);
}

TEST(Models, ThatAreChangedAtRandomAreLoweredOrRefused) {
  const std::string seed = read_input(HARROW_SOURCE_DIR "/tests/fuzzers/corpus/onnx/valid-convolution");
  Random random(1);
  int accepted = 0;
  for (int trial = 0; trial < 500; ++trial)
    accepted += feed_reader("onnx", mutate_model(seed, random).value()) ? 1 : 0;
  EXPECT_GT(accepted, 100);
}

INSTANTIATE_TEST_SUITE_P(Readers, Corpus,
                         ::testing::Values("spec", "list", "job", "array", "table", "image", "nnet", "onnx"),
                         [](const auto& reader) { return reader.param; });

}  // namespace
}  // namespace harrow::testing
