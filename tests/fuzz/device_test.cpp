// The worker at a GPU's pace, with steppers that behave as a device might.

#include <fmt/format.h>
#include <list>
#include <set>

#include "engine/simd/simd_engine.h"
#include "fuzz/test_rows.h"
#include "search/gradient_trust.h"
#include "testing/busy_helper.h"

namespace harrow::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

class DeviceStepper;

/// What all steppers share.
struct Device {
  /// Chunks wait until one is asked for. Then all run, the newest first.
  bool late = false;
  /// In lanes.
  int room = INT_MAX;
  /// Of launch(), finish() and read(), the call that runs out of memory.
  int failing_call = -1;
  /// What a coarse chunk adds to margins; nothing for no tensor cores.
  std::optional<float> coarse_error;
  /// Those that have had steps in float32, by their first lower bounds.
  std::set<float> fine_boxes;

  int calls = 0;
  int used = 0, most_used = 0;
  std::list<DeviceStepper*> waiting;
  size_t most_waiting = 0;
  int chunks = 0, finished = 0;
  /// Those with gradients, and those of them in float32, by their lanes.
  std::map<int, int> climbing_chunks, fine_chunks;
};

Device& device() {
  static Device one;
  return one;
}

constexpr int kBatchLanes = 64;
constexpr double kLaneBytes = 1e6;

class DeviceStepper : public Stepper {
 public:
  DeviceStepper(SimdEngine& engine, const Pace& pace)
      : Stepper(pace), inner_(make_fused_stepper(engine, pace)) {}
  ~DeviceStepper() override {
    device().waiting.remove(this);
    device().used -= taken_;
  }

  void launch(const Lanes& lanes, const Chunk& chunk, const Coverage& coverage) override {
    EXPECT_FALSE(work_) << "launched twice";
    Device& own = device();
    may_fail();
    if (taken_ == 0 && own.used + lanes.count() > own.room) throw OutOfDeviceMemory("no room");
    if (taken_ == 0) own.most_used = std::max(own.most_used, own.used += taken_ = lanes.count());
    ++own.chunks;
    if (chunk.gradients) ++own.climbing_chunks[lanes.count()];
    if (chunk.gradients && !chunk.coarse) {
      ++own.fine_chunks[lanes.count()];
      for (const int lane : lanes.fresh) own.fine_boxes.insert(lanes.boxes[lanes.all[lane].box].lower[0]);
    }
    coarse_.resize(lanes.count());
    for (const int lane : lanes.fresh) coarse_[lane] = false;
    if (chunk.coarse) coarse_.assign(lanes.count(), true);
    work_ = [this, &lanes, chunk, coverage] { inner_->launch(lanes, chunk, coverage); };
    own.waiting.push_front(this);
    own.most_waiting = std::max(own.most_waiting, own.waiting.size());
    if (!own.late) run_waiting();
  }

  Outcome& finish() override {
    may_fail();
    if (work_) run_waiting();
    ++device().finished;
    Outcome& outcome = inner_->finish();
    for (size_t lane = 0; lane < coarse_.size(); ++lane)
      outcome.best_margins[lane] += coarse_[lane] ? device().coarse_error.value_or(0) : 0;
    return outcome;
  }

  std::vector<std::vector<float>> read(std::span<const PointRequest> requests) override {
    EXPECT_FALSE(work_) << "read while it runs";
    may_fail();
    return inner_->read(requests);
  }

 private:
  static void may_fail() {
    if (device().calls++ == device().failing_call) throw OutOfDeviceMemory("just now");
  }

  static void run_waiting() {
    for (DeviceStepper* stepper : std::exchange(device().waiting, {}))
      std::exchange(stepper->work_, nullptr)();
  }

  std::unique_ptr<Stepper> inner_;
  std::function<void()> work_;
  std::vector<bool> coarse_;
  int taken_ = 0;
};

class OnADevice : public ::testing::Test {
 protected:
  OnADevice() {
    device() = {};
    rows.plan.budget.counts_work = true;  // so that nothing depends on the threads' timing
    rows.stepper_maker = [](Engine& engine, std::span<const ElementType> /*types*/,
                            const PaceRequest& /*request*/) {
      const Pace pace{.lanes = kBatchLanes,
                      .steps = 16,
                      .batches = 2,
                      .in_flight = 4,
                      .has_coarse_steps = device().coarse_error.has_value(),
                      .lane_bytes = kLaneBytes};
      return std::unique_ptr<Stepper>(
          std::make_unique<DeviceStepper>(dynamic_cast<SimdEngine&>(engine), pace));
    };
  }

  /// Each has a spec that needs a climb, and one that holds.
  void add_models(int count) {
    for (int seed = 1; seed <= count; ++seed) {
      rows.add(needle_model(seed), box_spec(8, 2, 0, 1, "(>= Y_0 -0.01)"));
      rows.add(needle_model(seed), box_spec(8, 2, 0, 1, "(>= Y_0 1)"));
    }
  }

  /// With its notices.
  WorkerOutput output_after(std::int64_t evaluations) {
    const std::unique_ptr<Worker> worker = rows.start();
    while (worker->counters().evaluations < evaluations && worker->advance() > 0) {
    }
    worker->settle();
    return worker->take_output();
  }

  TestRows rows;
};

TEST_F(OnADevice, ChunksThatEndLateAndOutOfOrderChangeNoResult) {
  add_models(5);
  rows.plan.stop.quota = 100;
  const auto results = [&](bool late) {
    device() = {.late = late};
    const std::unique_ptr<Worker> worker = rows.start();
    std::vector<Finding> findings = search(*worker, 200'000);
    return std::tuple(std::move(findings), worker->tallies(), worker->save());
  };
  const auto prompt = results(false);
  EXPECT_EQ(std::get<0>(prompt).size(), 500);
  EXPECT_TRUE(results(true) == prompt);
  EXPECT_EQ(device().most_waiting, 4);
}

TEST_F(OnADevice, OneModelAlwaysHasAChunkUnderWay) {
  rows.add(needle_model(), box_spec(8, 2, 0, 1, "(>= Y_0 1)"));
  const std::unique_ptr<Worker> worker = rows.start();
  for (int chunk = 1; chunk < 20; ++chunk) {
    ASSERT_GT(worker->advance(), 0);
    ASSERT_EQ(device().chunks - device().finished, std::min(chunk, 2));
  }
}

TEST_F(OnADevice, AHitInFlightIsFoundWhenTheRunEnds) {
  device().late = true;
  rows.add(needle_model(), box_spec(8, 2, 0, 1, "(and (>= X_0 0.9) (<= (+ X_1 X_2) 0.9))"));
  const std::unique_ptr<Worker> worker = rows.start();
  worker->advance();
  EXPECT_EQ(worker->take_output().findings.size(), 0);
  worker->settle();
  EXPECT_EQ(worker->take_output().findings.size(), 1);
}

TEST_F(OnADevice, RowsComeAndGoWhileItsChunksRun) {
  device().late = true;
  for (int row = 0; row < 3; ++row) rows.add(needle_model(), box_spec(8, 2, 0, 1, "(>= Y_0 1)"));
  const std::unique_ptr<Worker> worker = rows.make_worker();
  load(*worker, whole_rows(1));
  for (int chunk = 0; chunk < 3; ++chunk) worker->advance();
  load(*worker, whole_rows(1, 1));
  EXPECT_THAT(worker->busy_rows(), ::testing::ElementsAre(0));
  worker->assign(std::vector<Holding>{{0, 0.5}, {1, 0}, {2, 1}});
  EXPECT_EQ(device().chunks - device().finished, 2);
  search(*worker, 50'000);
  EXPECT_EQ(worker->tallies().at(1).evaluations, 0);
  EXPECT_NEAR(worker->tallies().at(2).evaluations, 2 * worker->tallies().at(0).evaluations, 8000);
}

TEST_F(OnADevice, ModelsTakeTurnsWithinItsBudgetAndGiveAllBack) {
  add_models(6);
  constexpr int kModelLanes = 2 * kBatchLanes + GradientTrust::kTrialLanes;
  rows.gpu_bytes = 2.5 * kModelLanes * kLaneBytes;
  EXPECT_EQ(output_after(1'500'000).findings.size(), 6);
  EXPECT_LE(device().most_used, 2 * kModelLanes);
  EXPECT_EQ(device().used, 0);
}

TEST_F(OnADevice, TooLittleMemoryShrinksBatchesAndUnloadsModels) {
  add_models(4);
  device().room = kBatchLanes / 4;
  const WorkerOutput output = output_after(1'000'000);
  EXPECT_EQ(output.findings.size(), 4);
  EXPECT_THAT(output.notices,
              Contains(::testing::Field(&Notice::text,
                                        HasSubstr("out of device memory; going on with a batch of 16"))));
}

TEST_F(OnADevice, AModelThatNeverFitsIsSentToTheCpu) {
  add_models(1);
  device().room = 0;
  const std::unique_ptr<Worker> worker = rows.start();
  EXPECT_THROW(search(*worker, 1000), MachineError);  // this test's CPU has no room either
  EXPECT_THAT(worker->take_output().notices,
              Contains(::testing::Field(&Notice::text, HasSubstr("going on with the CPU"))));
}

TEST_F(OnADevice, RunningOutOfMemoryInAnyCallCostsNoFinding) {
  add_models(2);
  for (int call = 0; call < 40; ++call) {
    device() = {.late = true, .failing_call = call};
    ASSERT_EQ(output_after(60'000).findings.size(), 2) << call;
    ASSERT_GT(device().calls, call);
  }
}

TEST_F(OnADevice, AMarginThatTensorCoresBlurIsSettledInFloat32) {
  add_models(1);  // no margin is above 0.01
  for (const float error : {-0.02F, 0.02F}) {
    device() = {.coarse_error = error};
    const WorkerOutput output = output_after(200'000);
    EXPECT_EQ(output.findings.size(), 1) << error;
    EXPECT_EQ(device().fine_chunks[kBatchLanes], 0) << error;
    EXPECT_TRUE(error > 0 || device().fine_chunks[kBatchLanes / 8] > 0);
  }
}

TEST_F(OnADevice, EachBoxThatIsInDoubtIsSettled) {
  constexpr int kBoxes = 6;
  ModelMaker maker;
  std::string boxes;
  for (int box = 0; box < kBoxes; ++box) {
    boxes += fmt::format("(and (>= X_0 {}) (<= X_0 {}) (>= Y_0 {}))", 8 + box, 8.5 + box, 8.505 + box);
  }
  rows.add(maker.finish({maker.node("Identity", {maker.input({1, 1})})}),
           fmt::format("(declare-const X_0 Real) (declare-const Y_0 Real) (assert (or {}))", boxes));
  device() = {.coarse_error = -0.02F};
  const std::unique_ptr<Worker> worker = rows.start();
  search(*worker, 100'000);
  EXPECT_EQ(device().fine_boxes.size(), kBoxes);
}

TEST_F(OnADevice, RowsThatNeedFloat32GetABatchOfTheirOwnUnlessTheyAreMany) {
  ModelMaker maker;
  const std::string identity = maker.finish({maker.node("Identity", {maker.input({1, 1})})});
  rows.add(identity, box_spec(1, 1, 8, 8.02, "(>= Y_0 8.021)"));  // all of its box is in doubt
  for (const int others : {0, 5}) {
    for (int i = 0; i < others; ++i) rows.add(identity, box_spec(1, 1, 0, 1, "(>= Y_0 2)"));
    device() = {.coarse_error = -0.02F};
    const std::unique_ptr<Worker> worker = rows.start();
    search(*worker, 100'000);
    EXPECT_NEAR(worker->tallies()[0].best_margin, -0.001, 1e-5) << others;
    EXPECT_EQ(device().fine_chunks[kBatchLanes], others == 0 ? device().climbing_chunks[kBatchLanes] : 0)
        << others;
  }
}

TEST_F(OnADevice, RunningOutOfMemoryBesideAFineBatchCostsNoFinding) {
  add_models(1);
  for (int call = 0; call < 60; ++call) {
    device() = {.late = true, .failing_call = call, .coarse_error = -0.02F};
    ASSERT_EQ(output_after(100'000).findings.size(), 1) << call;
    ASSERT_EQ(device().used, 0);
  }
}

TEST_F(OnADevice, ARunThatCountsWorkRepeatsOnAnyNumberOfThreads) {
  rows.plan.stop.quota = 3;
  rows.plan.resources.spec_bytes = ResourceRule::kMebibyte;  // so that rows are also read during the search
  for (int i = 0; i < 600; ++i) {
    rows.add(needle_model(1 + i % 2),
             box_spec(8, 2, 0, 1, fmt::format("(>= Y_0 {})", i % 5 == 0 ? 1 : -0.01 * (1 + i))));
  }
  const auto results = [&](int threads) {
    device() = {.coarse_error = 0.02F};
    rows.pool = std::make_unique<ThreadPool>(threads);
    const std::unique_ptr<Worker> worker = rows.start();
    EXPECT_LT(worker->tallies().size(), 600);
    std::vector<Finding> findings = search(*worker, 1'000'000);
    return std::tuple(std::move(findings), worker->tallies(), worker->save());
  };
  const auto alone = results(1);
  EXPECT_EQ(std::get<0>(alone).size(), 3 * 480);
  for (const int threads : {2, 5}) EXPECT_TRUE(results(threads) == alone) << threads;
}

TEST_F(OnADevice, ARunThatCountsWorkEndsItsLoadingFirst) {
  for (int i = 0; i < 3000; ++i) rows.add(needle_model(), box_spec(8, 2, 0, 1, "(>= Y_0 1)"));  // two waves
  EXPECT_EQ(rows.start()->tallies().size(), 3000);
  EXPECT_EQ(device().chunks, 0);
}

TEST_F(OnADevice, ChunksGoOnWhileOtherThreadsConfirmAndRead) {
  rows.plan.budget.counts_work = false;
  add_models(6);  // two waves
  const std::unique_ptr<Worker> worker = rows.make_worker();
  worker->assign(whole_rows(12));
  ASSERT_TRUE(worker->load_more());
  {
    const BusyHelper busy(*rows.pool);
    for (int call = 1; call <= 100; ++call) {
      ASSERT_TRUE(worker->load_more());
      ASSERT_EQ(device().chunks, call);
    }
    EXPECT_EQ(worker->tallies().size(), 8);
    EXPECT_EQ(worker->take_output().findings.size(), 0);
    worker->settle();
    EXPECT_EQ(worker->take_output().findings.size(), 4);
  }
  while (worker->load_more()) {
  }
  EXPECT_EQ(worker->tallies().size(), 12);
}

}  // namespace
}  // namespace harrow::testing
