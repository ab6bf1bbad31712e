#include "support/text.h"

#include <gtest/gtest.h>

#include "testing/scratch.h"

namespace harrow {
namespace {

using namespace std::string_literals;

TEST(Text, DecodesMarksAndLineEnds) {
  EXPECT_EQ(decode_text("\xEF\xBB\xBFx\r\ny\rz\n", "f"), "x\ny\nz\n");
  EXPECT_EQ(decode_text("\xFF\xFEx\0\xE9\0\r\0\n\0\x3D\xD8\x00\xDE"s, "f"), "x\u00E9\n\U0001F600");
  EXPECT_EQ(decode_text("\xFE\xFF\0x"s, "f"), "x");
}

TEST(Text, NamesTheLineWhereUtf16IsDamaged) {
  for (const std::string& end : {"y"s, "\x3D\xD8y\0"s})  // half a unit, and half a pair
    EXPECT_THAT([&] { decode_text("\xFF\xFEx\0\n\0"s + end, "f"); },
                testing::rejects_with("f:2: this UTF-16"));
}

TEST(Text, ParsesOnlyWholeFiniteNumbers) {
  EXPECT_EQ(parse_number("+1.5e-1"), 0.15);
  EXPECT_EQ(parse_number("-.5"), -0.5);
  EXPECT_EQ(parse_number("3."), 3);
  EXPECT_EQ(parse_number("1e-999"), 0);
  for (const char* text : {"", "+", "+-1", "1,5", "1x", "nan", "inf", "1e999", "0x10"})
    EXPECT_FALSE(parse_number(text)) << text;
}

TEST(Text, KeepsUsersTextHarmless) {
  EXPECT_EQ(shell_word("runs/a-1"), "runs/a-1");
  EXPECT_EQ(shell_word("it's $HOME"), R"('it'\''s $HOME')");
  EXPECT_EQ(excerpt("a\x1b[2J"), R"('a\x1b[2J')");
}

TEST(Text, Abbreviates) {
  EXPECT_EQ(abbreviate(999), "999");
  EXPECT_EQ(abbreviate(999.6), "1k");
  EXPECT_EQ(abbreviate(1'254'000), "1.25M");
}

TEST(Text, ARadiusIsWrittenAsPeopleWriteIt) {
  for (const auto& [radius, text] : {std::pair(0.03, "0.03"),
                                     {8.0 / 255, "8/255"},
                                     {0.5 / 255, "0.5/255"},
                                     {1.0 / 3, "1/3"},
                                     {1e-9, "1e-09"},
                                     {4, "4"}})
    EXPECT_EQ(radius_text(radius), text);
}

}  // namespace
}  // namespace harrow
