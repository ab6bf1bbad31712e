#include "search/centre.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "problem/ensemble.h"
#include "stepper/smoothing.h"

namespace harrow {
namespace {

/// Disjuncts may share a long clause, so each clause is read once.
void rank_disjuncts(Row& row, std::span<const float> centre, std::span<const float> outputs) {
  const Query& query = row.query();
  const auto variable = [&](const MarginFunction::Term& term) {
    return (term.input ? centre : outputs)[term.index];
  };
  std::unordered_map<const Clause*, float> margins;
  MarginFunction margin_function;
  for (std::int64_t disjunct = 0; disjunct < row.search().ranking.size(); ++disjunct) {
    float margin = -MarginFunction::kUnreachable;
    for (const Clause* clause : query.disjuncts().at(disjunct)) {
      const auto [known, is_new] = margins.try_emplace(clause);
      if (is_new) {
        margin_function.clear();
        query.add_alternative(margin_function, {clause}, *query.hull());
        known->second = margin_function.read(variable).margin;
      }
      margin = std::min(margin, known->second);
    }
    row.search().ranking.record(disjunct, margin);
  }
}

}  // namespace

Judgement note_centre(Row& row, std::span<const float> centre, std::span<const float> outputs) {
  if (row.query().ranks_at_one_point()) rank_disjuncts(row, centre, outputs);
  const std::vector<double> x(centre.begin(), centre.end());
  const std::vector<double> y(outputs.begin(), outputs.end());
  const Judgement judgement = judge(row.query().spec().formula, {x, y});
  row.priority.note_centre(static_cast<float>(judgement.margin));
  return judgement;
}

void check_sample(Row& row, std::span<const float> outputs, const Oracle& oracle) {
  constexpr double kDoubt = 20 * Ensemble::kRoundingError;
  const Query& query = row.query();
  const std::vector<double> y(outputs.begin(), outputs.end());
  const double margin = judge_within({}, query.written().formula, {query.origin().value().point(), y}).margin;
  const double largest = std::abs(std::ranges::max(y, {}, [](double output) { return std::abs(output); }));
  const bool is_clear = all_finite(y) && std::abs(margin) > kDoubt * std::max(largest, 1.0);
  row.note_answer(is_clear ? mistake_in(y, query) : replayed_mistake(query, oracle));
}

float measure_coarse_error(Engine& engine, std::span<Row* const> rows) {
  constexpr float kLeastError = 0.03F;
  constexpr float kLeastShare = 0.004F;  // of the largest output, where that makes it less
  constexpr float kSafety = 3;           // a margin has two outputs, and other points may be worse
  const auto lanes = static_cast<int>(rows.size());
  const size_t inputs = engine.dimensions().inputs;
  std::vector<float> centres;
  for (const Row* row : rows)
    std::ranges::copy(point_in(*row->domain()->hull(), *row->domain()->centre()),
                      std::back_inserter(centres));
  std::vector<float> precise(rows.size() * engine.dimensions().outputs);
  std::vector<float> rough(precise.size());
  std::vector<float> weights(precise.size());
  std::ranges::generate(weights, [random = Random(0)]() mutable { return random.uniform(-1, 1); });
  std::vector<float> corners(centres.size());
  engine.evaluate({.lanes = lanes,
                   .inputs = centres,
                   .outputs = rough,
                   .gradients = corners,
                   .output_weights = weights,
                   .coarse = true});
  for (size_t lane = 0; lane < rows.size(); ++lane)
    take_corner(*rows[lane]->domain()->hull(), std::span(corners).subspan(lane * inputs, inputs));
  engine.evaluate({.lanes = lanes, .inputs = corners, .outputs = precise});
  engine.evaluate({.lanes = lanes, .inputs = corners, .outputs = rough, .coarse = true, .anchors = centres});
  float error = 0;
  for (size_t i = 0; i < precise.size(); ++i) {
    if (!std::isfinite(precise[i])) continue;
    if (!std::isfinite(rough[i])) return INFINITY;
    error = std::max({error, kSafety * std::abs(rough[i] - precise[i]),
                      std::min(kLeastError, kLeastShare * std::abs(precise[i]))});
  }

  return error;
}

}  // namespace harrow
