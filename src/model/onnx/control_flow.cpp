// Lowers branches and loops whose course does not depend on the input, by writing them out.

#include <algorithm>

#include "model/onnx/operator.h"

namespace harrow {
namespace {

constexpr std::int64_t kRoomOfIteration = 256;

/// Exporters branch on shapes, which are constant here.
std::vector<Value> branch(const Call& call) {
  require(call.input(0).constant(), "it branches on the input");
  return call.body(call.input(0).as_scalar() != 0 ? "then_branch" : "else_branch")({});
}

/// The values that a loop carries, and those that it collects.
class Iterations {
 public:
  Iterations(const Call& call, size_t first, size_t count) : call_(call) {
    for (size_t i = 0; i < count; ++i) carried_.push_back(call.input(first + i));
    require(call.output_count >= count, "it has too few outputs");
    collected_.resize(call.output_count - count);
  }

  /// Runs the body on `before`, the carried values and `after`. Returns its first `own` results.
  std::vector<Value> advance(std::vector<Value> before, const std::vector<Value>& after, size_t own) {
    call_.build.reserve({kRoomOfIteration, 1 + std::ssize(carried_) + std::ssize(collected_)});
    before.insert(before.end(), carried_.begin(), carried_.end());
    before.insert(before.end(), after.begin(), after.end());
    std::vector<Value> results = call_.body("body")(before);
    size_t next = own;
    for (Value& value : carried_) value = results.at(next++);
    for (std::vector<Value>& list : collected_) list.push_back(results.at(next++));
    results.resize(own);
    return results;
  }

  std::vector<Value> finish() && {
    const Integers axes = call_.integers("scan_output_axes", Integers(collected_.size(), 0));
    const Integers reversed = call_.integers("scan_output_directions", Integers(collected_.size(), 0));
    for (size_t i = 0; i < collected_.size(); ++i) {
      require(!collected_[i].empty(), "it never runs");
      if (reversed.at(i) != 0) std::ranges::reverse(collected_[i]);
      carried_.push_back(stack(call_.build, collected_[i], axes.at(i)));
    }
    return std::move(carried_);
  }

 private:
  const Call& call_;
  std::vector<Value> carried_;
  std::vector<std::vector<Value>> collected_;
};

std::vector<Value> loop(const Call& call) {
  require(call.has_input(0) || call.has_input(1), "it has no end");
  require(!call.has_input(0) || call.input(0).constant(), "its count depends on the input");
  const std::int64_t count = call.has_input(0) ? call.input(0).as_integer() : INT64_MAX;
  Value goes_on = call.optional_input(1).value_or(Value::integer(1));
  Iterations iterations(call, 2, std::max<size_t>(call.inputs.size(), 2) - 2);
  for (std::int64_t i = 0; i < count; ++i) {
    require(goes_on.constant(), "its end depends on the input");
    if (goes_on.as_scalar() == 0) break;
    goes_on = iterations.advance({Value::integer(i), goes_on}, {}, 1)[0];
  }
  return std::move(iterations).finish();
}

std::vector<Value> scan(const Call& call) {
  const auto scanned = static_cast<size_t>(call.integer("num_scan_inputs", 0));
  require(call.opset > 8 && scanned > 0 && scanned <= call.inputs.size(),
          "it is of opset 8, or scans nothing");
  const size_t first = call.inputs.size() - scanned;
  const Integers axes = call.integers("scan_input_axes", Integers(scanned, 0));
  const Integers reversed = call.integers("scan_input_directions", Integers(scanned, 0));
  const std::int64_t count = call.input(first).shape[normalize_axis(axes.at(0), call.input(first).rank())];
  Iterations iterations(call, 0, first);
  for (std::int64_t step = 0; step < count; ++step) {
    std::vector<Value> entries;
    for (size_t i = 0; i < scanned; ++i) {
      const Formula all = call.operand(first + i);
      const size_t axis = normalize_axis(axes.at(i), all->rank());
      Value entry = slice(all, axes[i], reversed.at(i) != 0 ? count - 1 - step : step, 1)
                        .reshape(joined(part_of(all->shape, 0, axis), part_of(all->shape, axis + 1)));
      entry.whole = all->whole;
      entries.push_back(std::move(entry));
    }
    iterations.advance({}, entries, 0);
  }
  return std::move(iterations).finish();
}

}  // namespace

OperatorTable control_flow_operators() {
  return {{"If", branch}, {"Loop", loop}, {"Scan", scan}};
}

}  // namespace harrow
