#include "spec/disjuncts.h"

#include <algorithm>

namespace harrow {
namespace {

constexpr std::uint64_t kAlwaysListable = 4096;

void collect_nearest(const Clause& clause, const Valuation& values, Disjunct& disjunct) {
  disjunct.push_back(&clause);
  for (const Choice& choice : clause.choices) {
    const auto best = std::ranges::max_element(choice.alternatives, {}, [&](const Clause& alternative) {
      return judge(alternative, values).margin;
    });
    if (best != choice.alternatives.end()) collect_nearest(*best, values, disjunct);
  }
}

}  // namespace

Disjuncts::Disjuncts(const Clause& formula) : formula_(&formula) {
  count_ = index_clause(formula);
}

bool Disjuncts::listable() const {
  return count_ <= std::max(kAlwaysListable, 4 * clauses_);
}

std::uint64_t Disjuncts::index_clause(const Clause& clause) {
  ++clauses_;
  const bool may_constrain = std::ranges::count_if(clause.comparisons, &Comparison::is_linear_in_inputs) > 1;
  if (&clause != formula_ && (!clause.bounds.empty() || !clause.implied.empty() || may_constrain))
    share_one_box_ = false;
  std::uint64_t product = 1;
  for (const Choice& choice : clause.choices) {
    std::vector<std::uint64_t> ends;
    std::uint64_t sum = 0;
    for (const Clause& alternative : choice.alternatives) {
      sum = std::min(kCountless, sum + index_clause(alternative));
      ends.push_back(sum);
    }
    ends_[&choice] = std::move(ends);
    product = std::min(kCountless, product * sum);
  }
  return product;
}

Disjunct Disjuncts::at(std::uint64_t index) const {
  Disjunct disjunct;
  disjunct.reserve(1 + formula_->choices.size());
  collect(*formula_, index, disjunct);
  return disjunct;
}

void Disjuncts::collect(const Clause& clause, std::uint64_t index, Disjunct& disjunct) const {
  disjunct.push_back(&clause);
  for (const Choice& choice : clause.choices) {  // the choices are the digits of `index`
    const std::vector<std::uint64_t>& ends = ends_.at(&choice);
    const std::uint64_t digit = index % ends.back();
    index /= ends.back();
    const auto picked = static_cast<size_t>(std::ranges::upper_bound(ends, digit) - ends.begin());
    collect(choice.alternatives[picked], digit - (picked == 0 ? 0 : ends[picked - 1]), disjunct);
  }
}

Disjunct Disjuncts::nearest(const Valuation& values) const {
  Disjunct disjunct;
  collect_nearest(*formula_, values, disjunct);
  return disjunct;
}

bool only_orders_outputs(const Clause& formula) {
  bool only = !formula.task;
  for_each_clause(formula, [&](const Clause& clause) {
    for (const Comparison& comparison : clause.comparisons) {
      const std::vector<Term>& terms = comparison.terms;
      only = only && (std::ranges::none_of(terms, &Term::output) ||
                      (terms.size() == 2 && terms[0].output && terms[1].output && !terms[1].factor &&
                       comparison.offset == 0 && terms[0].coefficient == -terms[1].coefficient));
    }
  });
  return only;
}

}  // namespace harrow
