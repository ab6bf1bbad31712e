#include "support/csv.h"

#include <gmock/gmock.h>

#include "support/random.h"

namespace harrow {
namespace {

using BinEnumerator = std::vector<std::vector<std::string>>;

BinEnumerator cells_of(std::string_view text) {
  BinEnumerator cells;
  for (const CsvRecord& record : parse_csv(text)) cells.push_back(record.cells);
  return cells;
}

TEST(Csv, DetectsTheDelimiter) {
  const BinEnumerator expected = {{"a", "b", "1"}, {"c", "d", "2"}};
  for (const char* text :
       {"a,b,1\nc,d,2", "a;b;1\nc;d;2\n", "a\tb\t1\nc\td\t2", "sep=;\n a ; b ;1;;\n\n;;\n# note\nc;d;2"}) {
    EXPECT_EQ(cells_of(text), expected) << text;
  }
  EXPECT_EQ(cells_of("a;b;1,5"), (BinEnumerator{{"a", "b", "1,5"}}));
}

TEST(Csv, AnUnclosedQuoteSpoilsOnlyItsOwnLine) {
  const std::vector<CsvRecord> records = parse_csv("a,b\n\"c,d\n\"e\",f\n");
  ASSERT_EQ(records.size(), 3);
  EXPECT_TRUE(records[1].unclosed_quote);
  EXPECT_EQ(records[2].line, 3);
  EXPECT_THAT(records[2].cells, ::testing::ElementsAre("e", "f"));
}

TEST(Csv, AFormulaStaysText) {
  EXPECT_EQ(csv_text_cell("=1+1"), "'=1+1");
  EXPECT_EQ(csv_text_cell("@a,b"), "\"'@a,b\"");
  EXPECT_EQ(csv_text_cell("a=b"), "a=b");
}

TEST(Csv, AnyTextSurvivesWritingAndReading) {
  Random random(1);
  const std::string_view letters = "ab,;\"\n\t #";
  for (int trial = 0; trial < 500; ++trial) {
    std::string text = "x";
    for (size_t i = random.below(8); i > 0; --i) text += letters[random.below(letters.size())];
    text += "y";
    const std::string line = "1," + csv_text_cell(text) + ",2\n";
    ASSERT_EQ(cells_of("a,b,c\nd,e,f\ng,h,i\nj,k,l\n" + line).back(),
              (std::vector<std::string>{"1", text, "2"}))
        << line;
  }
}

}  // namespace
}  // namespace harrow
