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
  pool_.for_each(pass.lanes, [&](size_t lane, int /*thread*/) {
    const std::span<const float> given = pass.inputs.subspan(lane * inputs, inputs);
    const std::vector<double> results = values_at(std::vector<double>(given.begin(), given.end())).outputs;
    for (size_t i = 0; i < results.size(); ++i)
      pass.outputs[lane * results.size() + i] = static_cast<float>(results[i]);
  });
  std::ranges::fill(pass.gradients, 0.0F);
}

OrtEngine::Values OrtEngine::values_at(std::span<const double> point) const {
  Values values;
  try {
    Answer answer = replayer_->answer(replayer_->shape_inputs(point));
    values = {flatten(answer.outputs), std::move(answer.decided)};
  } catch (const ModelTooSlow&) {
    throw;
  } catch (const InputError&) {  // such as an index out of range, which other points avoid
    values = {};
  }
  values.outputs.resize(dimensions().outputs, NAN);
  if (!values.decided.empty()) values.decided.resize(dimensions().outputs, NAN);
  return values;
}

}  // namespace harrow
