#include "spec/polynomial.h"

#include <fmt/format.h>

#include <algorithm>

#include "harrow/error.h"
#include "support/limits.h"

namespace harrow {
namespace {

using Kind = Symbol::Kind;

/// Calls `visit` with each term and its factors.
template <typename Visit>
void for_each_product(std::span<const Term> terms, const Visit& visit) {
  while (!terms.empty()) {
    const auto end = std::ranges::find(terms.subspan(1), false, &Term::factor);
    const auto length = static_cast<size_t>(end - terms.begin());
    visit(terms.first(length));
    terms = terms.subspan(length);
  }
}

class Expander {
 public:
  /// A short expression must not grow into a huge one.
  explicit Expander(size_t symbols) : work_left_(limits::kExpansion * symbols) {}

  void scale(Polynomial& sum, double factor) {
    spend(sum.terms.size());
    sum.offset *= factor;
    for (Term& term : sum.terms) term.coefficient *= term.factor ? 1 : factor;
  }

  void add(Polynomial& sum, Polynomial other, double factor) {
    scale(other, factor);
    sum.offset += other.offset;
    sum.terms.insert(sum.terms.end(), other.terms.begin(), other.terms.end());
  }

  void multiply(Polynomial& left, Polynomial right) {
    if (left.terms.empty()) std::swap(left, right);
    if (right.terms.empty()) return scale(left, right.offset);
    Polynomial product{.offset = left.offset * right.offset};
    for_each_product(left.terms, [&](std::span<const Term> first) {
      for_each_product(right.terms, [&](std::span<const Term> second) { join(first, second, product); });
    });
    if (right.offset != 0) add(product, {left.terms}, right.offset);
    if (left.offset != 0) add(product, {right.terms}, left.offset);
    left = std::move(product);
  }

  void divide(Polynomial& left, const Polynomial& right) {
    if (!right.terms.empty() || right.offset == 0)
      throw InputError("'/' divides only by a constant other than 0");
    scale(left, 1 / right.offset);
  }

 private:
  void join(std::span<const Term> first, std::span<const Term> second, Polynomial& product) {
    if (first.size() + second.size() > limits::kDegree) {
      throw InputError(fmt::format("a product has more variables than the limit of {}", limits::kDegree));
    }
    spend(first.size() + second.size());
    const size_t head = product.terms.size();
    product.terms.insert(product.terms.end(), first.begin(), first.end());
    product.terms[head].coefficient *= second[0].coefficient;
    for (const Term& term : second) product.terms.push_back({term.output, /*factor=*/true, term.index, 1});
  }

  void spend(size_t work) {
    if (work > work_left_) {
      throw InputError(fmt::format("multiplying this out takes more than the limit of {} times its length",
                                   limits::kExpansion));
    }
    work_left_ -= work;
  }

  size_t work_left_;
};

}  // namespace

Polynomial expand_difference(std::span<const Symbol> sides) {
  Expander expander(sides.size());
  std::vector<Polynomial> stack;
  stack.reserve(2);
  for (const Symbol& symbol : sides) {
    Polynomial right;
    if (symbol.kind > Kind::kNegate) {
      right = std::move(stack.back());
      stack.pop_back();
    }
    switch (symbol.kind) {
      case Kind::kNumber: stack.push_back({.offset = symbol.number}); break;
      case Kind::kInput:
      case Kind::kOutput: stack.push_back({{{symbol.kind == Kind::kOutput, false, symbol.index, 1}}}); break;
      case Kind::kNegate: expander.scale(stack.back(), -1); break;
      case Kind::kAdd: expander.add(stack.back(), std::move(right), 1); break;
      case Kind::kSubtract: expander.add(stack.back(), std::move(right), -1); break;
      case Kind::kMultiply: expander.multiply(stack.back(), std::move(right)); break;
      case Kind::kDivide: expander.divide(stack.back(), right); break;
    }
  }
  expander.add(stack[0], std::move(stack[1]), -1);
  return std::move(stack[0]);
}

}  // namespace harrow
