// feed SECONDS INPUT...: prints the evaluations per second that one core feeds to a stepper that costs
// nothing, at a GPU's pace. The inputs are those of `harrow run`.

#include <fmt/format.h>

#include <cstdlib>
#include <numeric>

#include "fuzz/fuzz_worker.h"
#include "problem/data_rows.h"
#include "support/stopwatch.h"

namespace harrow {
namespace {

/// It packs what a device would be sent, and answers with random margins that never reach 0.
class FreeStepper : public Stepper {
 public:
  using Stepper::Stepper;

  void launch(const Lanes& lanes, const Chunk& /*chunk*/, const Coverage& /*coverage*/) override {
    inputs_ = lanes.inputs;
    outcome_.best_margins.resize(lanes.count());
    outcome_.best_alternatives.resize(lanes.count());
    outcome_.nonfinite.resize(lanes.count());
    outcome_.observation.novel.resize(lanes.count());
    packed_lanes_.clear();
    for (const int lane : lanes.fresh) {
      packed_lanes_.push_back(lanes.all[lane]);
      outcome_.best_margins[lane] = -1 - CounterRandom::uniform(lanes.all[lane].random.origin);
    }
    packed_floats_.clear();
    for (const int box : lanes.boxes.added_since(std::exchange(boxes_, lanes.boxes.version()))) {
      pack(lanes.boxes[box].lower);
      pack(lanes.boxes[box].upper);
    }
    for (const int seed : lanes.seeds.added_since(std::exchange(seeds_, lanes.seeds.version())))
      pack(lanes.seeds[seed]);
  }

  Outcome& finish() override { return outcome_; }

  std::vector<std::vector<float>> read(std::span<const PointRequest> requests) override {
    std::vector<std::vector<float>> positions;
    for (const PointRequest& request : requests)
      positions.emplace_back(inputs_, -1 - outcome_.best_margins[request.lane]);
    return positions;
  }

 private:
  void pack(std::span<const float> values) {
    packed_floats_.insert(packed_floats_.end(), values.begin(), values.end());
  }

  int inputs_ = 0;
  std::int64_t boxes_ = 0, seeds_ = 0;  // the tables' versions
  std::vector<Lane> packed_lanes_;
  std::vector<float> packed_floats_;
  Outcome outcome_;
};

std::unique_ptr<Stepper> make_free_stepper(Engine& engine, std::span<const ElementType> /*types*/,
                                           const PaceRequest& request) {
  return std::make_unique<FreeStepper>(pace_for(engine, request));
}

/// From the first chunk on, but without the loading.
double feeding_rate(const Options& options, double seconds) {
  ThreadPool pool(1);
  const std::vector<Instance> instances = rows_of(options).instances;
  const std::unique_ptr<Worker> worker =
      make_fuzz_worker(instances, options, {pool}, {}, {}, make_free_stepper);
  Share share{std::vector<int>(instances.size()), std::vector<int>(instances.size())};
  std::iota(share.rows.begin(), share.rows.end(), 0);
  worker->assign(share);
  while (worker->load_more()) {
  }
  const Stopwatch clock;
  while (clock.seconds() < seconds) {
    if (worker->advance() == 0) throw InputError("no row is left to search");
  }
  return static_cast<double>(worker->counters().evaluations) / clock.seconds();
}

}  // namespace
}  // namespace harrow

int main(int count, char** words) try {
  if (count < 3) throw harrow::InputError("usage: feed SECONDS INPUT...");
  ::setenv("HARROW_PACE", "gpu", /*overwrite=*/1);
  fmt::print("{:.0f}\n", harrow::feeding_rate({.inputs = {words + 2, words + count}}, std::stod(words[1])));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
