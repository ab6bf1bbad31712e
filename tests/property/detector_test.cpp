#include "property/detector.h"

#include <gtest/gtest.h>

#include "support/random.h"

namespace harrow {
namespace {

TEST(Detector, PushesAlongTheGradientOfALead) {
  constexpr double kNudge = 1e-6;
  Random random(1);
  for (const std::string& kind : Detector::names()) {
    std::vector<Tensor> outputs = {{.shape = {1, 3, kind == "yolov10" ? 6 : 7}}};
    if (kind == "detr") outputs.push_back({.shape = {1, 3, 4}});
    const Detector detector(outputs, {.cutoff = 0.3, .detector = kind, .classes_last = true});
    std::vector<double> values(33);
    std::ranges::generate(values, [&] { return random.uniform(0.1F, 0.9F); });
    std::vector<float> slopes(values.size());
    detector.push(values, 1, 1, 2, slopes);
    const double lead = detector.lead(detector.score(values, 1, 1));
    for (size_t i = 0; i < values.size(); ++i) {
      std::vector<double> moved = values;
      moved[i] += kNudge;
      EXPECT_NEAR(slopes[i], 2 * (detector.lead(detector.score(moved, 1, 1)) - lead) / kNudge, 1e-3)
          << kind << i;
    }
  }
}

}  // namespace
}  // namespace harrow
