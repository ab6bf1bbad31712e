#include "options/job_file.h"

#include "options/option_table.h"
#include "testing/scratch.h"

namespace harrow::testing {
namespace {

Options options_in(const std::filesystem::path& file) {
  Options options;
  read_job_file(file, options);
  return options;
}

TEST(JobFile, TakesTheFormsThatPeopleWrite) {
  const Scratch scratch;
  const Options options = options_in(scratch.write(
      "jobs/a.ini",
      "\xEF\xBB\xBF; a job\r\n[run]\r\nInput = lists\\a.csv\r\ninput = \"b #1.csv\" # quoted\r\n"
      "per_spec=1e3\r\n  time : 2.5 ; seconds\r\nkeep-going = Yes\r\nout = here"));
  EXPECT_THAT(options.inputs,
              ::testing::ElementsAre(scratch / "jobs/lists/a.csv", scratch / "jobs/b #1.csv"));
  EXPECT_EQ(options.out, scratch / "jobs/here");
  EXPECT_EQ(options.per_spec, 1000);
  EXPECT_EQ(options.time, 2.5);
  EXPECT_TRUE(options.keep_going);
}

TEST(JobFile, FaultsNameTheLine) {
  const Scratch scratch;
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"tiem = 1", "a.ini:2: unknown key 'tiem'"},
      {"time = 1,5", "a.ini:2: time: expected a number"},
      {"seed = 2", "a.ini:2: seed is set a second"},
      {"engine = fast", "one of auto, simd, torch, ort"},
      {"time", "expected KEY = VALUE"},
      {std::string("expected = a\0\0b", 15), "a.ini:2: this line has a zero byte"},
      {"per-spec = 1.5", "a whole number"},
  };
  for (const auto& fault : faults) {
    EXPECT_THAT([&] { options_in(scratch.write("a.ini", "seed = 1\n" + fault.first)); },
                rejects_with(fault.second));
  }
}

TEST(JobFile, WhatIsWrittenReadsBack) {
  const Scratch scratch;
  const Options options{.inputs = {"/a \"b\" ;c.onnx", "/it's.vnnlib "},
                        .time = 0.1,
                        .keep_going = true,
                        .seed = UINT64_MAX,
                        .strategy = "paper"};
  const Options read = options_in(scratch.write("a.ini", job_file_text(options)));
  EXPECT_EQ(read.inputs, options.inputs);
  EXPECT_EQ(read.seed, options.seed);
  EXPECT_EQ(job_file_text(read), job_file_text(options));
}

TEST(Options, ValuesFromAProgramAreCheckedLikeFlags) {
  EXPECT_THAT([] { validate({.per_spec = 0}); }, rejects_with("--per-spec"));
  EXPECT_THAT([] { validate({.strategy = "Paper"}); }, rejects_with("--strategy"));
  EXPECT_THAT([] { validate({.resume = true}); }, rejects_with("--out"));
}

TEST(Options, AFileWithoutANameIsRefused) {
  for (const auto files : {&Options::inputs, &Options::expected}) {
    Options options;
    options.*files = {"", "a.csv"};
    EXPECT_THROW(validate(options), InputError);
  }
}

}  // namespace
}  // namespace harrow::testing
