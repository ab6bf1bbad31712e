#include "search/centre.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "problem/ensemble.h"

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

}  // namespace harrow
