#include "engine/ort/ort_engine.h"

#include <algorithm>
#include <cmath>

#include "harrow/error.h"

namespace harrow {
namespace {

/// Without a graph, the file's size hints at the cost.
double flops_of(const Model& model) {
  constexpr double kFlopsPerByte = 50;
  return model.graph ? dimensions_of(*model.graph).flops
                     : kFlopsPerByte * static_cast<double>(model.file_bytes());
}

}  // namespace

OrtEngine::OrtEngine(const Model& model, const OrtSamples& reference, ThreadPool& pool)
    : Engine(
          {model.input_count(), static_cast<int>(flatten(reference.outputs()).size()), 0, flops_of(model)}),
      replayer_(reference.replayer()),
      pool_(pool) {}

double OrtEngine::work(int lanes) const {
  constexpr double kCallOverhead = 1e6;
  return lanes * (dimensions().flops + kCallOverhead);
}

void OrtEngine::evaluate(const Pass& pass) {
  const auto inputs = static_cast<size_t>(dimensions().inputs);
  std::vector<std::vector<double>> points;
  for (const float* given = pass.inputs.data(); std::ssize(points) < pass.lanes; given += inputs)
    points.emplace_back(given, given + inputs);
  evaluate_exactly(points, [&](size_t lane, const Values& values) {
    for (size_t i = 0; i < values.outputs.size(); ++i)
      pass.outputs[lane * values.outputs.size() + i] = static_cast<float>(values.outputs[i]);
  });
  std::ranges::fill(pass.gradients, 0.0F);
}

void OrtEngine::evaluate_exactly(std::span<const std::vector<double>> points, const Take& take) {
  pool_.for_each(points.size(), [&](size_t point, int /*thread*/) {
    Answer answer = unless_it_fails([&] { return replayer_->answer_at(points[point]); });
    Values values{flatten(answer.outputs), std::move(answer.decided)};
    values.outputs.resize(dimensions().outputs, NAN);
    if (!values.decided.empty()) values.decided.resize(dimensions().outputs, NAN);
    take(point, values);
  });
}

}  // namespace harrow
