#include "engine/self_test.h"

#include <fmt/ranges.h>

#include <array>

#include "harrow/error.h"

namespace harrow {

void run_self_test(const std::string& engine, const Hardware& hardware) {
  // A convolution and a product, since a GPU has a library for each. Small whole numbers make it exact.
  const Graph graph{{
      {op::Input{}, {}, {3}},
      {op::Reshape{}, {0}, {1, 1, 1, 3}},
      {op::Conv{share({2, -1}), share({1}), {.kernel = {1, 2}}}, {1}, {1, 1, 1, 2}},
      {op::Unary{op::Unary::Kind::kRelu}, {2}, {1, 1, 1, 2}},
      {op::Reshape{}, {3}, {2}},
      {op::Dense{share({3, 5}), share({4})}, {4}, {1}},
  }};
  const std::array<float, 3> input = {2, 1, 7};
  const std::array<float, 4> expected = {16, 6, -3, 0};  // the output, and then its gradient
  const std::array<float, 1> weight = {1};
  std::array<float, 4> actual{};
  make_engine(engine, graph, hardware)
      ->evaluate({1, input, std::span(actual).first(1), std::span(actual).subspan(1), weight});
  if (actual != expected)
    throw MachineError(fmt::format("the {} engine computes {} where {} is right", engine, actual, expected));
}

}  // namespace harrow
