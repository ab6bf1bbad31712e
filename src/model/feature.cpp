#include "model/feature.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "model/indices.h"
#include "model/onnx/value.h"

namespace harrow {
namespace {

constexpr float kLargestFloat = std::numeric_limits<float>::max();
constexpr float kEndless = std::numeric_limits<float>::infinity();
constexpr auto kGap = static_cast<float>(kMissing);

float after(float value) {
  return std::nextafter(value, kEndless);
}

/// There are as many floats from `low` to this as from the next to `high`.
float middle_float(float low, float high) {
  const auto order = [](float value) -> std::int64_t {
    const auto bits = std::bit_cast<std::int32_t>(std::abs(value));
    return value < 0 ? -bits : bits;
  };
  const std::int64_t middle = std::midpoint(order(low), order(high));
  return std::copysign(std::bit_cast<float>(static_cast<std::int32_t>(std::abs(middle))),
                       static_cast<float>(middle));
}

bool passes(const Trees::Node& branch, std::span<const float> thresholds, float value) {
  if (std::isnan(value) || value == kGap) return branch.holds_if_missing;
  switch (branch.test) {
    case Trees::Test::kAtMost: return value <= thresholds[0];
    case Trees::Test::kBelow: return value < thresholds[0];
    case Trees::Test::kAtLeast: return value >= thresholds[0];
    case Trees::Test::kAbove: return value > thresholds[0];
    case Trees::Test::kAmong: break;
  }
  return std::ranges::count(thresholds, value) > 0;
}

/// The entry of `affine` for an element of `shape`.
size_t entry_for(const op::Affine& affine, const Shape& shape, std::int64_t element) {
  std::int64_t entry = 0;
  std::int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    entry += element % shape[axis] % affine.shape[axis] * stride;
    element /= shape[axis];
    stride *= affine.shape[axis];
  }
  return entry;
}

}  // namespace

Feature::Feature(const Graph& graph, int node, int element, std::vector<float> thresholds, Sources& sources)
    : thresholds_(std::move(thresholds)) {
  std::ranges::sort(thresholds_);
  thresholds_.erase(std::ranges::unique(thresholds_).begin(), thresholds_.end());
  Known known;
  add_steps(graph, node, element, sources, known, 0);
  results_.resize(steps_.size());
  value_if_missing_ = over({kGap, kGap}).low;
  if (steps_.size() == 1 && input_ >= 0) {
    add_piece(-kLargestFloat, -kLargestFloat);
    for (const float threshold : thresholds_) {
      for (const float start : {threshold, after(threshold)}) {
        if (start > pieces_.back().start && start <= kLargestFloat) add_piece(start, start);
      }
    }
    return;
  }
  add_pieces(-kLargestFloat, -after(-kGap));
  add_pieces(after(kGap), kLargestFloat);
}

int Feature::add_steps(const Graph& graph, int node, int element, Sources& sources, Known& known, int depth) {
  constexpr int kMostDepth = 256;
  constexpr size_t kMostSteps = 1 << 16;
  require(depth < kMostDepth && steps_.size() < kMostSteps, "a feature takes too many steps");
  if (const auto step = known.find({node, element}); step != known.end()) return step->second;
  const Node& own = graph.nodes[node];
  const auto add = [&](int operand, int part) {
    return add_steps(graph, operand, part, sources, known, depth + 1);
  };
  if (own.moves()) {
    if (!sources.contains(node)) sources[node] = sources_of(own, graph);
    int source = sources[node][element];
    auto operand = own.operands.begin();
    while (source >= graph.nodes[*operand].size()) source -= graph.nodes[*operand++].size();
    return add(*operand, source);
  }
  Step step{&own};
  const auto* unary = own.as<op::Unary>();
  if (own.as<op::Input>() != nullptr) {
    require(node == 0, "trees read other trees");
    require(input_ < 0, "a feature comes from several inputs");
    input_ = element;
  } else if (const auto* literal = own.as<op::Literal>()) {
    step.shift = (*literal->values)[element];
  } else if (own.as<op::Sum>() != nullptr) {
    const int terms = graph.nodes[own.operands[0]].size() / own.size();
    for (int term = 0; term < terms; ++term)
      step.operands.push_back(add(own.operands[0], element * terms + term));
  } else {
    using enum op::Unary::Kind;
    const bool is_monotone =
        unary != nullptr && !unary->gates() && unary->kind != kSin && unary->kind != kCos;
    const auto* affine = own.as<op::Affine>();
    require(
        is_monotone || affine != nullptr || own.as<op::Step>() != nullptr || own.as<op::Binary>() != nullptr,
        "a feature is no simple function of one input");
    for (const int operand : own.operands) step.operands.push_back(add(operand, element));
    if (affine != nullptr) {
      step.scale = (*affine->scale)[entry_for(*affine, own.shape, element)];
      step.shift = (*affine->shift)[entry_for(*affine, own.shape, element)];
    }
  }
  steps_.push_back(std::move(step));
  return known[{node, element}] = static_cast<int>(steps_.size()) - 1;
}

/// Each operation is monotone on either side of 0. NaN at one end says that nothing is known.
Feature::Span Feature::result_of(const Step& step, Span inputs) const {
  const Node& node = *step.node;
  if (step.operands.empty()) return node.as<op::Input>() != nullptr ? inputs : Span{step.shift, step.shift};
  const Span x = results_[step.operands[0]];
  const bool is_gap = x.low == kGap && x.high == kGap;  // which stays one, as NaN would
  Span result{kEndless, -kEndless};
  bool has_nan = false;
  const auto take = [&](float value) {
    has_nan = has_nan || std::isnan(value);
    result = {std::min(result.low, value), std::max(result.high, value)};
  };
  const auto take_each = [&](const auto& function) {
    for (const float value : {x.low, std::min(std::max(0.0F, x.low), x.high), x.high}) take(function(value));
  };
  if (node.as<op::Sum>() != nullptr) {
    result = {0, 0};
    for (const int term : step.operands)
      result = {result.low + results_[term].low, result.high + results_[term].high};
    return result;
  }
  if (const auto* binary = node.as<op::Binary>()) {
    const Span y = results_[step.operands[1]];
    const bool divides = binary->kind == op::Binary::Kind::kDivide;
    if (is_gap && divides) return x;
    if (divides && y.low < y.high && y.low <= 0 && y.high >= 0) return {-kEndless, kEndless};
    for (const float right : {y.low, y.high}) take_each([&](float left) { return (*binary)(left, right); });
  } else if (const auto* unary = node.as<op::Unary>()) {
    take_each(*unary);
  } else if (const auto* levels = node.as<op::Step>()) {
    take_each(*levels);
  } else if (is_gap && step.shift != -kGap) {
    return x;
  } else {
    take_each([&](float value) { return value * step.scale + step.shift; });
  }
  if (!has_nan) return result;
  return result.low > result.high ? Span{NAN, NAN} : Span{-kEndless, kEndless};
}

Feature::Span Feature::over(Span inputs) {
  constexpr std::int64_t kTriesPerJump = 256;  // a threshold may make two, and so may a step
  require(++tries_ < kTriesPerJump * (std::ssize(thresholds_) + std::ssize(steps_)),
          "a feature has too many jumps");
  for (size_t step = 0; step < steps_.size(); ++step) results_[step] = result_of(steps_[step], inputs);
  return results_.back();
}

std::int64_t Feature::rank_of(float value) const {
  if (std::isnan(value)) return -1;
  const auto next = std::ranges::lower_bound(thresholds_, value);
  return 2 * (next - thresholds_.begin()) + (next != thresholds_.end() && *next == value ? 1 : 0);
}

void Feature::add_piece(float start, float value) {
  if (!pieces_.empty() && rank_of(pieces_.back().value) == rank_of(value)) return;
  rises_ = rises_ && !std::isnan(value) && value != kGap && (pieces_.empty() || value > pieces_.back().value);
  pieces_.push_back({start, value});
}

void Feature::add_pieces(float low, float high) {
  const Span values = over({low, high});
  if (low == high || rank_of(values.low) == rank_of(values.high)) return add_piece(low, values.low);
  const float middle = middle_float(low, high);
  add_pieces(low, middle);
  add_pieces(after(middle), high);
}

Feature::Cuts Feature::cuts_of(const Trees::Node& branch, std::span<const float> thresholds) const {
  const auto holds = [&](const Piece& piece) { return passes(branch, thresholds, piece.value); };
  Cuts cuts{{}, holds(pieces_[0]), passes(branch, thresholds, value_if_missing_)};
  if (rises_ && branch.test != Trees::Test::kAmong) {
    const auto turn = std::ranges::partition_point(
        pieces_, [&](const Piece& one) { return holds(one) == cuts.holds_at_first; });
    if (turn != pieces_.end()) cuts.places.push_back(turn->start);
    return cuts;
  }
  for (const Piece& piece : pieces_) {
    if (holds(piece) != (cuts.holds_at_first == (cuts.places.size() % 2 == 0)))
      cuts.places.push_back(piece.start);
  }
  return cuts;
}

}  // namespace harrow
