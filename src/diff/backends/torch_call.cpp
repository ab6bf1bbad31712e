#include "diff/backends/torch_call.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "diff/backends/backend.h"
#include "diff/reference/sliding.h"

namespace harrow::diff {
namespace {

using Argument = TorchCall::Argument;
using Named = TorchCall::Named;

void skip_unless(bool sayable) {
  if (!sayable) throw Skip("PyTorch has no such form of it");
}

/// PyTorch lists the pads of the last axis first.
Shape reversed_pads(std::span<const std::int64_t> before, std::span<const std::int64_t> after) {
  Shape pads;
  for (size_t axis = before.size(); axis-- > 0;) pads.insert(pads.end(), {before[axis], after[axis]});
  return pads;
}

class Translation {
 public:
  Translation(const Layer& layer, std::int64_t opset, const Operands& operands)
      : layer_(layer), opset_(opset), operands_(operands) {}

  std::vector<TorchCall> run() && {
    static const std::map<std::string, std::pair<const char*, const char*>> direct = {
        {"Identity", {"clone", ""}},
        {"Neg", {"neg", ""}},
        {"Abs", {"abs", ""}},
        {"Floor", {"floor", ""}},
        {"Relu", {"relu", ""}},
        {"Sigmoid", {"sigmoid", ""}},
        {"Tanh", {"tanh", ""}},
        {"Softplus", {"softplus", ""}},
        {"Erf", {"erf", ""}},
        {"Exp", {"exp", ""}},
        {"Log", {"log", ""}},
        {"Sqrt", {"sqrt", ""}},
        {"Reciprocal", {"reciprocal", ""}},
        {"Sin", {"sin", ""}},
        {"Asin", {"asin", ""}},
        {"Sign", {"sign", ""}},
        {"Add", {"add", "Tensor"}},
        {"Sub", {"sub", "Tensor"}},
        {"Mul", {"mul", "Tensor"}},
        {"Div", {"div", "Tensor"}},
        {"Pow", {"pow", "Tensor_Tensor"}},
        {"Max", {"maximum", ""}},
        {"Min", {"minimum", ""}},
        {"MatMul", {"matmul", ""}}};
    skip_unless(layer_.results.size() == 1 && has(0));
    if (const auto found = direct.find(layer_.op); found != direct.end()) {
      std::vector<Argument> arguments;
      arguments.reserve(layer_.operands.size());
      for (size_t i = 0; i < layer_.operands.size(); ++i) arguments.push_back(operand(i));
      skip_unless(arguments.size() <= 2 && (arguments.size() == 2 || !layer_.op.starts_with('M')));
      call(found->second.first, std::move(arguments), found->second.second);
    } else if (!arithmetic() && !movement()) {
      window();
    }
    calls_.back().result = layer_.results[0];
    return std::move(calls_);
  }

 private:
  [[nodiscard]] bool has(size_t i) const { return i < layer_.operands.size() && !layer_.operands[i].empty(); }
  [[nodiscard]] Argument operand(size_t i) const {
    return has(i) ? Argument(Named{layer_.operands[i]}) : Argument();
  }
  [[nodiscard]] Shape shape(size_t i) const { return operands_.shape(layer_.operands.at(i)); }
  [[nodiscard]] Shape integers(size_t i) const {
    const std::vector<double> values = operands_.values(layer_.operands.at(i));
    return {values.begin(), values.end()};
  }
  [[nodiscard]] double real(const char* name, float usual) const { return layer_.get(name, usual); }

  Named call(std::string op, std::vector<Argument> arguments, std::string overload = "") {
    calls_.push_back({std::move(op), std::move(overload), std::move(arguments),
                      fmt::format("{}#{}", layer_.results[0], calls_.size())});
    return {calls_.back().result};
  }

  bool arithmetic() {
    const std::string& op = layer_.op;
    const Argument x = operand(0);
    if (op == "LeakyRelu" || op == "Elu") {
      call(op == "Elu" ? "elu" : "leaky_relu", {x, real("alpha", op == "Elu" ? 1 : 0.01F)});
    } else if (op == "Clip") {
      skip_unless(opset_ >= 11 && (has(1) || has(2)));
      call("clamp", {x, operand(1), operand(2)}, "Tensor");
    } else if (op == "Gemm") {
      const auto matrix = [&](size_t i, const char* turned) {
        return layer_.integer(turned, 0) != 0 ? Argument(call("t", {operand(i)})) : operand(i);
      };
      const Argument a = matrix(0, "transA");
      const Argument b = matrix(1, "transB");
      if (has(2)) {
        call("addmm", {operand(2), a, b, real("beta", 1), real("alpha", 1)});
      } else {
        call("mul", {call("mm", {a, b}), real("alpha", 1)}, "Scalar");
      }
    } else if (op == "BatchNormalization") {
      call("batch_norm",
           {x, operand(1), operand(2), operand(3), operand(4), false, 0.0, real("epsilon", 1e-5F), true});
    } else if (op == "Softmax" || op == "LogSoftmax") {
      skip_unless(opset_ >= 13 || (shape(0).size() == 2 && layer_.integer("axis", 1) != 0));
      call(op == "Softmax" ? "softmax" : "log_softmax", {x, layer_.integer("axis", -1)}, "int");
    } else if (op == "ReduceSum" || op == "ReduceMean" || op == "ReduceMax") {
      const Shape axes = has(1) ? integers(1) : layer_.get("axes", Shape());
      skip_unless(layer_.integer("noop_with_empty_axes", 0) == 0);
      const auto [name, overload] = op == "ReduceMax"   ? std::pair("amax", "")
                                    : op == "ReduceSum" ? std::pair("sum", "dim_IntList")
                                                        : std::pair("mean", "dim");
      call(name, {x, axes, layer_.integer("keepdims", 1) != 0}, overload);
    } else if (op == "GlobalAveragePool") {
      skip_unless(shape(0).size() >= 3);
      Shape axes(shape(0).size() - 2);
      std::iota(axes.begin(), axes.end(), 2);
      call("mean", {x, axes, true}, "dim");
    }
    return !calls_.empty();
  }

  bool movement() {
    const std::string& op = layer_.op;
    const Shape given = shape(0);
    const std::int64_t rank = std::ssize(given);
    if (op == "Transpose") {
      Shape backward(given.size());
      std::iota(backward.rbegin(), backward.rend(), 0);
      const Shape order = layer_.get("perm", backward);
      skip_unless(std::ranges::all_of(order, [](std::int64_t axis) { return axis >= 0; }));
      call("permute", {operand(0), order});
    } else if (op == "Reshape") {
      Shape sizes = integers(1);
      for (size_t axis = 0; axis < std::min(sizes.size(), given.size()); ++axis)
        sizes[axis] = sizes[axis] == 0 ? given[axis] : sizes[axis];
      call("reshape", {operand(0), sizes});
    } else if (op == "Flatten") {
      const std::int64_t axis = layer_.integer("axis", 1);
      skip_unless(std::abs(axis) <= rank);
      call("reshape",
           {operand(0),
            Shape{element_count({given.begin(), given.begin() + (axis < 0 ? axis + rank : axis)}), -1}});
    } else if (op == "Concat") {
      std::vector<Named> parts;
      parts.reserve(layer_.operands.size());
      for (const std::string& name : layer_.operands) parts.push_back({name});
      skip_unless(layer_.attributes.contains("axis"));
      call("cat", {parts, layer_.integer("axis", 0)});
    } else if (op == "Pad") {
      skip_unless(opset_ >= 11 && !has(3) && layer_.get<std::string>("mode", "constant") == "constant" &&
                  std::ssize(integers(1)) == 2 * rank);
      const Shape pads = integers(1);
      call("constant_pad_nd",
           {operand(0), reversed_pads(std::span(pads).first(rank), std::span(pads).last(rank)),
            has(2) ? operands_.values(layer_.operands[2]).at(0) : 0.0});
    }
    return !calls_.empty();
  }

  void window() {
    const std::string& op = layer_.op;
    if (op != "Conv" && op != "MaxPool" && op != "AveragePool")
      throw Skip("there is no translation of " + op);
    const size_t rank = shape(0).size();
    skip_unless(rank >= 3 && rank <= 5 && (op != "Conv" || shape(1).size() == rank));
    const Shape weights = op == "Conv" ? shape(1) : Shape(2);
    const Shape kernel =
        op == "Conv" ? Shape(weights.begin() + 2, weights.end()) : layer_.get("kernel_shape", Shape());
    const Shape strides = layer_.get("strides", Shape(rank - 2, 1));
    const Shape dilations = layer_.get("dilations", Shape(rank - 2, 1));
    const auto [before, after] = pads(kernel);
    const std::string axes = fmt::format("{}d", rank - 2);
    const bool rounds_up = layer_.integer("ceil_mode", 0) != 0;
    if (op == "Conv") {
      const bool even = before == after;
      skip_unless(even || std::min(std::ranges::min(before), std::ranges::min(after)) >= 0);
      const Argument x =
          even ? operand(0) : call("constant_pad_nd", {operand(0), reversed_pads(before, after)});
      call("conv" + axes, {x, operand(1), operand(2), strides, even ? before : Shape(rank - 2, 0), dilations,
                           layer_.integer("group", 1)});
    } else if (op == "MaxPool") {
      skip_unless(before == after);
      call("max_pool" + axes, {operand(0), kernel, strides, before, dilations, rounds_up});
    } else {
      skip_unless(before == after && dilations == Shape(rank - 2, 1));
      call("avg_pool" + axes,
           {operand(0), kernel, strides, before, rounds_up, layer_.integer("count_include_pad", 0) != 0});
    }
  }

  [[nodiscard]] std::pair<Shape, Shape> pads(const Shape& kernel) const {
    const Shape given = layer_.get("pads", Shape(2 * (shape(0).size() - 2), 0));
    const auto middle = given.begin() + std::ssize(given) / 2;
    skip_unless(!given.empty());
    if (!layer_.get<std::string>("auto_pad", "").starts_with("SAME"))
      return {{given.begin(), middle}, {middle, given.end()}};
    try {
      const Sliding sliding(layer_, shape(0), kernel);
      return {sliding.before, sliding.after};
    } catch (const std::runtime_error& fault) {
      throw Skip(fault.what());
    }
  }

  const Layer& layer_;
  std::int64_t opset_;
  const Operands& operands_;
  std::vector<TorchCall> calls_;
};

}  // namespace

std::vector<TorchCall> torch_calls(const Layer& layer, std::int64_t opset, const Operands& operands) {
  return Translation(layer, opset, operands).run();
}

}  // namespace harrow::diff
