#include <algorithm>
#include <limits>

#include "engine/ort/ort_engine.h"
#include "spec/judge.h"
#include "stepper/stepper.h"

namespace harrow {
namespace {

/// In a whole spec's box any disjunct will do; in that of one disjunct, only it.
Judgement judge_in(const Box& box, const Valuation& values) {
  Judgement all;
  const auto require = [&](Judgement one) {
    all = {all.holds && one.holds, std::min(all.margin, one.margin)};
  };
  if (box.disjunct.size() == 1) require(judge_within(*box.exact, *box.disjunct[0], values));
  for (const Clause* clause : box.disjunct) {
    for (const Comparison& comparison : clause->comparisons) require(judge(comparison, values));
  }
  return all;
}

class ExactStepper : public Stepper {
 public:
  ExactStepper(const OrtEngine& engine, std::span<const ElementType> types)
      : engine_(engine), types_(types) {}

  [[nodiscard]] bool asynchronous() const override { return false; }

  void launch(const Lanes& lanes, const Chunk& /*chunk*/, const Coverage& /*coverage*/) override {
    lanes_ = &lanes;
    outcome_.best_margins.resize(lanes.count);
    outcome_.observation.novel.resize(lanes.count);
    engine_.pool().for_each(lanes.count, [&](size_t lane, int /*thread*/) {
      if (lanes.fresh[lane] == 0) return;
      const Box& box = *lanes.boxes[lane];
      const std::vector<double> point =
          exact_point_in(box, lanes.of(lanes.starts, static_cast<int>(lane)), types_);
      const Judgement judgement = judge_in(box, {point, engine_.outputs_at(point), types_});
      const auto margin = static_cast<float>(judgement.margin);
      outcome_.best_margins[lane] =
          judgement.holds ? margin : std::min(margin, -std::numeric_limits<float>::min());
    });
  }

  Outcome& finish() override { return outcome_; }

  void read_best(int lane, std::span<float> position) override { read_last(lane, position); }
  void read_last(int lane, std::span<float> position) override {
    std::ranges::copy(lanes_->of(lanes_->starts, lane), position.begin());
  }

 private:
  const OrtEngine& engine_;
  std::span<const ElementType> types_;
  const Lanes* lanes_ = nullptr;
  Outcome outcome_;
};

}  // namespace

std::unique_ptr<Stepper> make_exact_stepper(const OrtEngine& engine, std::span<const ElementType> types) {
  return std::make_unique<ExactStepper>(engine, types);
}

}  // namespace harrow
