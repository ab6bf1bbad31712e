#include "spec/instances.h"

#include "testing/scratch.h"

namespace harrow::testing {
namespace {

TEST(Instances, OrdinaryVariantsNameTheSameFiles) {
  const Scratch scratch;
  scratch.write("onnx/a b.onnx.gz", "");
  scratch.write("p.vnnlib", "");
  for (const char* text : {
           "onnx/a b.onnx,p.vnnlib,60",
           "./onnx/a b.onnx.gz,onnx/../p.vnnlib\n\n",
           "\xEF\xBB\xBFMy suite\r\nmodel;spec;timeout\r\n\"onnx/a b.onnx\";p.vnnlib;1,5\r\n;;\r\n",
           "onnx\\a b.onnx\tp.vnnlib\t60\n",
           "seconds,Property,Network\n60,p.vnnlib,onnx/a b.onnx\n",
           ",vnnlib,note,onnx\n0,p.vnnlib,,onnx/a b.onnx\n",
       }) {
    const std::vector<Instance> rows = read_instance_list(scratch.write("list.csv", text));
    ASSERT_EQ(rows.size(), 1) << text;
    EXPECT_EQ(rows[0].onnx_path, scratch / "onnx/a b.onnx.gz") << text;
    EXPECT_EQ(rows[0].vnnlib_path, scratch / "p.vnnlib") << text;
  }
}

TEST(Instances, AListMayHoldSpecsAlone) {
  const Scratch scratch;
  for (const char* text : {"p.vnnlib,5\nq.vnnlib\n", "timeout,spec\n5,p.vnnlib\n0,q.vnnlib\n"}) {
    const std::vector<Instance> rows =
        read_instances(std::array{scratch / "m.onnx", scratch.write("specs.csv", text)});
    ASSERT_EQ(rows.size(), 2);
    EXPECT_EQ(rows[0].timeout, 5);
    EXPECT_EQ(rows[1].onnx_path, scratch / "m.onnx");
    EXPECT_EQ(rows[1].vnnlib_path, scratch / "q.vnnlib");
  }
  EXPECT_THAT(read_instance_list(scratch.write("specs.csv", "p.vnnlib")).at(0).error,
              ::testing::HasSubstr("MODEL LIST.csv"));
}

TEST(Instances, ABadRowKeepsItsPlace) {
  const Scratch scratch;
  const std::vector<Instance> rows =
      read_instance_list(scratch.write("list.csv", "a.onnx,p,1\n\nlonely\nb.onnx,p,1\n"));
  ASSERT_EQ(rows.size(), 3);
  EXPECT_THAT(rows[1].error, ::testing::HasSubstr("list.csv:3: expected MODEL,SPEC"));
  EXPECT_EQ(rows[2].onnx, "b.onnx");
}

TEST(Instances, ARowMayNameSeveralNetworks) {
  const Scratch scratch;
  const std::vector<Instance> rows = read_instance_list(scratch.write(
      "list.csv",
      "\"[('g', 'it\\'s, new.onnx'), (\"\"f\"\", './old.onnx'),]\",p,1\n\"[('f' 'a.onnx')]\",p,1\n"));
  EXPECT_EQ(rows.at(0).models(),
            (ModelFiles{{"f", scratch / "old.onnx"}, {"g", scratch / "it's, new.onnx"}}));
  EXPECT_THAT(rows.at(1).error, ::testing::HasSubstr("list.csv:2: expected several models"));
}

TEST(Instances, ArgumentsAreListsOrAModelAndSpecs) {
  const Scratch scratch;
  using Paths = std::vector<std::filesystem::path>;
  const std::filesystem::path list = scratch.write("list.csv", "a.onnx,p,1\nb.onnx,p,1\n");
  EXPECT_EQ(read_instances(Paths{list, list}).size(), 4);
  EXPECT_EQ(read_instances(Paths{"m.onnx", "a.vnnlib", "b.vnnlib"}).back().vnnlib, "b.vnnlib");
  EXPECT_THAT([] { read_instances(Paths{"a.vnnlib", "m.onnx"}); }, rejects_with("the model comes first"));
  EXPECT_THAT([] { read_instances(Paths{"m.onnx"}); }, rejects_with("needs at least one spec"));
  EXPECT_THAT([&] { read_instances(Paths{scratch.write("empty.csv", "model,spec\n")}); },
              rejects_with("no instances"));
}

}  // namespace
}  // namespace harrow::testing
