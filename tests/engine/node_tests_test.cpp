// Holds the engines to the tests of single nodes that the onnx package ships.

#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <set>

#include "engine/choice.h"
#include "engine/ort/replayer.h"
#include "engine/simd/layout.h"
#include "harrow/error.h"
#include "model/onnx/proto.h"
#include "support/input_file.h"

namespace harrow::testing {
namespace {

namespace fs = std::filesystem;
using Values = std::vector<float>;

constexpr int kNodeLanes = 4;

struct NodeTest {
  onnx::ModelProto model;
  std::vector<onnx::TensorProto> inputs;
  Values expected;
};

/// Throws Unsupported for a test whose data are not tensors of numbers.
NodeTest read_test(const fs::path& folder) {
  NodeTest test;
  require(test.model.ParseFromString(read_input(folder / "model.onnx")), "no model");
  const auto read = [&](const char* kind, const onnx::ValueInfoProto& info, size_t position) {
    onnx::TensorProto tensor;
    require(info.type().has_tensor_type() &&
                tensor.ParseFromString(
                    read_input(folder / fmt::format("test_data_set_0/{}_{}.pb", kind, position))),
            "no tensor");
    tensor.set_name(info.name());
    return tensor;
  };
  for (const onnx::ValueInfoProto& input : test.model.graph().input())
    test.inputs.push_back(read("input", input, test.inputs.size()));
  size_t position = 0;
  for (const onnx::ValueInfoProto& output : test.model.graph().output()) {
    const Floats values = read_constant(read("output", output, position++)).as_reals();
    test.expected.insert(test.expected.end(), values->begin(), values->end());
  }
  return test;
}

/// The test with its first `searched` inputs as the model's, and the others as weights. Lane 0 has the test's
/// own values, and each further lane has them rotated by one more place.
struct Variant {
  Variant(const NodeTest& test, size_t searched) {
    onnx::ModelProto proto = test.model;
    onnx::GraphProto& graph = *proto.mutable_graph();
    graph.mutable_input()->DeleteSubrange(static_cast<int>(searched),
                                          graph.input_size() - static_cast<int>(searched));
    for (const onnx::TensorProto& weights : std::span(test.inputs).subspan(searched))
      *graph.add_initializer() = weights;
    for (size_t i = 0; i < searched; ++i) {
      require(read_constant(test.inputs[i]).size() > 0, "an empty input");
      auto& dimensions =
          *graph.mutable_input(static_cast<int>(i))->mutable_type()->mutable_tensor_type()->mutable_shape();
      dimensions.Clear();
      for (const std::int64_t size : test.inputs[i].dims()) dimensions.add_dim()->set_dim_value(size);
    }
    if (searched == 0) {
      onnx::ValueInfoProto& unused = *graph.add_input();
      unused.set_name("unused");
      unused.mutable_type()->mutable_tensor_type()->set_elem_type(onnx::TensorProto::FLOAT);
      unused.mutable_type()->mutable_tensor_type()->mutable_shape();
      points.resize(kNodeLanes);
    }
    for (int lane = 0; lane < kNodeLanes; ++lane) {
      for (const onnx::TensorProto& input : std::span(test.inputs).first(searched)) {
        const Floats values = read_constant(input).as_reals();
        std::ranges::rotate_copy(*values, values->begin() + lane % std::ssize(*values),
                                 std::back_inserter(points));
      }
    }
    model.emplace(parse_model(proto.SerializeAsString(), "model.onnx"));
    require(model->graph.has_value(), "{}", model->obstacle);
  }

  std::optional<Model> model;
  Values points;
};

/// To ONNX's own relative tolerance, with an absolute one for float32's rounding in sums.
template <typename Expected>
bool close(std::span<const float> actual, const Expected& expected) {
  double largest = 0;
  for (const double value : expected)
    largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  return std::ranges::equal(actual, expected, [&](double mine, double theirs) {
    return mine == theirs || (std::isnan(mine) && std::isnan(theirs)) ||
           std::abs(mine - theirs) <= 1e-3 * std::abs(theirs) + 1e-5 * largest + 1e-7;
  });
}

/// Each further lane is held to ONNX Runtime where that can run it and gets lane 0 right, and else to the
/// same engine on that lane alone. Throws Unsupported where the engine follows ONNX Runtime away from the
/// test.
bool is_right(const Variant& variant, const Values& expected, Engine& engine) {
  const size_t inputs = variant.points.size() / kNodeLanes;
  const auto width = static_cast<size_t>(engine.dimensions().outputs);
  Values outputs(kNodeLanes * width);
  engine.evaluate({.lanes = kNodeLanes, .inputs = variant.points, .outputs = outputs});
  std::vector<Values> others(kNodeLanes, Values(width));
  for (size_t lane = 0; lane < kNodeLanes; ++lane) {
    engine.evaluate({.lanes = 1,
                     .inputs = std::span(variant.points).subspan(lane * inputs, inputs),
                     .outputs = others[lane]});
  }
  try {
    const Replayer replayer(std::make_shared<const Model>(variant.model.value()));
    for (size_t lane = 0; lane < kNodeLanes; ++lane) {
      const std::span point = std::span(variant.points).subspan(lane * inputs, inputs);
      const std::vector<double> results =
          flatten(replayer.run(replayer.shape_inputs(std::vector<double>(point.begin(), point.end()))));
      if (lane == 0 && !close(expected, results)) {
        require(!close(others[0], results), "ONNX Runtime fails this test too");
        break;
      }
      others[lane].assign(results.begin(), results.end());
    }
  } catch (const InputError& refusal) {
    SUCCEED() << refusal.what();
  }
  others[0] = expected;
  bool right = true;
  for (size_t lane = 0; lane < kNodeLanes; ++lane) {
    const size_t given = variant.model.value().has_open_sizes ? std::min(width, others[lane].size()) : width;
    right = right && close(std::span(outputs).subspan(lane * width, given), others[lane]);
  }
  return right;
}

enum class Verdict : std::uint8_t { kNotPassed, kPassed, kWrong };

Verdict try_variant(const fs::path& folder, size_t most_searched, const Hardware& hardware) {
  try {
    const NodeTest test = read_test(folder);
    const Variant variant(test, std::min(most_searched, test.inputs.size()));
    if (!variant.model.value().graph) return Verdict::kPassed;
    const Graph& graph = *variant.model.value().graph;
    if (!is_right(variant, test.expected, *make_engine("torch", graph, hardware))) return Verdict::kWrong;
    for (const simd::Layout layout : {simd::Layout::kLanes, simd::Layout::kChannels}) {
      if (!is_right(variant, test.expected, *simd::make_engine(graph, layout, hardware.pool)))
        return Verdict::kWrong;
    }
    return Verdict::kPassed;
  } catch (const Unsupported&) {
    return Verdict::kNotPassed;
  } catch (const InputError&) {
    return Verdict::kNotPassed;
  }
}

/// Every variant that can be lowered must be right: with all inputs searched, with the first, and with none.
TEST(NodeTests, WhatIsLoweredIsRight) {
  if (!fs::exists(ONNX_NODE_TESTS)) GTEST_SKIP() << "the onnx package has no " ONNX_NODE_TESTS;
  ThreadPool pool(1);
  std::set<std::string> wrong;
  int passed = 0;
  int total = 0;
  for (const fs::directory_entry& test : fs::directory_iterator(ONNX_NODE_TESTS)) {
    Verdict worst = Verdict::kNotPassed;
    for (const size_t searched : {SIZE_MAX, size_t{1}, size_t{0}}) {
      const Verdict verdict = try_variant(test, searched, {pool});
      if (verdict == Verdict::kWrong)
        wrong.insert(fmt::format("{}/{}", test.path().filename().string(), std::min<size_t>(searched, 9)));
      worst = std::max(worst, verdict);
    }
    passed += worst == Verdict::kPassed ? 1 : 0;
    ++total;
  }
  EXPECT_THAT(wrong, ::testing::IsEmpty()) << fmt::format("{}", fmt::join(wrong, " "));
  const std::string count = fmt::format("{} of the {}", passed, total);
  EXPECT_NE(read_input(HARROW_SOURCE_DIR "/docs/inputs.md").find(count), std::string::npos)
      << "the manual must say " << count;
}

}  // namespace
}  // namespace harrow::testing
