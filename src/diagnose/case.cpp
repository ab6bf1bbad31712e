#include "diagnose/case.h"

#include <algorithm>
#include <array>

#include "problem/details.h"
#include "records/contents.h"
#include "stepper/smoothing.h"

namespace harrow {
namespace {

constexpr size_t kPassFloats = size_t{1} << 22;
constexpr size_t kPassPoints = 256;

auto variables_of(const Point& point, const Point& outputs) {
  return [&](const MarginFunction::Term& term) { return (term.input ? point : outputs)[term.index]; };
}

std::vector<float> joined(std::span<const Point> points) {
  std::vector<float> values;
  values.reserve(points.empty() ? 0 : points.size() * points[0].size());
  for (const Point& point : points) values.insert(values.end(), point.begin(), point.end());
  return values;
}

}  // namespace

Case::Case(const Finding& finding, const Domain& domain) : row(finding.row), label(domain.query().label()) {
  const Query& query = domain.query();
  const std::vector<double> inputs = point_of(finding.inputs);
  const std::vector<double> outputs = flatten(finding.outputs);
  disjunct = disjunct_of(finding, query);
  if (label != kNoLabel) {
    outcome = best_rival(outputs, label);
  } else if (finding.target != kNoTarget) {
    outcome = finding.target;
  } else if (query.disjuncts().listable()) {
    while (query.disjuncts().at(outcome) != disjunct) ++outcome;
    ++outcome;
  }
  box = query.box(disjunct);
  query.add_alternative(margin_function, disjunct, *box);
  point.assign(inputs.begin(), inputs.end());
  const std::vector<double> before = domain.original();
  original.assign(before.begin(), before.end());
}

std::vector<Point> Probe::run(std::span<const Point> points, std::span<float> Pass::* result, int width,
                              std::span<const Point> weights, std::span<const Point> widths) const {
  const Dimensions& size = engine_.dimensions();
  const size_t most = std::clamp<size_t>(kPassFloats / std::max(size.inputs, 1), 1, kPassPoints);
  std::vector<Point> results;
  for (size_t first = 0; first < points.size(); first += most) {
    const size_t count = std::min(most, points.size() - first);
    const std::vector<float> inputs = joined(points.subspan(first, count));
    const std::vector<float> output_weights =
        joined(weights.empty() ? weights : weights.subspan(first, count));
    const std::vector<float> own_widths = joined(widths.empty() ? widths : widths.subspan(first, count));
    std::vector<float> outputs(count * size.outputs);
    std::vector<float> values(count * width);
    Pass pass{.lanes = static_cast<int>(count),
              .inputs = inputs,
              .outputs = outputs,
              .output_weights = output_weights,
              .widths = own_widths,
              .reading = NeuronReading::kScaled};
    pass.*result = values;
    engine_.evaluate(pass);
    for (auto row = values.begin(); results.size() < first + count; row += width)
      results.emplace_back(row, row + width);
  }
  return results;
}

std::vector<Point> Probe::outputs(std::span<const Point> points) const {
  return run(points, &Pass::outputs, engine_.dimensions().outputs);
}

std::vector<Point> Probe::neurons(std::span<const Point> points) const {
  return run(points, &Pass::neurons, engine_.dimensions().neurons);
}

std::vector<float> Probe::margins(std::span<const Case* const> cases, std::span<const Point> points) const {
  const std::vector<Point> results = outputs(points);
  std::vector<float> values;
  values.reserve(points.size());
  for (size_t i = 0; i < points.size(); ++i)
    values.push_back(cases[i]->margin_function.read(variables_of(points[i], results[i])).margin);
  return values;
}

Floats Probe::spreads(const Case& one) const {
  if (!kJumpsOnly.smooth_any(engine_.dimensions().kinks)) return nullptr;
  Random random(1);
  return measure_spreads(engine_, std::array{one.box.get()}, random)[0];
}

std::vector<Point> Probe::gradients(std::span<const Case* const> cases, std::span<const Point> points) const {
  const std::vector<Point> results = outputs(points);
  std::vector<Point> weights(points.size(), Point(engine_.dimensions().outputs));
  std::vector<Point> direct(points.size(), Point(engine_.dimensions().inputs));
  const std::span<const Kink> kinks = engine_.dimensions().kinks;
  std::vector<Point> widths(points.size(), Point(kinks.size()));
  for (size_t i = 0; i < points.size(); ++i) {
    if (const Floats own = spreads(*cases[i])) {
      std::ranges::transform(*own, kinks, widths[i].begin(),
                             [](float spread, const Kink& kink) { return spread * kJumpsOnly.of(kink); });
    }
    const auto variables = variables_of(points[i], results[i]);
    cases[i]->margin_function.view().for_each_climbing_term(
        cases[i]->margin_function.read(variables), variables,
        [&](const MarginFunction::Term& term, float slope) {
          (term.input ? direct : weights)[i][term.index] += slope;
        });
  }
  std::vector<Point> values = run(points, &Pass::gradients, engine_.dimensions().inputs, weights, widths);
  for (size_t i = 0; i < points.size(); ++i) {
    std::ranges::transform(values[i], direct[i], values[i].begin(), [](float through, float own) {
      return std::isfinite(through + own) ? through + own : 0;
    });
  }
  return values;
}

}  // namespace harrow
