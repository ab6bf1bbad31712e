// What a CUDA graph needs of a chunk, shown on the CPU by watching every operator that LibTorch runs.

#include <ATen/record_function.h>
#include <gmock/gmock.h>

#include <set>
#include <sstream>

#include "model/model.h"
#include "stepper/random_lanes.h"
#include "testing/model_maker.h"
#include "torch/engine/torch_engine.h"
#include "torch/stepper/tensor_stepper.h"

namespace harrow::testing {
namespace {

/// Each operator's name, with the shapes of its tensors and the values of its other arguments.
std::vector<std::string>& trace() {
  static std::vector<std::string> operators;
  return operators;
}

std::unique_ptr<at::ObserverContext> note_operator(const at::RecordFunction& call) {
  std::ostringstream line;
  line << call.name();
  for (const c10::IValue& input : call.inputs()) {
    if (input.isTensor() && input.toTensor().defined()) line << ' ' << input.toTensor().sizes();
    if (input.isScalar() || input.isIntList()) line << ' ' << input;
  }
  trace().push_back(line.str());
  return nullptr;
}

std::vector<std::string> trace_of(const std::function<void()>& work) {
  trace().clear();
  const at::CallbackHandle handle =
      at::addGlobalCallback(at::RecordFunctionCallback(note_operator).needsInputs(true));
  work();
  at::removeCallback(handle);
  return trace();
}

/// The operators that hand a value to the host, or whose result's shape depends on values.
auto reads_back() {
  return ::testing::ContainsRegex(
      "^aten::(item|_local_scalar_dense|is_nonzero|equal|nonzero|masked_select|_?unique|index )");
}

/// Has every operation that a Graph can have.
Graph graph_of_everything() {
  ModelMaker maker;
  std::string x = maker.node("Transpose", {maker.input({1, 6, 6, 2})}, {{"perm", Shape{0, 3, 1, 2}}});
  x = maker.node("Relu",
                 {maker.node("Conv", {x, maker.weights({3, 2, 2, 2})}, {{"pads", Shape{1, 0, 0, 1}}})});
  for (const char* pool : {"MaxPool", "AveragePool"})
    x = maker.node(pool, {x}, {{"kernel_shape", Shape{2, 2}}});
  x = maker.node("MatMul", {x, maker.node("Sign", {x})});
  for (const char* function : {"LeakyRelu", "Sin", "Cos", "Tanh", "Sigmoid", "Log", "Exp", "Sqrt"})
    x = maker.node(function, {x});
  x = maker.node("Clip", {x, maker.constant({}, {0.1F})});
  for (const char* binary : {"Max", "Div", "Mul"}) x = maker.node(binary, {x, maker.node("ReduceSum", {x})});
  x = maker.node("Flatten", {maker.node("Pad", {x, maker.integers({0, 0, 0, 1, 0, 0, 0, 0})})});
  return parse_model(
             maker.finish({maker.node("Softmax", {maker.node("MatMul", {x, maker.weights({60, 4})})})}), "m")
      .graph.value();
}

TEST(Chunk, TheWatcherSeesAReadByTheHost) {
  EXPECT_THAT(trace_of([] { EXPECT_EQ(at::zeros({1}).item<float>(), 0); }),
              ::testing::Contains(reads_back()));
}

class Chunks : public ::testing::TestWithParam<std::string_view> {};

TEST_P(Chunks, ReadNothingBackAndAreTheSameWhateverTheLanesHold) {
  const Graph graph = graph_of_everything();
  std::set<size_t> operations;
  for (const Node& node : graph.nodes) operations.insert(node.operation.index());
  ASSERT_EQ(operations.size(), std::variant_size_v<Operation>);

  const std::unique_ptr<Engine> engine = make_torch_engine(graph, 1, -1);
  TensorStepper stepper(*engine, 1);
  Lanes lanes(200, engine->dimensions().inputs);
  add_a_view(lanes);
  Coverage coverage = coverage_for(graph, GetParam());
  Random random(1);
  const Chunk chunk{2};
  std::vector<std::vector<std::string>> traces;
  for (const float fresh_share : {1.0F, 0.0F, 0.05F}) {
    refill_at_random(lanes, engine->dimensions(), fresh_share, random);
    stepper.launch(lanes, chunk, coverage);
    coverage.admit(stepper.finish().observation);
    traces.push_back(trace_of([&] { stepper.run_chunk(chunk); }));
  }
  EXPECT_THAT(traces[0], ::testing::Contains(::testing::HasSubstr("convolution_backward")));
  for (const std::string& line : traces[0]) EXPECT_THAT(line, ::testing::Not(reads_back()));
  EXPECT_TRUE(traces[0] == traces[1] && traces[0] == traces[2]);
}

INSTANTIATE_TEST_SUITE_P(Under, Chunks, ::testing::ValuesIn(CriterionChoice::kNames),
                         [](const auto& criterion) { return std::string(criterion.param); });

}  // namespace
}  // namespace harrow::testing
