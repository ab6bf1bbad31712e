#include "survey/test_set.h"

#include "stepper/stepper.h"
#include "support/hash.h"
#include "support/json.h"

namespace harrow {
namespace {

/// Each lane's box is its sample.
void observe_batch(const Batch& batch, Coverage& coverage) {
  const Ensemble& ensemble = batch.ensemble;
  Lanes lanes(batch.count, ensemble.engine().dimensions().inputs);
  const Lane any{.margin_function = lanes.margin_functions.add({.rows = {{0, 0}}, .alternative_ends = {1}}),
                 .start = {.seed = lanes.seeds.add(std::vector(lanes.inputs, 0.0F))},
                 .set = coverage.criterion.set_of(batch.labels[0])};
  for (int lane = 0; lane < batch.count; ++lane) {
    const auto first = batch.points.begin() + static_cast<std::ptrdiff_t>(lane) * lanes.inputs;
    const std::vector<float> sample(first, first + lanes.inputs);
    (lanes.all[lane] = any).box = lanes.boxes.add({sample, sample});
    lanes.fresh.push_back(lane);
  }
  const std::unique_ptr<Stepper> stepper = make_stepper(ensemble.engine(), ensemble.model().input_types);
  stepper->launch(lanes, {.steps = 1, .gradients = false}, coverage);
  coverage.admit(stepper->finish().observation);
}

}  // namespace

TestSetCoverage measure_test_set(Sampler& sampler, const CriterionChoice& choice, const Profiles& profiles) {
  std::int64_t samples = 0;
  Coverage coverage;
  sampler.for_each([&](const Batch& batch) {
    if (samples == 0)
      coverage.adopt(batch.ensemble.criterion(choice, profiles),
                     batch.ensemble.engine().dimensions().outputs);
    samples += batch.count;
    observe_batch(batch, coverage);
  });

  // A rank without samples has loaded no model, so it learns the parts from one that has.
  nlohmann::json own = {samples, coverage.signatures.added(), nlohmann::json::array()};
  for (const Criterion::Part& part : coverage.criterion.parts)
    own[2].push_back({part.layer, part.label, part.first, part.cells});
  nlohmann::json all = {0, 0, nlohmann::json::array()};
  for (const std::string& text : sampler.cluster().collect(json_line(own))) {
    const nlohmann::json theirs = parse_json(text);
    for (const size_t sum : {0, 1}) all[sum] = all[sum].get<std::int64_t>() + theirs[sum].get<std::int64_t>();
    if (all[2].empty()) all[2] = theirs[2];
  }
  all = parse_json(sampler.cluster().broadcast(json_line(all)));
  TestSetCoverage result{.samples = all[0].get<std::int64_t>()};
  const auto signatures = all[1].get<std::int64_t>();
  if (coverage.criterion.parts.empty()) {
    for (const nlohmann::json& part : all[2])
      coverage.criterion.parts.push_back({part[0], part[1], part[2], part[3]});
  }
  const std::vector<Criterion::Part>& parts = coverage.criterion.parts;
  std::vector<std::uint8_t> cells(coverage.map.cells().begin(), coverage.map.cells().end());
  cells.resize(parts.empty() ? 0 : parts.back().first + parts.back().cells);
  if (!cells.empty()) sampler.cluster().start_max(cells);
  sampler.cluster().wait(sampler.cluster());
  coverage.map = CoverageMap(cells.size());
  coverage.map.merge(cells);
  result.counts = choice.kind == Criterion::Kind::kTensorFuzz
                      ? std::vector<CoverageCount>{{.covered = signatures}}
                      : coverage.counts();
  result.xxh128 = content_hash({reinterpret_cast<const char*>(cells.data()), cells.size()});
  return result;
}

}  // namespace harrow
