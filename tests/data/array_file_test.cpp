#include "data/array_file.h"

#include "data/arrays.h"
#include "support/random.h"
#include "testing/scratch.h"

namespace harrow::testing {
namespace {

TEST(ArrayFile, GivesAnySampleAsItWasWritten) {
  const Scratch scratch;
  Random random(1);
  for (const ElementType type : element_types()) {
    const auto count = static_cast<std::int64_t>(1 + random.below(20));
    const Shape shape = std::vector<Shape>{{}, {3}, {2, 1, 4}}[random.below(3)];
    std::vector<double> values(count * element_count(shape));
    std::ranges::generate(values, [&] { return random.uniform(0, 100); });
    Shape whole = shape;
    whole.insert(whole.begin(), count);
    ArrayFile file(scratch.write("a.npy", encode_array(make_tensor("", type, whole, values))));
    for (int draw = 0; draw < 5; ++draw) {
      const auto index = static_cast<std::int64_t>(random.below(count));
      const std::span part = std::span(values).subspan(index * element_count(shape), element_count(shape));
      EXPECT_EQ(file.sample("array", index), make_tensor("array", type, shape, part));
    }
    EXPECT_THAT([&] { file.sample("array", count); }, rejects_with("has no sample"));
  }
}

TEST(ArrayFile, NoticesThatItsFileHasChanged) {
  const Scratch scratch;
  const std::string bytes = encode_array(make_tensor("", ElementType::kUint8, {2}, std::vector{1.0, 2.0}));
  ArrayFile file(scratch.write("a.npy", bytes));
  scratch.write("a.npy", bytes + "3");
  EXPECT_THAT([&] { file.sample("array", 0); }, rejects_with("has changed"));
}

}  // namespace
}  // namespace harrow::testing
