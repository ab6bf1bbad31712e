#pragma once

#include <numeric>

#include "fuzz/fuzz_worker.h"
#include "testing/model_maker.h"
#include "testing/scratch.h"

namespace harrow::testing {

/// The rows from `first` on, whole.
inline std::vector<Holding> whole_rows(int count, int first = 0) {
  std::vector<Holding> holdings(count);
  for (Holding& holding : holdings) holding.row = first++;
  return holdings;
}

inline void load(Worker& worker, const std::vector<Holding>& holdings) {
  worker.assign(holdings);
  while (worker.load_more()) {
  }
}

/// A fuzz worker on files in a scratch folder, driven by hand.
class TestRows {
 public:
  void add(const std::string& model, const std::string& spec, double timeout = 0) {
    const std::string model_name = std::to_string(std::hash<std::string>()(model)) + ".onnx";
    const std::string spec_name = std::to_string(instances_.size()) + ".vnnlib";
    instances_.push_back(
        {model_name, spec_name, scratch_.write(model_name, model), scratch_.write(spec_name, spec), ""});
    instances_.back().timeout = timeout;
  }

  [[nodiscard]] const std::vector<Instance>& instances() const { return instances_; }

  std::unique_ptr<Worker> make_worker(std::uint64_t seed = 1, int rank = 0, int ranks = 1) {
    return make_fuzz_worker(instances_, plan, {*pool, -1, gpu_bytes}, {seed, 1, rank, ranks}, {},
                            stepper_maker);
  }

  /// A worker that has all rows to itself.
  std::unique_ptr<Worker> start(std::uint64_t seed = 1) {
    std::unique_ptr<Worker> worker = make_worker(seed);
    assign_all(*worker);
    return worker;
  }

  void assign_all(Worker& worker) const { load(worker, whole_rows(static_cast<int>(instances_.size()))); }

  Plan plan;
  StepperMaker stepper_maker = make_stepper;
  double gpu_bytes = 0;
  std::unique_ptr<ThreadPool> pool = std::make_unique<ThreadPool>(2);

 private:
  Scratch scratch_;
  std::vector<Instance> instances_;
};

/// What a later attempt would get of `worker`.
inline Inheritance inheritance_of(const Worker& worker, size_t rows) {
  Inheritance inheritance{.evaluations = std::vector<std::int64_t>(rows)};
  for (const auto& [key, snapshot] : worker.save())
    inheritance.snapshots[key] = [tensors = snapshot.tensors] { return tensors; };
  for (const Tally& tally : worker.tallies()) inheritance.evaluations[tally.row - 1] = tally.evaluations;
  return inheritance;
}

/// Advances until the worker has done `evaluations` in all, or has nothing left to search.
inline std::vector<Finding> search(Worker& worker, std::int64_t evaluations) {
  while (worker.counters().evaluations < evaluations && worker.advance() > 0) {
  }
  worker.settle();
  return worker.take_output().findings;
}

/// Eight inputs. Y_0 is minus the distance to a hidden point, which a gradient finds. Y_1 is zero but for a
/// spike around that point, which only luck or a seed from elsewhere can find.
inline std::string needle_model(std::uint64_t seed = 1) {
  ModelMaker maker(17, seed);
  const std::string offsets = maker.node("Sub", {maker.input({1, 8}), maker.weights({8}, 0.1F, 0.9F)});
  const std::string nearness = maker.node("Neg", {maker.node("ReduceSum", {maker.node("Abs", {offsets})})});
  const std::string rise = maker.node("Add", {nearness, maker.constant({}, {0.02F})});
  const std::string cone = maker.node("Relu", {maker.node("Mul", {rise, maker.constant({}, {50})})});
  const std::string spike = maker.node("Mul", {cone, cone});  // so that no smoothing gives it away
  return maker.finish({maker.node("Concat", {nearness, spike}, {{"axis", 1}})});
}

}  // namespace harrow::testing
