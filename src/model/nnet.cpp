#include "model/nnet.h"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "model/onnx/proto.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/text.h"

namespace harrow {
namespace {

using Numbers = std::vector<double>;

class NnetLines {
 public:
  NnetLines(std::string bytes, const std::string& file)
      : text_(decode_text(std::move(bytes), file)), file_(file) {}

  /// The numbers of the next line, which must be from `least` to `most`.
  Numbers take(const char* what, size_t least, size_t most) {
    if (!advance()) fail(fmt::format("the file ends before {}; copy it again", what));
    Numbers numbers;
    for (const std::string& cell : split(line_, ',')) {
      if (cell.empty()) continue;
      const bool unlimited = lowercase(cell).ends_with("inf");
      const std::optional<double> number =
          unlimited ? (cell[0] == '-' ? -HUGE_VAL : HUGE_VAL) : parse_number(cell);
      if (!number) fail(fmt::format("expected {}, found {}", what, excerpt(cell)));
      numbers.push_back(*number);
    }
    if (numbers.size() < least || numbers.size() > most)
      fail(fmt::format("expected {} for {}, found {}", count_of(static_cast<std::int64_t>(least), "number"),
                       what, numbers.size()));
    return numbers;
  }

  std::vector<size_t> take_sizes(const char* what, size_t least, size_t most) {
    std::vector<size_t> sizes;
    for (const double size : take(what, least, most)) {
      if (size < 1 || size > limits::kVariables || size != std::floor(size))
        fail(fmt::format("{} is no size", size));
      sizes.push_back(static_cast<size_t>(size));
    }
    return sizes;
  }

  bool advance() {
    while (std::getline(text_, line_)) {
      ++number_;
      if (!trim(line_).empty() && !trim(line_).starts_with("//")) return true;
    }
    return false;
  }

  [[noreturn]] void fail(const std::string& cause) const { reject(at_line(file_, number_), "{}", cause); }

 private:
  std::istringstream text_;
  const std::string& file_;
  std::string line_;
  size_t number_ = 0;
};

/// A model in which each node reads the one before it.
class Chain {
 public:
  explicit Chain(size_t inputs) {
    constexpr std::int64_t kIrVersion = 7;
    constexpr std::int64_t kOpset = 13;
    model_.set_ir_version(kIrVersion);
    model_.add_opset_import()->set_version(kOpset);
    model_.mutable_graph()->set_name("nnet");
    declare(*model_.mutable_graph()->add_input(), inputs);
  }

  void apply(const char* type, const Numbers& values = {}, size_t rows = 1) {
    onnx::GraphProto& graph = *model_.mutable_graph();
    std::vector<std::string> inputs = {last_};
    if (!values.empty()) {
      onnx::TensorProto& tensor = *graph.add_initializer();
      tensor.set_name(inputs.emplace_back(fmt::format("w{}", graph.node_size())));
      tensor.set_data_type(onnx::TensorProto::FLOAT);
      tensor.add_dims(static_cast<std::int64_t>(rows));
      tensor.add_dims(static_cast<std::int64_t>(values.size() / rows));
      for (const double value : values)
        tensor.add_float_data(static_cast<float>(nearest_value(ElementType::kFloat32, value)));
    }
    last_ = add_node(graph, type, inputs, fmt::format("t{}", graph.node_size()));
  }

  std::string finish(size_t outputs) {
    last_ = add_node(*model_.mutable_graph(), "Identity", {last_}, "Y");
    declare(*model_.mutable_graph()->add_output(), outputs);
    return model_.SerializeAsString();
  }

 private:
  void declare(onnx::ValueInfoProto& info, size_t width) const {
    info.set_name(last_);
    onnx::TypeProto::Tensor& tensor = *info.mutable_type()->mutable_tensor_type();
    tensor.set_elem_type(onnx::TensorProto::FLOAT);
    tensor.mutable_shape()->add_dim()->set_dim_value(1);
    tensor.mutable_shape()->add_dim()->set_dim_value(static_cast<std::int64_t>(width));
  }

  onnx::ModelProto model_;
  std::string last_ = "X";
};

void read_layer(NnetLines& lines, size_t inputs, size_t outputs, Chain& chain) {
  Numbers rows;
  for (size_t row = 0; row < outputs; ++row)
    std::ranges::copy(lines.take("a neuron's weights", inputs, inputs), std::back_inserter(rows));
  Numbers columns(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) columns[i % inputs * outputs + i / inputs] = rows[i];
  chain.apply("MatMul", columns, inputs);
  Numbers biases(outputs);
  for (double& bias : biases) bias = lines.take("a neuron's bias", 1, 1)[0];
  chain.apply("Add", biases);
}

}  // namespace

ConvertedNnet convert_nnet(std::string bytes, const std::string& file, bool scaling) {
  NnetLines lines(std::move(bytes), file);
  const size_t layers = lines.take_sizes("the numbers of layers, inputs and outputs", 3, 4)[0];
  const std::vector<size_t> widths = lines.take_sizes("the layers' sizes", layers + 1, layers + 1);
  const size_t inputs = widths[0];
  lines.take("an unused flag", 1, 1);
  const Numbers least = lines.take("the inputs' least values", inputs, inputs);
  const Numbers most = lines.take("the inputs' greatest values", inputs, inputs);
  const Numbers means = lines.take("the means of the inputs and the output", inputs + 1, inputs + 1);
  const Numbers ranges = lines.take("the ranges of the inputs and the output", inputs + 1, inputs + 1);
  const bool has_scaling =
      std::ranges::count(means, 0) < std::ssize(means) || std::ranges::count(ranges, 1) < std::ssize(ranges);
  if (scaling && std::ranges::count(ranges, 0) > 0)
    lines.fail("a range is 0; to leave them out, give --no-nnet-scaling");

  ConvertedNnet converted{.description = "converted from NNet to ONNX"};
  if (has_scaling) converted.description += scaling ? ", with its scaling" : ", without its scaling";
  Chain chain(inputs);
  if (scaling) {
    for (size_t i = 0; i < inputs && has_scaling; ++i) converted.input_limits.emplace_back(least[i], most[i]);
    chain.apply("Max", least);
    chain.apply("Min", most);
    chain.apply("Sub", {means.begin(), means.end() - 1});
    chain.apply("Div", {ranges.begin(), ranges.end() - 1});
  }
  for (size_t layer = 0; layer < layers; ++layer) {
    if (layer > 0) chain.apply("Relu");
    read_layer(lines, widths[layer], widths[layer + 1], chain);
  }
  if (lines.advance()) lines.fail("the file goes on after its last layer; check the layers' sizes");
  if (scaling) {
    chain.apply("Mul", {ranges.back()});
    chain.apply("Add", {means.back()});
  }
  converted.bytes = chain.finish(widths.back());
  return converted;
}

}  // namespace harrow
