// The real streams and graphs of cuda.cpp, on stand-ins.

#include <gmock/gmock.h>

#include "torch/cuda/aten_cuda.h"
#include "torch/cuda/cuda.h"

namespace harrow::testing {
namespace {

using stand_in::CaptureFault;
using stand_in::libtorch;

class CudaCalls : public ::testing::Test {
 protected:
  CudaCalls() {
    libtorch = {};
    cuda::use(0, /*repeatable=*/false);
  }

  std::string run(cuda::Graph& graph, const std::function<void()>& work = [] { libtorch.multiply(); }) {
    std::string failure;
    stream->enqueue([&] { failure = graph.run(work); });
    return failure;
  }

  std::unique_ptr<cuda::Stream> stream = cuda::make_stream();
};

TEST_F(CudaCalls, ListTheArchitecturesInNvccsFlags) {
  EXPECT_THAT(cuda::architectures(), ::testing::ElementsAre("sm_90a", "compute_120"));
}

TEST_F(CudaCalls, GiveEachUserAStreamOfItsOwnAndKeepThoseThatAreGivenBack) {
  const auto handles_of_many = [] {
    std::set<cudaStream_t> handles = {libtorch.stream};
    std::vector<std::unique_ptr<cuda::Stream>> streams(100);
    for (std::unique_ptr<cuda::Stream>& one : streams) {
      one = cuda::make_stream();
      one->enqueue([&] {
        libtorch.multiply();
        handles.insert(libtorch.stream);
      });
    }
    return handles;
  };
  const std::set<cudaStream_t> first = handles_of_many();
  EXPECT_EQ(first.size(), 101);
  EXPECT_EQ(handles_of_many(), first);
  EXPECT_THAT(libtorch.workspaces, ::testing::IsEmpty());
}

TEST_F(CudaCalls, LetAGraphOutliveOtherGraphsAndStreams) {
  const std::unique_ptr<cuda::Graph> lasting = cuda::make_graph();
  for (int round = 0; round < 3; ++round) {
    const std::unique_ptr<cuda::Graph> passing = cuda::make_graph();
    for (cuda::Graph* graph : {passing.get(), passing.get(), lasting.get(), lasting.get()}) run(*graph);
    cuda::make_stream()->enqueue([] {});
  }
  EXPECT_TRUE(lasting->captured());
  EXPECT_EQ(libtorch.products, 12);
}

TEST_F(CudaCalls, CaptureNothingIfSoAsked) {
  const std::unique_ptr<cuda::Graph> graph = cuda::make_graph(/*captures=*/false);
  for (int round = 0; round < 3; ++round) EXPECT_EQ(run(*graph), "");
  EXPECT_FALSE(graph->captured());
  EXPECT_EQ(libtorch.products, 3);
}

TEST_F(CudaCalls, RunTheWorkOnceAndLeaveNoPoolWhereverACaptureFails) {
  for (const CaptureFault fault :
       {CaptureFault::kNone, CaptureFault::kAtBegin, CaptureFault::kAtEnd, CaptureFault::kAtInstantiation}) {
    for (const bool work_fails : {false, true}) {
      if (fault == CaptureFault::kNone && !work_fails) continue;
      SCOPED_TRACE(2 * static_cast<int>(fault) + work_fails);
      libtorch.capture_fault = fault;
      libtorch.products = 0;
      const auto work = [&] {
        libtorch.multiply();
        if (work_fails && stand_in::capturing()) throw c10::Error("no capture");
      };
      const std::unique_ptr<cuda::Graph> graph = cuda::make_graph();
      EXPECT_THAT((std::vector{run(*graph, work), run(*graph, work), run(*graph, work)}),
                  ::testing::ElementsAre("", "no capture", ""));
      EXPECT_EQ(libtorch.products, 3);
      for (const stand_in::Pools& pools : {libtorch.device_pools, libtorch.pinned_pools})
        EXPECT_TRUE(pools.open.empty() && pools.held.empty());
    }
  }
}

TEST_F(CudaCalls, TimeAlgorithmsOnlyWhereWorkNeedNotRepeat) {
  for (const bool repeatable : {false, true}) {
    cuda::use(0, repeatable);
    stand_in::LibTorch inside;
    run(*cuda::make_graph(), [&] { inside = libtorch; });
    EXPECT_EQ(inside.benchmark, !repeatable);
    EXPECT_EQ(inside.deterministic, repeatable);
    EXPECT_EQ(inside.deterministic_cudnn, repeatable);
    EXPECT_FALSE(inside.tf32 || libtorch.benchmark);
  }
}

}  // namespace
}  // namespace harrow::testing
