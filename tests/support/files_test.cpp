#include "support/input_file.h"
#include "support/output_file.h"
#include "testing/scratch.h"

namespace harrow::testing {
namespace {

using namespace std::string_literals;

/// `printf hello | gzip -n`
std::string packed_hello() {
  return "\x1f\x8b\x08\0\0\0\0\0\0\x03\xcb\x48\xcd\xc9\xc9\x07\0\x86\xa6\x10\x36\x05\0\0\0"s;
}

TEST(InputFile, IsUnpackedUnderEitherName) {
  const Scratch scratch;
  scratch.write("a.txt.gz", packed_hello());
  scratch.write("b.txt", "plain");
  EXPECT_EQ(read_input(scratch / "a.txt"), "hello");
  EXPECT_EQ(read_input(scratch / "a.txt.gz"), "hello");
  EXPECT_EQ(read_input(scratch / "b.txt.gz"), "plain");
  EXPECT_EQ(read_input(scratch.write("twice", packed_hello() + packed_hello())), "hellohello");
  EXPECT_EQ(estimate_input_size(scratch / "a.txt"), 5);
}

TEST(InputFile, EveryTruncationIsRefused) {
  const Scratch scratch;
  for (size_t size = 2; size < packed_hello().size(); ++size) {
    EXPECT_THAT([&] { read_input(scratch.write("cut.gz", packed_hello().substr(0, size))); },
                rejects_with("cut short"));
  }
}

TEST(InputFile, FaultsAreNamed) {
  const Scratch scratch;
  EXPECT_THAT([&] { read_input(scratch / "absent"); }, rejects_with("absent: cannot read: No such file"));
  EXPECT_THAT([&] { read_input(scratch / "."); }, rejects_with("Is a directory"));
  EXPECT_THAT([&] { read_input(scratch.write("lfs", "version https://git-lfs.example/spec")); },
              rejects_with("git lfs pull"));
}

TEST(OutputFile, ReplacesWholeAndLeavesNothingElse) {
  const Scratch scratch;
  publish_file(scratch / "file", "a longer text");
  publish_file(scratch / "file", "short");
  EXPECT_EQ(read_input(scratch / "file"), "short");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(scratch / "."), {}), 1);
  EXPECT_THROW(publish_file(scratch / "absent/file", "x"), MachineError);
}

}  // namespace
}  // namespace harrow::testing
