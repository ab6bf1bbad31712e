#include "model/onnx/einsum.h"

#include <algorithm>
#include <ranges>

#include "model/onnx/formula.h"
#include "support/limits.h"

namespace harrow {
namespace {

/// A value with a letter for each axis.
struct Labelled {
  Formula value;
  std::string labels;

  [[nodiscard]] Shape sizes(const std::string& some) const {
    Shape shape;
    for (const char label : some) shape.push_back(value->shape.at(labels.find(label)));
    return shape;
  }

  [[nodiscard]] Formula arranged(const std::string& order) const {
    Integers axes;
    for (const char label : order) axes.push_back(static_cast<std::int64_t>(labels.find(label)));
    return value.transpose(axes);
  }
};

/// The labels of `all` that are, or are not, among `others`.
std::string select(const std::string& all, const std::string& others, bool among) {
  std::string chosen;
  std::ranges::copy_if(all, std::back_inserter(chosen),
                       [&](char label) { return (others.find(label) != std::string::npos) == among; });
  return chosen;
}

/// Replaces `...` by labels for `count` axes. They are control characters, and line up at their ends.
std::string expand_dots(std::string labels, std::int64_t count) {
  const size_t dots = labels.find("...");
  if (dots == std::string::npos) return labels;
  labels.erase(dots, 3);
  for (std::int64_t axis = 0; axis < count; ++axis)
    labels.insert(dots, 1, static_cast<char>(limits::kRank - axis));
  return labels;
}

/// Takes the diagonals of repeated labels.
Labelled label(const Formula& value, const std::string& labels) {
  require(std::ssize(labels) == value->rank(), "the equation does not fit an operand's rank");
  for (size_t second = 0; second < labels.size(); ++second) {
    const size_t first = labels.find(labels[second]);
    if (first == second) continue;
    const std::int64_t size = value->shape[first];
    require(value->shape[second] == size, "a diagonal of unequal axes");
    Integers order = sequence(value->rank());
    std::erase_if(order, [&](size_t axis) { return axis == first || axis == second; });
    Shape shape;
    std::string rest;
    for (const std::int64_t axis : order) {
      shape.push_back(value->shape[axis]);
      rest += labels[axis];
    }
    const Formula squares =
        value.transpose(joined(order, {static_cast<std::int64_t>(first), static_cast<std::int64_t>(second)}))
            .reshape(joined(shape, {size * size}));
    return label(value.with(value.build().pick_along(squares, shape.size(), sequence(size, 0, size + 1))),
                 rest + labels[first]);
  }
  return {value, labels};
}

/// Sums over the axes that are not `needed`.
Labelled keep_only(const Labelled& x, const std::string& needed) {
  Integers axes;
  for (const char gone : select(x.labels, needed, false))
    axes.push_back(static_cast<std::int64_t>(x.labels.find(gone)));
  const std::string kept = select(x.labels, needed, true);
  return {reduce(Reduction::kSum, x.value, axes).reshape(x.sizes(kept)), kept};
}

Labelled contract(const Labelled& left, const Labelled& right, const std::string& needed) {
  const std::string common = select(left.labels, right.labels, true);
  const std::string batch = select(common, needed, true);
  const std::string summed = select(common, needed, false);
  const std::string rows = select(left.labels, common, false);
  const std::string columns = select(right.labels, common, false);
  const auto matrices = [&](const Labelled& x, const std::string& first, const std::string& second) {
    return x.arranged(batch + first + second)
        .reshape(joined(x.sizes(batch), {element_count(x.sizes(first)), element_count(x.sizes(second))}));
  };
  const Formula first = matrices(left, rows, summed);
  const Formula product = matmul(first, matrices(right, summed, columns));
  return {product.reshape(joined(joined(part_of(product->shape, 0, batch.size()), left.sizes(rows)),
                                 right.sizes(columns))),
          batch + rows + columns};
}

}  // namespace

Value einsum(Builder& build, std::string equation, const std::vector<Value>& operands) {
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  std::vector<std::string> terms;
  std::int64_t most_dots = 0;
  for (const auto part : std::views::split(std::string_view(equation).substr(0, arrow), ',')) {
    const std::string term(part.begin(), part.end());
    const std::int64_t dots = operands.at(terms.size()).rank() + 3 - std::ssize(term);
    if (term.find("...") != std::string::npos) most_dots = std::max(most_dots, dots);
    terms.push_back(expand_dots(term, dots));
  }
  terms.resize(operands.size());
  const auto labels_from = [&](size_t first) {
    std::string all;
    for (size_t i = first; i < terms.size(); ++i) all += terms[i];
    return all;
  };
  std::string output =
      expand_dots(arrow == std::string::npos ? "..." : equation.substr(arrow + 2), most_dots);
  for (char letter = 'A'; arrow == std::string::npos && letter <= 'z'; ++letter) {
    if (std::ranges::count(labels_from(0), letter) == 1) output += letter;
  }
  Labelled result = keep_only(label({build, operands.at(0)}, terms[0]), output + labels_from(1));
  for (size_t i = 1; i < terms.size(); ++i) {
    const std::string needed = output + labels_from(i + 1);
    result =
        contract(result, keep_only(label({build, operands[i]}, terms[i]), needed + result.labels), needed);
  }
  return keep_only(result, output).arranged(output);
}

}  // namespace harrow
