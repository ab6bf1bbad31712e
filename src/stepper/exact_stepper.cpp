#include <algorithm>
#include <limits>

#include "engine/ort/ort_engine.h"
#include "spec/judge.h"
#include "stepper/starts.h"
#include "stepper/stepper.h"

namespace harrow {
namespace {

/// In a whole spec's box any disjunct will do; in that of one disjunct, only it.
Judgement judge_in(const Box& box, const Valuation& values) {
  Judgement all;
  const auto require = [&](Judgement one) {
    all = {all.holds && one.holds, std::min(all.margin, one.margin)};
  };
  if (box.disjunct.size() == 1) require(judge_within(box.exact(), *box.disjunct[0], values));
  for (const Clause* clause : box.disjunct) {
    if (clause->task && box.disjunct.size() > 1) require(judge(*clause->task, values));
    for (const Comparison& comparison : clause->comparisons) require(judge(comparison, values));
  }
  return all;
}

class ExactStepper : public Stepper {
 public:
  ExactStepper(OrtEngine& engine, std::span<const ElementType> types, const Pace& pace)
      : Stepper(pace), engine_(engine), types_(types) {}

  void launch(const Lanes& lanes, const Chunk& /*chunk*/, const Coverage& /*coverage*/) override {
    starts_.resize(lanes.count());
    outcome_.best_margins.resize(lanes.count());
    outcome_.best_alternatives.resize(lanes.count());
    outcome_.nonfinite.assign(lanes.count(), 0);
    outcome_.observation.novel.resize(lanes.count());
    std::vector<std::vector<double>> points(lanes.fresh.size());
    engine_.pool().for_each(points.size(), [&](size_t i, int /*thread*/) {
      const int lane = lanes.fresh[i];
      starts_[lane].make(lanes, lanes.all[lane]);
      points[i] = exact_point_in(lanes.boxes[lanes.all[lane].box], starts_[lane].position, types_);
    });
    engine_.evaluate_exactly(points, [&](size_t i, const OrtEngine::Values& values) {
      const int lane = lanes.fresh[i];
      const Box& box = lanes.boxes[lanes.all[lane].box];
      const std::vector<double>& point = points[i];
      const auto& [outputs, decided] = values;
      outcome_.nonfinite[lane] = all_finite(outputs) ? 0 : 1;
      Judgement judgement = judge_in(box, {point, outputs, types_});
      if (!decided.empty()) judgement = overruled(judgement, judge_in(box, {point, decided, types_}).holds);
      const auto margin = static_cast<float>(judgement.margin);
      outcome_.best_margins[lane] =
          judgement.holds ? margin : std::min(margin, -std::numeric_limits<float>::min());
    });
  }

  Outcome& finish() override { return outcome_; }

  std::vector<std::vector<float>> read(std::span<const PointRequest> requests) override {
    std::vector<std::vector<float>> positions;
    for (const PointRequest& request : requests) positions.push_back(starts_[request.lane].position);
    return positions;
  }

 private:
  OrtEngine& engine_;
  std::span<const ElementType> types_;
  std::vector<StartState> starts_;
  Outcome outcome_;
};

}  // namespace

std::unique_ptr<Stepper> make_exact_stepper(OrtEngine& engine, std::span<const ElementType> types,
                                            const Pace& pace) {
  return std::make_unique<ExactStepper>(engine, types, pace);
}

}  // namespace harrow
