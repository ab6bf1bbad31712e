#include "data/table.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <numeric>

#include "data/one_hot.h"
#include "harrow/error.h"
#include "support/random.h"

namespace harrow {
namespace {

using ::testing::ElementsAre;

/// A number of thousandths, with so many `decimals`.
std::string spelled(std::int64_t thousandths, int decimals, std::string_view separator, char mark) {
  std::string whole = std::to_string(std::abs(thousandths) / 1000);
  for (auto at = std::ssize(whole) - 3; at > 0; at -= 3) whole.insert(at, separator);
  const std::string fraction = fmt::format("{}{:03}", mark, std::abs(thousandths) % 1000);
  return (thousandths < 0 ? "-" : "") + whole + fraction.substr(0, decimals == 0 ? 0 : decimals + 1);
}

TEST(Table, NumbersInAnySpellingAreReadRightOrDoubted) {
  Random random(1);
  int doubted = 0;
  constexpr int kTrials = 2000;
  for (int trial = 0; trial < kTrials; ++trial) {
    const char mark = random.below(2) == 0 ? '.' : ',';
    const char delimiter = std::string_view(mark == '.' ? ",;\t" : ";\t")[random.below(mark == '.' ? 3 : 2)];
    const std::string separator = std::array{"", " ", "'", mark == '.' ? "," : "."}[random.below(4)];
    const std::array decimals = {static_cast<int>(random.below(4)), static_cast<int>(random.below(4))};
    const size_t reach = std::array<size_t, 3>{999'000, 999'000'000, 9'000'000'000}[random.below(3)];
    std::string text = fmt::format("a{}b\n", delimiter);
    std::vector<double> values;
    for (size_t cell = 0, cells = 2 * (1 + random.below(3)); cell < cells; ++cell) {
      const std::int64_t unit = std::array{1000, 100, 10, 1}[decimals[cell % 2]];
      const std::int64_t value =
          (static_cast<std::int64_t>(random.below(reach / 1000) * 1000 + random.below(1000)) - 5000) / unit *
          unit;
      values.push_back(static_cast<double>(value) / 1000);
      text += fmt::format("\"{}\"{}", spelled(value, decimals[cell % 2], separator, mark),
                          cell % 2 == 0 ? delimiter : '\n');
    }
    const CsvTable guessed(text, "t.csv");
    const CsvTable told(text, "t.csv", mark == '.' ? DecimalMark::kPoint : DecimalMark::kComma);
    for (size_t cell = 0; cell < values.size(); ++cell) {
      const std::string written = told.cells(static_cast<std::int64_t>(cell / 2)).at(cell % 2);
      ASSERT_EQ(told.fields()[cell % 2].number(written), values[cell]) << text;
      ASSERT_TRUE(told.fields()[cell % 2].spread.low <= values[cell] &&
                  values[cell] <= told.fields()[cell % 2].spread.high);
      const CsvTable::Field& field = guessed.fields()[cell % 2];
      ASSERT_TRUE(field.doubt || field.number(written) == values[cell]) << text;
    }
    if (!guessed.fields()[0].doubt) continue;
    ++doubted;
    EXPECT_THROW(guessed.check_mark(0), InputError);
  }
  EXPECT_GT(doubted, 0);
  EXPECT_LT(doubted, kTrials / 4);
}

TEST(Table, NoRowIsTakenForATitleOrAHeading) {
  for (const char* text :
       {"a,b\nb,b\na,c\n", "1,,\n1,2,3\n4,5,6\n", "# 1,2,x\nA2,3,x\nA3,4,y\n", "Title\n1,2\n3,4\n5,6\n"}) {
    const CsvTable table(text, "t.csv");
    EXPECT_FALSE(table.has_heading()) << text;
    EXPECT_EQ(table.rows(), 3) << text;
  }
}

TEST(Vocabulary, MatchesOnlyWhatCanMeanOneName) {
  const Vocabulary known(std::vector<std::string>{" Graz", "ab", "AB", "7", "nan", "A"});
  EXPECT_EQ(known.find("GRAZ"), 0);
  EXPECT_EQ(known.find("AB "), 2);
  EXPECT_EQ(known.find("007"), 3);
  EXPECT_EQ(known.find(""), 4);
  EXPECT_EQ(known.find("Ab"), std::nullopt);
  EXPECT_EQ(known.find("A+"), std::nullopt);
}

TEST(Flags, FindsJustTheGroupsAmongUnrelatedColumns) {
  constexpr std::int64_t kRows = 200;
  Random random(2);
  for (int trial = 0; trial < 100; ++trial) {
    std::vector<std::vector<std::uint32_t>> parts;
    std::uint32_t count = 0;
    while (parts.size() < 6) {
      std::vector<std::uint32_t>& part = parts.emplace_back(1 + random.below(4));
      std::iota(part.begin(), part.end(), count);
      count += part.size();
    }
    std::vector<std::uint32_t> inputs(count);
    std::iota(inputs.begin(), inputs.end(), 0);
    Flags flags(inputs, kRows);
    for (std::int64_t row = 0; row < kRows; ++row) {
      for (const std::vector<std::uint32_t>& part : parts) {
        if (part.size() > 1 || random.below(2) == 0) flags.set(part[random.below(part.size())], row);
      }
    }
    std::erase_if(parts, [](const std::vector<std::uint32_t>& part) { return part.size() == 1; });
    std::vector<std::vector<std::uint32_t>> found;
    for (const OneHot& group : flags.groups({})) found.push_back(group.inputs);
    EXPECT_EQ(found, parts);
  }
}

TEST(Flags, TakesTheShortestStemThatMakesAGroup) {
  const std::vector<std::string> names = {"home_owner", "home_town_A", "home_town_B", "home_town_C"};
  Flags flags(std::vector<std::uint32_t>{0, 1, 2, 3}, 3);
  flags.set(0, 0);
  flags.set(1, 0);
  flags.set(2, 1);
  const std::vector<OneHot> groups = flags.groups(names);
  ASSERT_EQ(groups.size(), 1);
  EXPECT_EQ(groups[0].name, "home_town");
  EXPECT_THAT(groups[0].inputs, ElementsAre(1, 2, 3));
  EXPECT_TRUE(groups[0].may_be_empty);
  EXPECT_FALSE(groups[0].is_proven);
}

}  // namespace
}  // namespace harrow
