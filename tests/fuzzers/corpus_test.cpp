#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "fuzzers/readers.h"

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

INSTANTIATE_TEST_SUITE_P(Readers, Corpus, ::testing::Values("spec", "list", "job", "array", "onnx"),
                         [](const auto& reader) { return reader.param; });

}  // namespace
}  // namespace harrow::testing
