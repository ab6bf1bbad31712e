#include "model/onnx/signature.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>
#include <unordered_map>

#include "model/onnx/forced_sizes.h"
#include "model/onnx/proto.h"
#include "support/error.h"
#include "support/text.h"

namespace harrow {
namespace {

using Makers = std::unordered_map<std::string, const onnx::NodeProto*>;

bool is_among(const std::string& name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

Port read_port(const onnx::ValueInfoProto& info, bool has_initializer, const std::string& file) {
  const onnx::TypeProto::Tensor& tensor = info.type().tensor_type();
  const bool is_text = tensor.elem_type() == onnx::TensorProto::STRING;
  const std::optional<ElementType> type = type_of_onnx_code(tensor.elem_type());
  if (!type && !is_text && !has_initializer) {
    reject(file,
           "input {} is no tensor of a type that a spec can describe; see `harrow supports "
           "--onnx-element-types`",
           excerpt(info.name()));
  }
  Port port{info.name(),    type.value_or(ElementType::kInt64), {}, tensor.has_shape(), is_text,
            has_initializer};
  for (const auto& dimension : tensor.shape().dim())
    port.shape.push_back(dimension.dim_value() > 0 ? dimension.dim_value() : Port::kSymbolic);
  return port;
}

void read_inputs(const onnx::GraphProto& graph, OnnxFile& file) {
  std::set<std::string> weights;
  for (const onnx::TensorProto& tensor : graph.initializer()) weights.insert(tensor.name());
  for (const onnx::ValueInfoProto& info : graph.input()) {
    const Port& port =
        file.listed_inputs.emplace_back(read_port(info, weights.contains(info.name()), file.path));
    if (!port.has_initializer) file.inputs.push_back(port);
  }
  if (file.inputs.empty()) reject(file.path.string(), "the model has no input to search");
}

/// The node that makes a tensor, past those that only hand it on. Null if there is none.
const onnx::NodeProto* source_of(std::string name, const Makers& makers) {
  constexpr int kLongestChain = 32;
  for (int step = 0; step < kLongestChain && makers.contains(name); ++step) {
    const onnx::NodeProto* node = makers.at(name);
    if (node->input().empty() ||
        !is_among(node->op_type(), {"Identity", "Reshape", "Squeeze", "Unsqueeze", "Flatten", "Cast", "Clip",
                                    "Transpose", "QuantizeLinear", "DequantizeLinear"}))
      return node;
    name = node->input(0);
  }
  return nullptr;
}

bool ends_in_sigmoid(const onnx::NodeProto& node) {
  const auto names_one = [](const onnx::AttributeProto& attribute) {
    return is_among(attribute.s(), {"LOGISTIC", "Sigmoid", "HardSigmoid"});
  };
  return node.op_type().ends_with("Sigmoid") || std::ranges::any_of(node.attribute(), names_one);
}

template <typename Keys>
std::vector<int> sorted_places(const Keys& keys) {
  std::vector<int> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int key) -> decltype(auto) { return keys[key]; });
  std::vector<int> places(order.size());
  for (int place = 0; const int key : order) places[key] = place++;
  return places;
}

const onnx::AttributeProto* labels_of(const onnx::NodeProto& node) {
  const auto found = std::ranges::find_if(node.attribute(), [](const onnx::AttributeProto& attribute) {
    return attribute.name().starts_with("classlabels_") &&
           attribute.strings_size() + attribute.ints_size() > 0;
  });
  return found == node.attribute().end() ? nullptr : &*found;
}

std::optional<std::int64_t> size_of(const onnx::TypeProto::Tensor& tensor) {
  Shape shape;
  for (const auto& dimension : tensor.shape().dim()) {
    if (dimension.dim_value() <= 0 && !shape.empty()) return std::nullopt;
    shape.push_back(std::max<std::int64_t>(dimension.dim_value(), 1));
  }
  return tensor.has_shape() ? std::optional(element_count(shape)) : std::nullopt;
}

bool is_binary_svc(const onnx::NodeProto* node) {
  if (node == nullptr || node->op_type() != "SVMClassifier") return false;
  const auto size_of_list = [&](const char* name) {
    const auto list = std::ranges::find(node->attribute(), name, &onnx::AttributeProto::name);
    return list == node->attribute().end() ? 0 : list->ints_size() + list->floats_size();
  };
  return size_of_list("vectors_per_class") == 2 && size_of_list("prob_a") == 0;
}

/// Whether a node that picks a winner or a side makes the tensor, or lies a few nodes before it.
bool follows_decision(const std::string& tensor, const Makers& makers) {
  constexpr size_t kMostTensors = 32;
  std::vector<std::string> tensors = {tensor};
  for (size_t i = 0; i < std::min(tensors.size(), kMostTensors); ++i) {
    if (!makers.contains(tensors[i])) continue;
    const onnx::NodeProto& node = *makers.at(tensors[i]);
    const std::string& name = node.op_type();
    if (name.ends_with("Classifier") || name.starts_with("Less") || name.starts_with("Greater") ||
        is_among(name, {"ArgMax", "TopK", "Sign", "Binarizer", "Round"}))
      return true;
    tensors.insert(tensors.end(), node.input().begin(), node.input().end());
  }
  return false;
}

Output read_output(const onnx::ValueInfoProto& info, const Makers& makers) {
  Output output{info.name(), type_of_onnx_code(info.type().tensor_type().elem_type()),
                size_of(info.type().tensor_type())};
  if (info.type().value_case() == onnx::TypeProto::VALUE_NOT_SET) output.type = ElementType::kFloat32;
  const onnx::NodeProto* source = source_of(info.name(), makers);
  if (source == nullptr) return output;
  output.is_sigmoid = ends_in_sigmoid(*source);
  const bool is_map = source->op_type() == "ZipMap" && source->input_size() == 1;
  output.is_inverted =
      (is_map || output.has_scores()) && is_binary_svc(is_map ? source_of(source->input(0), makers) : source);
  if (const onnx::AttributeProto* keys = labels_of(*source); keys != nullptr && is_map) {
    output.places = keys->strings().empty() ? sorted_places(keys->ints()) : sorted_places(keys->strings());
    output.type = ElementType::kFloat32;
    output.size = std::ssize(output.places);
  }
  output.is_label =
      info.type().has_tensor_type() && !output.has_scores() && follows_decision(info.name(), makers);
  return output;
}

/// The tensors that depend on a random number.
std::set<std::string> random_tensors(const onnx::GraphProto& graph) {
  std::set<std::string> random;
  for (const onnx::NodeProto& node : graph.node()) {
    bool draws =
        node.op_type().starts_with("Random") || is_among(node.op_type(), {"Bernoulli", "Multinomial"});
    if (!random.empty())
      for_each_read(node, [&](const std::string& name) { draws = draws || random.contains(name); });
    if (draws) random.insert(node.output().begin(), node.output().end());
    random.erase("");
  }
  return random;
}

template <typename Strings, typename Numbers>
std::vector<std::string> as_names(const Strings& strings, const Numbers& numbers) {
  std::vector<std::string> names(strings.begin(), strings.end());
  for (const std::int64_t number : numbers) names.push_back(std::to_string(number));
  return names;
}

/// A classifier has them in a node's attribute, or looks the winner up in a list.
std::vector<std::string> read_classes(const onnx::GraphProto& graph, const Makers& makers) {
  for (const onnx::ValueInfoProto& output : graph.output()) {
    const onnx::NodeProto* node = source_of(output.name(), makers);
    if (node == nullptr || node->input().empty()) continue;
    if (node->op_type() != "ArrayFeatureExtractor" &&
        (node->op_type() != "Gather" || !read_output(output, makers).is_label))
      continue;
    const auto list = std::ranges::find(graph.initializer(), node->input(0), &onnx::TensorProto::name);
    if (list == graph.initializer().end()) continue;
    try {
      return as_names(list->string_data(),
                      list->string_data().empty() ? read_constant(*list).as_integers() : Integers());
    } catch (const Unsupported&) {
      break;
    }
  }
  for (const onnx::NodeProto& node : graph.node() | std::views::reverse) {
    if (const onnx::AttributeProto* labels = labels_of(node))
      return as_names(labels->strings(), labels->ints());
  }
  return {};
}

/// A number can stand for a string only if the model looks strings up, and reads no letter of them.
std::vector<std::string> read_strings(const onnx::GraphProto& graph, const std::string& file) {
  std::vector<std::string> strings;
  for (const onnx::NodeProto& node : graph.node()) {
    if (node.op_type().starts_with("String") ||
        is_among(node.op_type(), {"Tokenizer", "TfIdfVectorizer", "RegexFullMatch", "MurmurHash3"}))
      reject(file, "its {} node reads free text; Harrow takes strings only as categories", node.op_type());
    for (const onnx::AttributeProto& attribute : node.attribute()) {
      strings.insert(strings.end(), attribute.strings().begin(), attribute.strings().end());
      strings.insert(strings.end(), attribute.t().string_data().begin(), attribute.t().string_data().end());
      if (is_among(attribute.name(), {"default_string", "value_string"})) strings.push_back(attribute.s());
    }
  }
  for (const onnx::TensorProto& tensor : graph.initializer())
    strings.insert(strings.end(), tensor.string_data().begin(), tensor.string_data().end());
  return strings;
}

}  // namespace

void read_signature(const onnx::ModelProto& model, OnnxFile& file) {
  const onnx::GraphProto& graph = model.graph();
  read_inputs(graph, file);
  for (auto* ports : {&file.inputs, &file.listed_inputs}) settle_forced_sizes(graph, *ports);
  Makers makers;
  for (const onnx::NodeProto& node : graph.node()) {
    for (const std::string& name : node.output()) makers[name] = &node;
  }
  const std::set<std::string> random = random_tensors(graph);
  for (const onnx::ValueInfoProto& info : graph.output())
    file.outputs.emplace_back(read_output(info, makers)).is_random = random.contains(info.name());
  file.classes = read_classes(graph, makers);
  if (std::ranges::any_of(file.inputs, &Port::is_text)) file.strings = read_strings(graph, file.path);
}

}  // namespace harrow
