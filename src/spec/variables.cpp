#include "spec/variables.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <functional>

#include "support/limits.h"
#include "support/text.h"

namespace harrow {
namespace {

using Kind = Symbol::Kind;

constexpr const char* kMixedVersions =
    "declare-const is VNN-LIB 1.0 and declare-network is 2.0; use only one of them";

/// The stem and the indices of a name such as `X_0-3-2`, `X_0_3`, `X[0,3]` or `x3`. It may have none.
std::pair<std::string, Shape> split_name(std::string_view name) {
  constexpr std::string_view kDigits = "0123456789";
  if (name.starts_with('|')) name = name.substr(1, name.size() - 2);
  size_t start = name.find_last_not_of("0123456789_-[],") + 1;
  if (const size_t mark = name.find_first_of("_[", start); mark != std::string_view::npos) start = mark;
  Shape indices;
  for (size_t at = name.find_first_of(kDigits, start); at != std::string_view::npos;
       at = name.find_first_of(kDigits, at)) {
    std::uint32_t index = 0;
    const auto [end, fault] = std::from_chars(&name[at], name.end(), index);
    if (fault != std::errc()) return {};
    indices.push_back(index);
    at = end - name.begin();
  }
  return {std::string(name.substr(0, start)), indices};
}

bool names_inputs(const std::string& stem) {
  const std::string word = lowercase(stem);
  return word == "x" || word == "in" || word == "input" || word == "inputs";
}

/// `moved` gives an input's new number.
template <typename Moved>
void renumber_inputs(Clause& clause, const Moved& moved) {
  for (Bound& bound : clause.bounds) bound.input = moved(bound.input);
  for (Comparison& comparison : clause.comparisons) {
    for (Symbol& symbol : comparison.sides)
      symbol.index = symbol.kind == Kind::kInput ? moved(symbol.index) : symbol.index;
    for (Term& term : comparison.terms) term.index = term.output ? term.index : moved(term.index);
  }
  for (Choice& choice : clause.choices) {
    for (Clause& alternative : choice.alternatives) renumber_inputs(alternative, moved);
  }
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
  std::string name(lexer_.take());
  if (lexer_.take_list(indices_)) name += to_string(indices_);
  if (as_function) {
    lexer_.expect("(");
    lexer_.expect(")");
  }
  const std::string_view type = lexer_.take();
  const bool whole = type == "Int" || type == "int";
  if (!whole && type != "Real" && type != "real")
    lexer_.fail("{} has type {}; VNN-LIB 1.0 has only Real and Int", name, excerpt(type));
  const std::optional<Symbol> variable = parse_numbered_variable(name);
  if (!variable) return declare_indexed(name, whole);
  if (variable->index >= limits::kVariables)
    lexer_.fail("{} is past the limit of {} variables", name, limits::kVariables);
  std::vector<bool>& declared = variable->kind == Kind::kInput ? numbered_inputs_ : numbered_outputs_;
  if (declared.size() <= variable->index) declared.resize(variable->index + 1);
  declared[variable->index] = true;
  if (whole) note_whole(*variable);
}

void Variables::declare_indexed(const std::string& name, bool whole) {
  auto [tensor, indices] = split_name(name);
  const bool output = !names_inputs(tensor);
  if (output && output_name_.empty()) output_name_ = tensor;
  if (indices.empty() && (!output || lowercase(tensor) == "y")) indices = {0};
  if (tensor.empty() || indices.empty() || (output && tensor != output_name_)) {
    lexer_.fail("{} is no variable's name; call inputs X_0, X_1, ... and outputs Y_0, ...", excerpt(name));
  }
  if (!indexed_symbols_.empty()) lexer_.fail("declare {} before the first assertion", name);
  if (const auto [known, is_new] = indexed_.try_emplace({output, std::move(indices)}, name);
      known->second != name)
    lexer_.fail("{} and {} name the same element", known->second, name);
  if (whole) whole_indexed_.insert(name);
}

void Variables::number_indexed() {
  for (const bool output : {false, true}) {
    Shape shape;
    Shape first;
    std::uint32_t count = 0;
    for (const auto& [place, name] : indexed_) {
      if (place.first != output) continue;
      if (count == 0) shape.resize((first = place.second).size());
      if (shape.size() != place.second.size())
        reject(lexer_.file(), "{} has another number of indices than the others", name);
      for (size_t axis = 0; axis < shape.size(); ++axis)
        shape[axis] = std::max(shape[axis], place.second[axis] + 1);
      indexed_symbols_[name] = {output ? Kind::kOutput : Kind::kInput, count++};
      if (whole_indexed_.contains(name)) note_whole(indexed_symbols_[name]);
    }
    if (count == 0) continue;
    // A first number that all share is a part of their name, as in `dense_2_0`.
    for (size_t axis = 0; axis + 1 < shape.size() && shape[axis] == first[axis] + 1; ++axis) shape[axis] = 1;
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
    } else if (part == "declare-input" || part == "declare-hidden" || part == "declare-output") {
      declare_tensor(network, part);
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

void Variables::declare_tensor(NetworkDeclaration& network, std::string_view part) {
  Declaration tensor = read_tensor();
  if (part == "declare-input") {
    tensor.position = network.inputs.size() + network.initialized.size();
    const bool is_initialized = lexer_.peek() == 'i';
    if (is_initialized) lexer_.expect("initialized");
    if (!is_initialized) place(tensor, Kind::kInput);
    return (is_initialized ? network.initialized : network.inputs).push_back(std::move(tensor));
  }
  const bool hidden = part == "declare-hidden";
  if (hidden && !network.outputs.empty()) lexer_.fail("declare-hidden must come before declare-output");
  if (hidden && tensor.tensor.empty())
    lexer_.fail("{} needs the name of a node's output, in quotes", tensor.name);
  place(tensor, Kind::kOutput);
  (hidden ? network.hidden : network.outputs).push_back(std::move(tensor));
}

Declaration Variables::read_tensor() {
  Declaration tensor{.name = take_name()};
  const std::string type = lowercase(lexer_.take());
  tensor.type = type_named(type);
  if (!tensor.type && type != "real") {
    lexer_.fail("{} has type {}; `harrow supports --onnx-element-types` lists those that work", tensor.name,
                excerpt(type));
  }
  if (!lexer_.take_list(tensor.shape))
    lexer_.fail("{} needs a shape, such as [1,2]; a scalar has []", tensor.name);
  if (lexer_.peek() == '"') {
    const std::string_view quoted = lexer_.take();
    tensor.tensor = quoted.substr(1, quoted.size() - 2);
  }
  return tensor;
}

void Variables::place(const Declaration& tensor, Kind kind) {
  std::uint32_t& count = kind == Kind::kInput ? inputs_ : outputs_;
  const std::int64_t size = element_count(tensor.shape);
  if (size == 0) lexer_.fail("{} has no elements", tensor.name);
  if (size > limits::kVariables - count)
    lexer_.fail("{} is past the limit of {} variables", tensor.name, limits::kVariables);
  if (!tensors_.try_emplace(tensor.name, Place{kind, count, tensor}).second)
    lexer_.fail("{} is declared twice", tensor.name);
  count += static_cast<std::uint32_t>(size);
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

Variables::Use Variables::typed(const Symbol& symbol) const {
  const bool whole = whole_[symbol.kind == Kind::kOutput ? 1 : 0].contains(symbol.index);
  return {symbol, whole ? ElementType::kInt64 : ElementType::kFloat64};
}

Variables::Use Variables::use(std::string_view name, Lexer& text) {
  if (!indexed_.empty()) number_indexed();
  if (const std::optional<Symbol> variable =
          networks_.empty() ? parse_numbered_variable(name) : std::nullopt) {
    const std::vector<bool>& declared = variable->kind == Kind::kInput ? numbered_inputs_ : numbered_outputs_;
    if (variable->index >= declared.size() || !declared[variable->index]) {
      text.fail("{0} is not declared; add (declare-const {0} Real) before this line", name);
    }
    return typed(*variable);
  }
  const auto found = tensors_.find(name);
  if (found == tensors_.end()) {
    std::string whole_name(name);
    if (text.take_list(indices_)) whole_name += to_string(indices_);
    if (const auto indexed = indexed_symbols_.find(whole_name); indexed != indexed_symbols_.end())
      return typed(indexed->second);
    for (const NetworkDeclaration& network : networks_) {
      if (std::ranges::count(network.initialized, whole_name.substr(0, whole_name.find('[')),
                             &Declaration::name) > 0)
        text.fail("{} keeps the model's value, and so is no variable; to search it, leave out `initialized`",
                  excerpt(whole_name));
    }
    text.fail("expected a finite number such as -1.5e-3, or a declared variable, found {}",
              excerpt(whole_name));
  }
  auto& [kind, first, tensor, is_used] = found->second;
  is_used = true;
  text.take_list(indices_);
  if (!std::ranges::equal(indices_, tensor.shape, std::less())) {
    text.fail("{0}{1} is no element of {0}, whose shape is {2}; give one index for each axis, from 0",
              tensor.name, to_string(indices_), to_string(tensor.shape));
  }
  std::int64_t index = 0;
  for (size_t axis = 0; axis < indices_.size(); ++axis) index = index * tensor.shape[axis] + indices_[axis];
  return {{kind, first + static_cast<std::uint32_t>(index)}, tensor.type.value_or(ElementType::kFloat64)};
}

void Variables::note_alias(const std::string& name, const std::string& word) {
  Lexer text(word, lexer_);
  try {
    const Symbol symbol = use(text.take(), text).symbol;
    if (symbol.kind == Kind::kInput)
      input_names_[symbol.index] = name.starts_with('|') ? name.substr(1, name.size() - 2) : name;
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): it names a constant
  }
}

void Variables::drop_unused_inputs(Spec& spec) {
  std::map<std::uint32_t, std::uint32_t> dropped_before = {{0, 0}};  // from each input on
  std::uint32_t dropped = 0;
  const auto is_used = [&](const Declaration& input) { return tensors_.at(input.name).is_used; };
  for (NetworkDeclaration& network : networks_) {
    if (std::ranges::none_of(network.inputs, is_used)) continue;
    for (const Declaration& input : network.inputs) {
      if (is_used(input)) continue;
      dropped += static_cast<std::uint32_t>(element_count(input.shape));
      dropped_before[tensors_.at(input.name).first] = dropped;
      network.initialized.push_back(input);
    }
    std::erase_if(network.inputs, std::not_fn(is_used));
  }
  const auto moved = [&](std::uint32_t input) {
    return input - std::prev(dropped_before.upper_bound(input))->second;
  };
  if (dropped > 0) renumber_inputs(spec.formula, moved);
  inputs_ -= dropped;
  for (const std::uint32_t input : whole_[0]) spec.whole_inputs.push_back(moved(input));
  for (const auto& [input, name] : input_names_) spec.input_names[moved(input)] = name;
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
  drop_unused_inputs(spec);
  spec.whole_outputs.assign(whole_[1].begin(), whole_[1].end());
  spec.inputs = inputs_;
  spec.outputs = outputs_;
  spec.networks = std::move(networks_);
}

std::string variable_name(const Spec& spec, bool output, std::uint32_t index) {
  return !output && spec.input_names.contains(index) ? spec.input_names.at(index)
                                                     : declared_name(spec, output, index);
}

std::string declared_name(const Spec& spec, bool output, std::uint32_t index) {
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
