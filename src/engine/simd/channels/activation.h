#pragma once

#include <variant>

#include "engine/simd/channels/step.h"
#include "model/graph.h"

namespace harrow::simd::channels {

/// A function of each element, and its smoothed slope there. The three views are dense and run alike.
class Activation : public LocalStep {
 public:
  using Function = std::variant<op::Unary, op::Step>;

  Activation(const Function& function, const View& source, const View& values, const View& slopes, int kink)
      : LocalStep({source}, {values, slopes}), function_(function), kink_(kink) {}

  void run_on(const Frame& frame, Range range) const override;
  [[nodiscard]] std::int64_t grain() const override { return 1; }

 private:
  Function function_;
  int kink_;
};

}  // namespace harrow::simd::channels
