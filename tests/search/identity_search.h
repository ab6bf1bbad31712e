#pragma once

#include <deque>

#include "engine/choice.h"
#include "search/row.h"
#include "spec/vnnlib.h"
#include "testing/model_maker.h"

namespace harrow::testing {

/// Rows on a model whose outputs are its inputs.
struct IdentitySearch {
  explicit IdentitySearch(int inputs, Plan chosen = {}, int threads = 1)
      : plan(std::move(chosen)), pool(threads) {
    ModelMaker maker;
    oracle = Oracle(std::make_shared<const Model>(
        parse_model(maker.finish({maker.node("Identity", {maker.input({1, inputs})})}), "m")));
    engine = make_engine("simd", oracle.model().graph.value(), {pool});
  }

  /// Opens and binds it.
  void open(Row& row, const std::string& spec, const Targeting& targeting = {}) const {
    row.open(std::make_shared<const Query>(parse_vnnlib(spec, "p"), "p", targeting));
    row.bind(admit(row.search().query, oracle, plan.region, SampleCheck::kReplay), engine->name());
  }

  Row& add_row(const std::string& spec) {
    Row& row = rows.emplace_back(static_cast<int>(rows.size()), context);
    open(row, spec);
    return row;
  }

  Plan plan;
  ThreadPool pool;
  SearchContext context{plan, pool, Random(1)};
  Oracle oracle;
  std::unique_ptr<Engine> engine;
  std::deque<Row> rows;
};

}  // namespace harrow::testing
