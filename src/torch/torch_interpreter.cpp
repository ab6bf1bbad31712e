#include "torch/torch_interpreter.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/_make_dual.h>
#include <ATen/ops/_unpack_dual.h>
#include <torch/csrc/autograd/forward_grad.h>

#include "support/overloaded.h"
#include "torch/aten.h"

namespace harrow::diff {
namespace {

constexpr std::array<std::pair<ElementType, at::ScalarType>, 4> kTypes = {
    {{ElementType::kFloat16, at::kHalf},
     {ElementType::kFloat32, at::kFloat},
     {ElementType::kFloat64, at::kDouble},
     {ElementType::kInt64, at::kLong}}};

Tensor downloaded(const at::Tensor& tensor) {
  const at::Tensor host = tensor.detach().cpu().contiguous();
  const auto* type =
      std::ranges::find(kTypes, host.scalar_type(), [](const auto& pair) { return pair.second; });
  if (type == kTypes.end()) throw Skip("a result has another type");
  const auto* bytes = static_cast<const std::byte*>(host.data_ptr());
  return {"", type->first, host.sizes().vec(), {bytes, bytes + host.nbytes()}};
}

/// Forward mode is on while this lives.
struct DualLevel {
  DualLevel() = default;
  DualLevel(const DualLevel&) = delete;
  DualLevel& operator=(const DualLevel&) = delete;
  ~DualLevel() { torch::autograd::ForwardADLevel::release_idx(number); }

  std::int64_t number = static_cast<std::int64_t>(torch::autograd::ForwardADLevel::get_next_idx());
};

class Interpreter : public Operands {
 public:
  Interpreter(const Net& net, TorchCalls calls_of, at::Device device)
      : net_(net), calls_of_(calls_of), device_(device) {}

  std::vector<Tensor> answer(const Request& request) {
    const DualLevel level;
    for (const Tensor& constant : net_.constants) values_[constant.name] = uploaded(constant);
    for (size_t i = 0; i < net_.inputs.size(); ++i) {
      at::Tensor& input = values_[net_.inputs[i].name] = uploaded(request.inputs.at(i));
      if (request.mode == Mode::kReverse) input.requires_grad_();
      if (request.mode == Mode::kForward)
        input = at::_make_dual(input, uploaded(request.directions.at(i)), level.number);
    }
    for (const Layer& layer : net_.layers) {
      if (layer.op == "Div" && !values_.at(layer.operands.at(0)).is_floating_point())
        throw Skip("its quotient of integers is real");
      if (request.mode != Mode::kOutputs) skip_if_not_differentiable(layer);
      for (const TorchCall& call : calls_of_(layer, net_.opset, *this)) make(call);
    }
    return request.mode == Mode::kReverse ? gradients(request.directions) : outputs(request.mode, level);
  }

  [[nodiscard]] Shape shape(const std::string& name) const override { return values_.at(name).sizes().vec(); }
  [[nodiscard]] std::vector<double> values(const std::string& name) const override {
    return downloaded(values_.at(name)).values();
  }

 private:
  [[nodiscard]] at::Tensor uploaded(const Tensor& tensor) const {
    const auto* type = std::ranges::find(kTypes, tensor.type, [](const auto& pair) { return pair.first; });
    if (type == kTypes.end() || tensor.bytes.empty()) throw Skip("a tensor is empty, or has another type");
    return at::from_blob(const_cast<std::byte*>(tensor.bytes.data()), tensor.shape, type->second)
        .to(device_, type->second, false, /*copy=*/true);
  }

  /// PyTorch takes these operands as state or as a number, and has no gradient for them.
  void skip_if_not_differentiable(const Layer& layer) const {
    const size_t first = layer.op == "BatchNormalization" ? 3 : 2;
    for (size_t i = first;
         i < layer.operands.size() && (layer.op == "BatchNormalization" || layer.op == "Pad"); ++i) {
      if (std::ranges::count(net_.constants, layer.operands[i], &Tensor::name) == 0)
        throw Skip("an operand has no gradient");
    }
  }

  void make(const TorchCall& call) {
    const c10::OperatorHandle handle =
        c10::Dispatcher::singleton().findSchemaOrThrow(("aten::" + call.op).c_str(), call.overload.c_str());
    std::vector<c10::IValue> stack;
    stack.reserve(call.arguments.size());
    for (const TorchCall::Argument& argument : call.arguments) {
      stack.push_back(std::visit(
          Overloaded{[](std::monostate) { return c10::IValue(); },
                     [&](const TorchCall::Named& one) { return c10::IValue(values_.at(one.name)); },
                     [&](const std::vector<TorchCall::Named>& several) {
                       std::vector<at::Tensor> list;
                       list.reserve(several.size());
                       for (const TorchCall::Named& one : several) list.push_back(values_.at(one.name));
                       return c10::IValue(list);
                     },
                     [](const auto& plain) { return c10::IValue(plain); }},
          argument));
    }
    for (const c10::Argument& rest : std::span(handle.schema().arguments()).subspan(stack.size()))
      stack.push_back(rest.default_value().value());
    handle.callBoxed(stack);
    values_[call.result] = stack.at(0).toTensor();
  }

  [[nodiscard]] std::vector<Tensor> outputs(Mode mode, const DualLevel& level) const {
    std::vector<Tensor> results;
    for (const std::string& name : net_.outputs) {
      const at::Tensor& output = values_.at(name);
      const at::Tensor wanted =
          mode == Mode::kForward ? std::get<1>(at::_unpack_dual(output, level.number)) : output;
      results.push_back(downloaded(wanted.defined() && !wanted._is_zerotensor()
                                       ? wanted
                                       : at::zeros(output.sizes(), output.scalar_type())));
    }
    return results;
  }

  [[nodiscard]] std::vector<Tensor> gradients(std::span<const Tensor> weights) const {
    for (size_t i = 0; i < net_.outputs.size(); ++i) {
      const at::Tensor& output = values_.at(net_.outputs[i]);
      if (output.requires_grad()) output.backward(uploaded(weights[i]), /*retain_graph=*/true);
    }
    std::vector<Tensor> results;
    for (const Tensor& input : net_.inputs) {
      const at::Tensor& value = values_.at(input.name);
      results.push_back(downloaded(value.grad().defined() ? value.grad() : at::zeros_like(value)));
    }
    return results;
  }

  const Net& net_;
  TorchCalls calls_of_;
  at::Device device_;
  std::map<std::string, at::Tensor> values_;
};

}  // namespace

std::vector<Tensor> interpret(const Net& net, const Request& request, TorchCalls calls_of, int gpu) {
  if (at::get_num_threads() != 1) at::set_num_threads(1);
  const at::Device device =
      gpu < 0 ? at::Device(at::kCPU) : at::Device(at::kCUDA, static_cast<at::DeviceIndex>(gpu));
  try {
    return Interpreter(net, calls_of, device).answer(request);
  } catch (const c10::Error& error) {
    const std::string cause = error.what_without_backtrace();
    if (cause.find("forward AD") != std::string::npos) throw Skip(cause);
    throw std::runtime_error(cause);
  }
}

}  // namespace harrow::diff
