#include "search/strategies/strategy.h"

#include "problem/strategy_defaults.h"

namespace harrow {
namespace {

/// A lane checks at most this many of its spec's disjuncts at once.
constexpr std::int64_t kMostAlternatives = 256;

std::unique_ptr<Strategy> named_strategy(const Options& options, const Engine& engine,
                                         std::span<const Quantization> quantization, bool transfers) {
  if (options.strategy == "paper") return make_paper_strategy(options);
  if (options.strategy != "adaptive") {
    return make_mutational_strategy(
        options, engine.has_gradients() && chosen_criterion(options).kind != Criterion::Kind::kNone);
  }
  return engine.has_gradients() ? make_adaptive_strategy(options, Techniques::from_environment(), transfers)
                                : make_gradient_free_strategy(quantization);
}

}  // namespace

std::unique_ptr<Strategy> make_strategy(const Options& options, const Engine& engine,
                                        std::span<const Quantization> quantization) {
  const bool transfers = !options.ensemble.empty();
  std::unique_ptr<Strategy> strategy = named_strategy(options, engine, quantization, transfers);
  return transfers ? make_transfer_strategy(std::move(strategy)) : std::move(strategy);
}

void aim_at_all(Row& row, int lane, const Refill& refill) {
  const std::int64_t count = row.ranking().size();
  const auto first = static_cast<std::int64_t>(refill.random.below(count));
  const std::int64_t most = row.plan().disjuncts().share_one_box() ? kMostAlternatives : 1;
  Episode& episode = refill.episodes[lane];
  episode = {.row = &row};
  MarginFunction& margin_function = refill.lanes.margin_functions[lane];
  margin_function.clear();
  for (std::int64_t i = 0; i < count && std::ssize(margin_function.alternative_ends) < most; ++i) {
    if (!row.ranking().is_open((first + i) % count)) continue;
    const Disjunct disjunct =
        resolve_disjunct(row, (first + i) % count, refill.lanes.of(refill.lanes.starts, lane), refill.engine);
    episode.box = row.domain()->box(disjunct);
    row.plan().add_alternative(margin_function, disjunct, *episode.box);
  }
}

Disjunct resolve_disjunct(const Row& row, std::int64_t index, std::span<const float> position,
                          Engine& engine) {
  const Disjuncts& disjuncts = row.plan().disjuncts();
  if (disjuncts.listable()) return disjuncts.at(index);
  const std::vector<float> point = point_in(*row.plan().hull(), position);
  std::vector<float> results(engine.dimensions().outputs);
  engine.evaluate({.lanes = 1, .inputs = point, .outputs = results});
  const std::vector<double> inputs(point.begin(), point.end());
  const std::vector<double> outputs(results.begin(), results.end());
  return disjuncts.nearest({inputs, outputs});
}

}  // namespace harrow
