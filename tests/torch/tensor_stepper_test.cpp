// What a GPU needs of the tensor stepper, shown on the CPU by watching LibTorch's operators and allocations.

#include "torch/stepper/tensor_stepper.h"

#include <c10/core/CPUAllocator.h>

#include <set>

#include "call_counter.h"
#include "model/model.h"
#include "stepper/random_lanes.h"
#include "support/input_file.h"
#include "support/machine.h"
#include "testing/model_maker.h"
#include "torch/engine/torch_engine.h"
#include "torch/watcher.h"

namespace harrow::testing {
namespace {

/// Has every operation that a Graph can have.
Graph graph_of_everything() {
  ModelMaker maker(20);
  std::string x = maker.node("Transpose", {maker.input({1, 6, 6, 2})}, {{"perm", Shape{0, 3, 1, 2}}});
  x = maker.node("Relu",
                 {maker.node("Conv", {x, maker.weights({3, 2, 2, 2})}, {{"pads", Shape{1, 0, 0, 1}}})});
  x = maker.node("MaxPool", {x}, {{"kernel_shape", Shape{1, 2}}, {"dilations", Shape{1, 2}}});
  x = maker.node("AveragePool", {x}, {{"kernel_shape", Shape{3, 1}}});
  x = maker.node("MatMul", {x, maker.node("Sign", {x})});
  for (const char* function : {"LeakyRelu", "Sin", "Cos", "Tanh", "Sigmoid", "Log", "Exp", "Sqrt"})
    x = maker.node(function, {x});
  x = maker.node("MatMul", {maker.node("Softmax", {maker.node("MatMul", {x, x})}), x});
  x = maker.node("LayerNormalization", {x, maker.weights({4})});
  for (const char* gate : {"Gelu", "HardSwish"}) x = maker.node(gate, {x});
  x = maker.node("Conv", {maker.node("Mul", {x, maker.node("Sigmoid", {x})}), maker.weights({3, 3, 1, 1})});
  const std::vector<std::string> top = maker.nodes("TopK", {x, maker.integers({2})}, {}, 2);
  const std::string code = maker.node("Gather", {maker.weights({4}), top[1]});
  x = maker.node(
      "Concat",
      {top[0], maker.node("Slice", {x, maker.integers({1}), maker.integers({2}), maker.integers({3})}),
       maker.node("GatherElements", {x, maker.node("Cast", {code}, {{"to", 7}})}, {{"axis", 3}})},
      {{"axis", 3}});
  x = maker.node("Gather", {x, maker.integers({3, 0, 4, 2})}, {{"axis", 3}});
  x = maker.node("Clip", {x, maker.constant({}, {0.1F})});
  for (const char* binary : {"Max", "Div", "Mul"}) x = maker.node(binary, {x, maker.node("ReduceSum", {x})});
  x = maker.node("Flatten", {maker.node("Pad", {x, maker.integers({0, 0, 0, 1, 0, 0, 0, 0})})});
  return parse_model(
             maker.finish({maker.node("Softmax", {maker.node("MatMul", {x, maker.weights({60, 4})})})}), "m")
      .graph.value();
}

Graph perceptron(const Shape& widths) {
  ModelMaker maker;
  return parse_model(maker.finish({maker.perceptron(widths)}), "m").graph.value();
}

/// A stepper with lanes of its own.
struct Rig {
  Rig(const Graph& graph, int count, std::string_view criterion = "firing")
      : engine(make_torch_engine(graph, 1, -1)),
        lanes(count, graph.inputs()),
        coverage(coverage_for(graph, criterion)) {}

  void run(const Chunk& chunk, float fresh_share) {
    refill_at_random(lanes, engine->dimensions(), fresh_share, random);
    stepper.launch(lanes, chunk, coverage);
    coverage.admit(stepper.finish().observation);
  }

  std::unique_ptr<Engine> engine;
  Lanes lanes;
  Coverage coverage;
  TensorStepper stepper{*engine, {}};
  Random random{1};
};

CallCount count_of(Rig& rig, const Chunk& chunk) {
  begin_counting_calls();
  rig.stepper.run_chunk(chunk);
  return end_counting_calls();
}

TEST(Watcher, SeesAReadByTheHostAndCountsOnlyOwnCalls) {
  const auto work = [] { EXPECT_EQ(at::zeros({1}).item<float>(), 0); };
  EXPECT_THAT(operators_of(work), ::testing::Contains(reads_back()));
  EXPECT_EQ(count_own_calls(work), 2);
}

class Chunks : public ::testing::TestWithParam<std::string_view> {};

TEST_P(Chunks, ReadNothingBackAndAreTheSameWhateverTheLanesHold) {
  const Graph graph = graph_of_everything();
  std::set<size_t> operations;
  for (const Node& node : graph.nodes) operations.insert(node.operation.index());
  ASSERT_EQ(operations.size(), std::variant_size_v<Operation>);

  Rig rig(graph, 200, GetParam());
  add_a_view(rig.lanes);
  const Chunk chunk{2};
  std::vector<std::vector<OperatorCall>> traces;
  for (const float fresh_share : {1.0F, 0.0F, 0.05F}) {
    EXPECT_THAT(operators_of([&] { rig.run(chunk, fresh_share); }),
                ::testing::Each(::testing::Not(reads_back())));
    traces.push_back(operators_of([&] { rig.stepper.run_chunk(chunk); }));
  }
  EXPECT_THAT(traces[0], ::testing::Contains(::testing::Field(&OperatorCall::line,
                                                              ::testing::HasSubstr("convolution_backward"))));
  EXPECT_TRUE(traces[0] == traces[1] && traces[0] == traces[2]);
  EXPECT_EQ(rig.stepper.reshapings(), 1);
}

TEST_P(Chunks, TakeOneCopyEachWayAndSoDoesARead) {
  Rig rig(perceptron({6, 20, 3}), 300, GetParam());
  add_a_view(rig.lanes);
  std::vector<PointRequest> requests;
  requests.reserve(rig.lanes.count());
  for (int lane = 0; lane < rig.lanes.count(); ++lane) requests.push_back({lane, lane % 2 == 0});
  DeviceCounts counts;
  for (int chunk = 1; chunk <= 5; ++chunk) {
    rig.run({3}, chunk == 1 ? 1 : 0.5F);
    rig.stepper.read(requests);
    rig.stepper.report(counts);
    ASSERT_EQ(std::pair(counts.chunks, counts.copies),
              (std::pair<std::int64_t, std::int64_t>(chunk, 4 * chunk)));
  }
}

INSTANTIATE_TEST_SUITE_P(Under, Chunks, ::testing::ValuesIn(CriterionChoice::kNames),
                         [](const auto& criterion) { return std::string(criterion.param); });

/// The operators whose CUDA code takes a number of kernels that does not grow with the batch, does not wait
/// for the device, and gives the same bits each time under LibTorch's deterministic algorithms. The CPU shows
/// none of that, so read an operator's CUDA code before you add it. im2col and col2im, for one, loop over the
/// batch.
constexpr std::string_view kFitForGpus =
    " _scaled_dot_product_flash_attention_for_cpu_backward argmax ceil detach empty_strided gelu "
    "gelu_backward "
    "hardswish hardswish_backward hardtanh_backward "
    "scaled_dot_product_attention silu silu_backward "
    "sum_to_size "
    "trunc zero abs add addcdiv addcmul addmm all amax amin arange argsort avg_pool2d "
    "avg_pool2d_backward bitwise_and "
    "bitwise_right_shift bitwise_xor cat chunk clamp clamp_max clamp_min clone constant_pad_nd contiguous "
    "conv2d convolution_backward copy cos div empty empty_like eq exp expand expand_as fill flatten fmax "
    "full gather ge gt index_add index_copy index_fill index_select isfinite isnan le leaky_relu "
    "linalg_vector_norm log logical_and logical_or lt mT masked_fill matmul max maximum mean "
    "minimum mm mul nan_to_num narrow ne neg new_empty new_full new_zeros ones_like permute pow reciprocal "
    "relu remainder reshape rsqrt scatter scatter_add scatter_reduce select sigmoid sign sin slice "
    "slice_backward softmax "
    "split split_with_sizes sqrt square squeeze stack sub sum t tanh to unbind unflatten unfold unsqueeze "
    "view where "
    "zeros zeros_like ";

TEST(TensorStepper, CallsOnlyOperatorsThatAreFitForGpus) {
  const Graph graph = graph_of_everything();
  std::set<std::string> names;
  const auto note = [&](const std::function<void()>& work) {
    for (const auto& [line, nested] : operators_of(work)) {
      if (nested || line.starts_with("harrow_")) continue;
      const std::string name = line.substr(0, line.find(' ')).substr(std::string_view("aten::").size());
      names.insert(name.substr(0, name.find_last_not_of('_') + 1));
    }
  };
  for (const std::string_view criterion : CriterionChoice::kNames) {
    Rig rig(graph, 40, criterion);
    add_a_view(rig.lanes);
    note([&] {
      for (const bool plain : {false, true}) rig.run({.steps = 2, .coarse = plain, .sharp_bends = plain}, 1);
      rig.stepper.read(std::array{PointRequest{0, true}});
    });
  }
  for (const Norm norm : {Norm::kLinf, Norm::kL2, Norm::kL1, Norm::kL0}) {
    Rig rig(graph, 8);
    refill_at_random(rig.lanes, rig.engine->dimensions(), 1, rig.random);
    for (Lane& lane : rig.lanes.all)
      lane.box = rig.lanes.boxes.add(with_random_ball(rig.lanes.boxes[lane.box], norm, rig.random));
    rig.lanes.trim_tables(0);
    note([&] { rig.stepper.launch(rig.lanes, {1}, rig.coverage); });
  }
  EXPECT_THAT(names, ::testing::IsSupersetOf(
                         {"hardtanh_backward", "silu", "scatter_add", "argsort", "linalg_vector_norm"}));
  for (const std::string& name : names)
    EXPECT_NE(kFitForGpus.find(' ' + name + ' '), std::string::npos) << "it calls " << name;
}

TEST(TensorStepper, KeepsMapsChannelsLastFromAGreyImageOn) {
  ModelMaker maker;
  std::string x = maker.node("Conv", {maker.input({1, 1, 9, 9}), maker.weights({4, 1, 2, 2})},
                             {{"dilations", Shape{2, 2}}});
  x = maker.node("MaxPool", {x}, {{"kernel_shape", Shape{3, 3}}, {"strides", Shape{2, 2}}});
  Rig rig(parse_model(maker.finish({maker.node("Flatten", {x})}), "m").graph.value(), 5);
  const std::vector<OperatorCall> calls = operators_of([&] { rig.run({1}, 1); });
  for (const char* start : {"aten::conv2d [5, 1, 9, 9] [4, 1, 2, 2] channels last",
                            "aten::convolution_backward [5, 4, 7, 7] channels last"})
    EXPECT_THAT(calls,
                ::testing::Contains(::testing::Field(&OperatorCall::line, ::testing::StartsWith(start))));
}

TEST(TensorStepper, CallsNoOperatorForEachLane) {
  const auto calls_for = [](int lanes) {
    Rig rig(graph_of_everything(), lanes);
    rig.run({2}, 1);
    return count_own_calls([&] {
      rig.run({2}, 1);
      rig.stepper.read(std::vector<PointRequest>(lanes, {0, true}));
    });
  };
  EXPECT_EQ(calls_for(200), calls_for(2000));
}

TEST(TensorStepper, TakesAtMostFortyFiveCallsForAStepOnAcasXu) {
  const std::filesystem::path suites = environment_variable("HARROW_SUITES");
  if (suites.empty()) GTEST_SKIP() << "HARROW_SUITES is not set";
  const std::filesystem::path file = suites / "acasxu/onnx/ACASXU_run2a_1_1_batch_2000.onnx";
  Rig rig(parse_model(read_input(file), file).graph.value(), 1);
  MarginFunction first_is_greatest{.alternative_ends = {4}};
  for (int other = 1; other < 5; ++other) {
    first_is_greatest.terms.insert(first_is_greatest.terms.end(), {{false, 0, 1}, {false, other, -1}});
    first_is_greatest.rows.push_back({2 * other, 0});
  }
  rig.lanes.all[0] = {rig.lanes.boxes.add({std::vector(5, 0.0F), std::vector(5, 1.0F)}),
                      rig.lanes.margin_functions.add(first_is_greatest),
                      {Start::Move::kScatter}};
  rig.lanes.fresh = {0};
  rig.stepper.launch(rig.lanes, {1}, rig.coverage);
  const auto calls_for = [&](int steps) { return count_of(rig, {steps}).calls; };
  const double step = calls_for(9) - calls_for(8);
  EXPECT_THAT(step, ::testing::AllOf(::testing::Gt(20), ::testing::Le(45)));
  EXPECT_LE(calls_for(8) - 8 * step, 36);  // a chunk's schedule and coverage
}

/// What `block` adds to a step in bfloat16, in calls and in passes over its input of this `shape`.
std::pair<double, double> cost_of(const Shape& shape,
                                  const std::function<std::string(ModelMaker&, std::string)>& block,
                                  bool sharp = true) {
  const auto step_with = [&](int blocks, int lanes) {
    ModelMaker maker(20);
    std::string x = maker.input(shape);
    for (int i = 0; i < blocks; ++i) x = block(maker, x);
    Rig rig(parse_model(maker.finish({maker.node("ReduceSum", {x})}), "m").graph.value(), lanes, "none");
    const Chunk chunk{.coarse = true, .sharp_bends = sharp};
    rig.lanes.all.assign(
        lanes,
        {rig.lanes.boxes.add({std::vector(rig.lanes.inputs, 0.0F), std::vector(rig.lanes.inputs, 1.0F)}),
         rig.lanes.margin_functions.add({{{false, 0, 1}}, {{1, 0}}, {1}}),
         {Start::Move::kScatter}});
    for (int lane = 0; lane < lanes; ++lane) rig.lanes.fresh.push_back(lane);
    rig.stepper.launch(rig.lanes, chunk, rig.coverage);
    return count_of(rig, chunk);
  };
  const auto bytes_of_lane = [&](int blocks) {
    return step_with(blocks, 3).bytes - step_with(blocks, 2).bytes;
  };
  return {step_with(3, 2).calls - step_with(2, 2).calls,
          (bytes_of_lane(3) - bytes_of_lane(2)) / (2.0 * static_cast<double>(element_count(shape)))};
}

TEST(TensorStepper, TakesOneKernelEachWayBetweenTwoConvolutions) {
  const auto block = [](ModelMaker& maker, const std::string& x) {
    const std::string statistic = maker.weights({8}, 1, 2);
    std::string y = maker.node("Conv", {x, maker.weights({8, 8, 3, 3})}, {{"pads", Shape{1, 1, 1, 1}}});
    y = maker.node("Relu",
                   {maker.node("BatchNormalization", {y, statistic, statistic, statistic, statistic})});
    return maker.node("Relu", {maker.node("Add", {maker.node("Conv", {y, maker.weights({8, 8, 1, 1})}), x})});
  };
  for (const bool sharp : {true, false}) {
    const auto [calls, passes] = cost_of({1, 8, 6, 6}, block, sharp);
    EXPECT_EQ(calls, 8);
    EXPECT_NEAR(passes, 20, 0.5);
  }
}

TEST(TensorStepper, FusesATransformersLayers) {
  const auto [calls, passes] = cost_of({1, 32, 16}, [](ModelMaker& maker, const std::string& x) {
    const auto dense = [&](const std::string& from, std::int64_t width) {
      return maker.node("Add",
                        {maker.node("MatMul", {from, maker.weights({16, width})}), maker.weights({width})});
    };
    std::string y =
        dense(maker.node("LayerNormalization", {x, maker.weights({16}), maker.weights({16})}), 48);
    y = maker.node("Transpose", {maker.node("Reshape", {y, maker.integers({32, 3, 2, 8})})},
                   {{"perm", Shape{1, 2, 0, 3}}});
    y = maker.node("Attention", maker.nodes("Split", {y}, {{"num_outputs", 3}}, 3));
    y = maker.node("Reshape", {maker.node("Transpose", {y}, {{"perm", Shape{0, 2, 1, 3}}}),
                               maker.integers({1, 32, 16})});
    return maker.node("Add", {maker.node("Gelu", {dense(y, 16)}), x});
  });
  EXPECT_LE(calls, 13);
  EXPECT_LE(passes, 47);
}

TEST(TensorStepper, SkipsTheGradientOfLanesThatHaveAllHit) {
  for (const float offset : {1e3F, -1e3F}) {
    Rig rig(perceptron({6, 20, 3}), 1);
    rig.lanes.all[0] = {rig.lanes.boxes.add({std::vector(6, 0.0F), std::vector(6, 1.0F)}),
                        rig.lanes.margin_functions.add({{{false, 0, 1}}, {{1, offset}}, {1}}),
                        {Start::Move::kScatter}};
    rig.lanes.fresh = {0};
    const auto calls =
        operators_of([&] { rig.stepper.launch(rig.lanes, {.ends_at_hits = true}, rig.coverage); });
    const auto is_backward = [](const OperatorCall& call) { return call.line.starts_with("aten::mm "); };
    EXPECT_EQ(std::ranges::any_of(calls, is_backward), offset < 0);
  }
}

TEST(TensorStepper, TakesTheSameStepsWhereItIsToldThatBendsAreSharp) {
  const auto margins_after = [](bool is_told) {
    Rig rig(perceptron({6, 20, 3}), 100);
    refill_at_random(rig.lanes, rig.engine->dimensions(), 1, rig.random);
    for (Lane& lane : rig.lanes.all) lane.annealing.first.bends = 0;
    rig.stepper.launch(rig.lanes, {.steps = 6, .sharp_bends = is_told}, rig.coverage);
    return rig.stepper.finish().best_margins;
  };
  EXPECT_THAT(margins_after(true), ::testing::Pointwise(::testing::FloatNear(1e-5F), margins_after(false)));
}

TEST(TensorStepper, ForeseesItsNextStepAndALinearModelsGain) {
  Rig rig(perceptron({6, 3}), 1);
  rig.lanes.all[0] = {rig.lanes.boxes.add({std::vector(6, -1.0F), std::vector(6, 2.0F)}),
                      rig.lanes.margin_functions.add({{{false, 0, 1}}, {{1, 0}}, {1}}),
                      {.seed = rig.lanes.seeds.add(std::vector(6, 0.8F))},
                      {0.4F, 16}};
  rig.lanes.fresh = {0};
  rig.stepper.launch(rig.lanes, {.looks_ahead = true}, rig.coverage);
  const Outcome first = rig.stepper.finish();
  rig.lanes.fresh.clear();
  rig.stepper.launch(rig.lanes, {}, rig.coverage);
  EXPECT_NEAR(rig.stepper.finish().best_margins[0], first.best_margins[0] + first.gains_ahead.at(0), 1e-5);
  EXPECT_EQ(rig.stepper.read(std::array{PointRequest{0, false}})[0], *first.positions_ahead.at(0));
}

TEST(TensorStepper, KeepsOnlyTheFirstLaneThatReachesACell) {
  Rig rig(perceptron({6, 20, 3}), 300);
  refill_at_random(rig.lanes, rig.engine->dimensions(), 1, rig.random);
  std::ranges::fill(rig.lanes.all, Lane(rig.lanes.all[0]));
  for (const int expected : {1, 0}) {  // the host admits nothing, so it is the device that remembers
    rig.stepper.launch(rig.lanes, {1, false}, rig.coverage);
    const std::vector<std::uint8_t>& novel = rig.stepper.finish().observation.novel;
    EXPECT_EQ(novel[0], expected);
    EXPECT_EQ(std::ranges::count(novel, 1), expected);
  }
}

TEST(TensorStepper, MergesItsMapWithTheSharedCellsBothWays) {
  Rig rig(perceptron({6, 20, 3}), 300);
  std::vector<std::uint8_t> cells(rig.coverage.map.size(), 0);
  std::fill_n(cells.begin(), 10, 1);
  rig.coverage.shared.cells = cells;
  rig.run({1, false}, 1);
  const std::span<const std::uint8_t> news = rig.coverage.map.cells();
  EXPECT_THAT(news.first(10), ::testing::Each(0));
  EXPECT_THAT(std::span(cells).first(10), ::testing::Each(1));
  EXPECT_TRUE(std::ranges::equal(std::span(cells).subspan(10), news.subspan(10)));
  EXPECT_GT(rig.coverage.map.covered(), 5);
}

/// While it lives, LibTorch's allocations fail as on a full GPU once `left` are used up.
class ScarceMemory : public c10::Allocator {
 public:
  explicit ScarceMemory(int left) : left_(left) { c10::SetCPUAllocator(this, kPriority); }
  ~ScarceMemory() override { c10::SetCPUAllocator(real_, kPriority); }

  c10::DataPtr allocate(size_t bytes) override {
    TORCH_CHECK_WITH(OutOfMemoryError, left_-- > 0, "full");
    return real_->allocate(bytes);
  }
  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }
  [[nodiscard]] bool ran_out() const { return left_ < 0; }

 private:
  static constexpr std::uint8_t kPriority = 1;

  c10::Allocator* real_ = c10::GetCPUAllocator();
  int left_;
};

TEST(TensorStepper, ReportsRunningOutOfMemoryWhereverThatHappens) {
  const Graph graph = perceptron({2, 3, 2});
  for (int allowed = 0;; ++allowed) {
    const ScarceMemory memory(allowed);
    try {
      Rig rig(graph, 8);
      std::vector<float> values(2);
      rig.engine->evaluate({1, values, values});
      rig.run({1}, 1);
      rig.stepper.read(std::array{PointRequest{0, true}});
    } catch (const OutOfDeviceMemory&) {
      continue;
    }
    EXPECT_FALSE(memory.ran_out());
    EXPECT_GT(allowed, 50);
    break;
  }
}

}  // namespace
}  // namespace harrow::testing
