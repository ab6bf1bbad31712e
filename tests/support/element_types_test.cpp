#include "support/element_types.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "support/random.h"

namespace harrow {
namespace {

TEST(ElementTypes, RoundAsTheProcessorDoes) {
  Random random(1);
  for (int trial = 0; trial < 50'000; ++trial) {
    const double value = random.normal() * std::pow(10.0, random.uniform(-45, 30)) / 3;
    ASSERT_EQ(nearest_value(ElementType::kFloat32, value), static_cast<float>(value));
    const double small = random.normal() * std::pow(10.0, random.uniform(-9, 4)) / 3;
    ASSERT_EQ(nearest_value(ElementType::kFloat16, small), static_cast<double>(static_cast<_Float16>(small)));
  }
}

TEST(ElementTypes, NeighboursEncloseAValueAndSurviveStorage) {
  Random random(2);
  for (const ElementType type : element_types()) {
    EXPECT_EQ(type_named(to_string(type)), type);
    EXPECT_EQ(type_of_onnx_code(onnx_code(type)), type);
    for (int trial = 0; trial < 200; ++trial) {
      const double value = random.uniform() / 3.0;
      ASSERT_TRUE(value_below(type, value) <= value && value <= value_above(type, value));
      std::array<std::byte, 8> element{};
      const double wild = random.normal() * std::pow(10.0, random.uniform(-3, 50));
      write_elements(type, {&wild, 1}, element.data());
      double back = 0;
      read_elements(type, element.data(), {&back, 1});
      ASSERT_EQ(back, nearest_value(type, wild));
    }
  }
  EXPECT_EQ(nearest_value(ElementType::kUint8, 300), 255);
  EXPECT_EQ(nearest_value(ElementType::kInt32, NAN), 0);
}

}  // namespace
}  // namespace harrow
