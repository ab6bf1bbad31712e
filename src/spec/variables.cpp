#include "spec/variables.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <ranges>

#include "support/limits.h"
#include "support/text.h"

namespace harrow {
namespace {

using Kind = Symbol::Kind;

constexpr const char* kMixedVersions =
    "declare-const is VNN-LIB 1.0 and declare-network is 2.0; use only one of them";

/// Such as `0-3-2`.
std::optional<Shape> parse_indices(std::string_view text) {
  Shape indices;
  for (const auto part : std::views::split(text, '-')) {
    std::uint32_t index = 0;
    const auto [end, fault] = std::from_chars(part.data(), part.data() + part.size(), index);
    if (fault != std::errc() || end != part.data() + part.size()) return std::nullopt;
    indices.push_back(index);
  }
  return indices.empty() ? std::nullopt : std::optional(indices);
}

std::string element_name(const Declaration& tensor, std::int64_t index) {
  Shape indices = tensor.shape;
  for (size_t axis = indices.size(); axis-- > 0; index /= tensor.shape[axis])
    indices[axis] = index % tensor.shape[axis];
  return indices.empty() ? tensor.name : tensor.name + to_string(indices);
}

}  // namespace

std::optional<Symbol> parse_numbered_variable(std::string_view name) {
  if (name.size() < 3 || (name[0] != 'X' && name[0] != 'Y') || name[1] != '_') return std::nullopt;
  Symbol variable{name[0] == 'X' ? Kind::kInput : Kind::kOutput};
  const auto [end, fault] = std::from_chars(name.begin() + 2, name.end(), variable.index);
  return end == name.end() && fault == std::errc() ? std::optional(variable) : std::nullopt;
}

void Variables::declare_number(bool as_function) {
  if (!networks_.empty()) lexer_.fail(kMixedVersions);
  const std::string name(lexer_.take());
  if (as_function) {
    lexer_.expect("(");
    lexer_.expect(")");
  }
  if (const std::string_view type = lexer_.take(); type != "Real" && type != "real") {
    lexer_.fail("{} has type {}; VNN-LIB 1.0 has only Real", name, excerpt(type));
  }
  const std::optional<Symbol> variable = parse_numbered_variable(name);
  if (!variable) return declare_indexed(name);
  if (variable->index >= limits::kVariables)
    lexer_.fail("{} is past the limit of {} variables", name, limits::kVariables);
  std::vector<bool>& declared = variable->kind == Kind::kInput ? numbered_inputs_ : numbered_outputs_;
  if (declared.size() <= variable->index) declared.resize(variable->index + 1);
  declared[variable->index] = true;
}

void Variables::declare_indexed(const std::string& name) {
  const size_t mark = name.rfind('_');
  const std::string tensor = name.substr(0, mark);
  std::optional<Shape> indices =
      mark == std::string::npos ? std::nullopt : parse_indices(std::string_view(name).substr(mark + 1));
  const bool output = tensor != "X";
  if (output && output_name_.empty()) output_name_ = tensor;
  if (!indices || (output && tensor != output_name_)) {
    lexer_.fail("{} is no variable's name; call inputs X_0, X_1, ... and outputs Y_0, ...", excerpt(name));
  }
  if (!indexed_symbols_.empty()) lexer_.fail("declare {} before the first assertion", name);
  indexed_[{output, std::move(*indices)}] = name;
}

void Variables::number_indexed() {
  for (const bool output : {false, true}) {
    Shape shape;
    std::uint32_t count = 0;
    for (const auto& [place, name] : indexed_) {
      if (place.first != output) continue;
      if (count == 0) shape.resize(place.second.size());
      if (shape.size() != place.second.size())
        reject(lexer_.file(), "{} has another number of indices than the others", name);
      for (size_t axis = 0; axis < shape.size(); ++axis)
        shape[axis] = std::max(shape[axis], place.second[axis] + 1);
      indexed_symbols_[name] = {output ? Kind::kOutput : Kind::kInput, count++};
    }
    if (count == 0) continue;
    std::vector<bool>& declared = output ? numbered_outputs_ : numbered_inputs_;
    if (!declared.empty() || count != element_count(shape)) {
      reject(lexer_.file(),
             "the {} do not make up one tensor of shape {}; declare each element, under one name",
             output ? "outputs" : "inputs", to_string(shape));
    }
    declared.assign(count, true);
  }
  indexed_.clear();
}

void Variables::declare_network() {
  if (!numbered_inputs_.empty() || !numbered_outputs_.empty() || !indexed_.empty())
    lexer_.fail(kMixedVersions);
  if (networks_.size() == limits::kNetworks)
    lexer_.fail("more networks than the limit of {}", limits::kNetworks);
  NetworkDeclaration network{.name = take_name()};
  network.source = network.name;
  if (std::ranges::count(networks_, network.name, &NetworkDeclaration::name) > 0) {
    lexer_.fail("network {} is declared twice", network.name);
  }
  while (!lexer_.closes()) {
    lexer_.expect("(");
    const std::string part(lexer_.take());
    if (part == "equal-to" || part == "isomorphic-to") {
      declare_relation(network, part == "equal-to");
    } else if (part == "declare-input") {
      network.inputs.push_back(declare_tensor(Kind::kInput, /*hidden=*/false));
    } else if (part == "declare-hidden") {
      if (!network.outputs.empty()) lexer_.fail("declare-hidden must come before declare-output");
      network.hidden.push_back(declare_tensor(Kind::kOutput, /*hidden=*/true));
    } else if (part == "declare-output") {
      network.outputs.push_back(declare_tensor(Kind::kOutput, /*hidden=*/false));
    } else {
      lexer_.fail(
          "expected declare-input, declare-hidden, declare-output, equal-to or isomorphic-to, found {}",
          excerpt(part));
    }
    lexer_.expect(")");
  }
  if (network.inputs.empty() || network.outputs.empty())
    lexer_.fail("network {} needs an input and an output", network.name);
  networks_.push_back(std::move(network));
}

void Variables::declare_relation(NetworkDeclaration& network, bool equal) {
  const std::string_view name = lexer_.take();
  const auto other = std::ranges::find(networks_, name, &NetworkDeclaration::name);
  if (other == networks_.end()) lexer_.fail("no network {} is declared before this one", excerpt(name));
  (equal ? network.source : network.isomorphic_to) = other->source;
}

Declaration Variables::declare_tensor(Kind kind, bool hidden) {
  Declaration tensor{.name = take_name()};
  const std::string type = lowercase(lexer_.take());
  tensor.type = type_named(type);
  if (!tensor.type && type != "real") {
    lexer_.fail("{} has type {}; `harrow supports --onnx-element-types` lists those that work", tensor.name,
                excerpt(type));
  }
  if (!lexer_.take_list(tensor.shape))
    lexer_.fail("{} needs a shape, such as [1,2]; a scalar has []", tensor.name);
  std::uint32_t& count = kind == Kind::kInput ? inputs_ : outputs_;
  const std::int64_t size = element_count(tensor.shape);
  if (size == 0) lexer_.fail("{} has no elements", tensor.name);
  if (size > limits::kVariables - count)
    lexer_.fail("{} is past the limit of {} variables", tensor.name, limits::kVariables);
  if (hidden) {
    const std::string_view quoted = lexer_.take();
    if (quoted[0] != '"') lexer_.fail("{} needs the name of a node's output, in quotes", tensor.name);
    tensor.tensor = quoted.substr(1, quoted.size() - 2);
  }
  if (!tensors_.try_emplace(tensor.name, Place{kind, count, tensor}).second)
    lexer_.fail("{} is declared twice", tensor.name);
  count += static_cast<std::uint32_t>(size);
  return tensor;
}

std::string Variables::take_name() {
  const std::string_view name = lexer_.take();
  const auto printable = [](unsigned char letter) { return letter > ' '; };
  if ((std::isalpha(static_cast<unsigned char>(name[0])) == 0 && name[0] != '_') ||
      !std::ranges::all_of(name, printable)) {
    lexer_.fail("expected a name that starts with a letter, found {}", excerpt(name));
  }
  return std::string(name);
}

Variables::Use Variables::use(std::string_view name) {
  if (!indexed_.empty()) number_indexed();
  if (const std::optional<Symbol> variable =
          networks_.empty() ? parse_numbered_variable(name) : std::nullopt) {
    const std::vector<bool>& declared = variable->kind == Kind::kInput ? numbered_inputs_ : numbered_outputs_;
    if (variable->index >= declared.size() || !declared[variable->index]) {
      lexer_.fail("{0} is not declared; add (declare-const {0} Real) before this line", name);
    }
    return {*variable};
  }
  if (const auto indexed = indexed_symbols_.find(name); indexed != indexed_symbols_.end())
    return {indexed->second};
  const auto found = tensors_.find(name);
  if (found == tensors_.end()) {
    lexer_.fail("expected a finite number such as -1.5e-3, or a declared variable, found {}", excerpt(name));
  }
  const auto& [kind, first, tensor] = found->second;
  lexer_.take_list(indices_);
  if (!std::ranges::equal(indices_, tensor.shape, std::less())) {
    lexer_.fail("{0}{1} is no element of {0}, whose shape is {2}; give one index for each axis, from 0",
                tensor.name, to_string(indices_), to_string(tensor.shape));
  }
  std::int64_t index = 0;
  for (size_t axis = 0; axis < indices_.size(); ++axis) index = index * tensor.shape[axis] + indices_[axis];
  return {{kind, first + static_cast<std::uint32_t>(index)}, tensor.type.value_or(ElementType::kFloat64)};
}

void Variables::finish(Spec& spec) && {
  number_indexed();
  if (networks_.empty()) {
    inputs_ = static_cast<std::uint32_t>(numbered_inputs_.size());
    outputs_ = static_cast<std::uint32_t>(numbered_outputs_.size());
  }
  if (inputs_ == 0) reject(lexer_.file(), "no input is declared; add (declare-const X_0 Real) and so on");
  if (const auto gap = std::ranges::find(numbered_inputs_, false); gap != numbered_inputs_.end()) {
    reject(lexer_.file(), "X_{} is not declared, though X_{} is", gap - numbered_inputs_.begin(),
           inputs_ - 1);
  }
  spec.inputs = inputs_;
  spec.outputs = outputs_;
  spec.networks = std::move(networks_);
}

std::string variable_name(const Spec& spec, bool output, std::uint32_t index) {
  std::int64_t rest = index;
  for (const NetworkDeclaration& network : spec.networks) {
    for (const auto* tensors : {&network.inputs, &network.hidden, &network.outputs}) {
      if (output == (tensors == &network.inputs)) continue;
      for (const Declaration& tensor : *tensors) {
        if (rest < element_count(tensor.shape)) return element_name(tensor, rest);
        rest -= element_count(tensor.shape);
      }
    }
  }
  return fmt::format("{}_{}", output ? 'Y' : 'X', index);
}

}  // namespace harrow
