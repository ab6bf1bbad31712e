#include "data/raster.h"

#include <gmock/gmock.h>

#include "support/random.h"
#include "support/tensors.h"

namespace harrow {
namespace {

TEST(Raster, AnyLevelsOutlastAPngFile) {
  Random random(1);
  for (const auto& [frame, count] :
       {std::pair(Frame{1, 3, 5}, 15), {{3, 2, 4, false}, 24}, {{3, 2, 4, true}, 24}, {{}, 1}, {{}, 70000}}) {
    Levels levels(count);
    std::ranges::generate(levels, [&] { return random.below(256); });
    EXPECT_EQ(decode_levels(encode_png(levels, frame), frame, count), levels);
  }
}

TEST(Raster, AJpegFileKeepsEachChannelOfAPlainColour) {
  for (const Frame& frame : {Frame{1, 9, 20}, {3, 9, 20, false}, {3, 9, 20, true}}) {
    Levels levels(frame.channels * frame.height * frame.width);
    for (size_t i = 0; i < levels.size(); ++i) levels[i] = 40 + 80 * frame.channel_of(i);
    const Levels decoded = decode_levels(encode_jpeg(levels, frame), frame, levels.size());
    for (size_t i = 0; i < levels.size(); ++i) ASSERT_NEAR(decoded[i], levels[i], 2);
  }
}

TEST(Frame, IsFoundInShapesOfImages) {
  const auto sizes = [](const Shape& shape) {
    const Frame frame = frame_of(shape, has_channels_last(shape, Layout::kAuto));
    return Shape{frame.channels, frame.height, frame.width};
  };
  EXPECT_EQ(sizes({1, 30, 20, 3}), (Shape{3, 30, 20}));
  EXPECT_EQ(sizes({1, 784, 1}), (Shape{1, 28, 28}));
  EXPECT_EQ(sizes({3072}), (Shape{3, 32, 32}));
  for (const Shape& other : {Shape{1, 1, 1, 5}, {1, 9}, {2, 3, 8, 8}, {1, 5, 8, 8}})
    EXPECT_EQ(sizes(other), (Shape{0, 0, 0}));
}

}  // namespace
}  // namespace harrow
