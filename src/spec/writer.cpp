#include "spec/writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <iterator>
#include <set>

#include "spec/variables.h"

namespace harrow {
namespace {

using Kind = Symbol::Kind;

/// Between bars unless it is a plain word that means nothing else.
std::string symbol_for(std::string name) {
  constexpr size_t kLongest = 256;
  name.resize(std::min(name.size(), kLongest));
  const auto is_plain = [](unsigned char letter) {
    return std::islower(letter) != 0 || std::isdigit(letter) != 0 || letter == '_';
  };
  if (!name.empty() && name[0] >= 'a' && std::ranges::all_of(name, is_plain) && name != "true" &&
      name != "false")
    return name;
  std::ranges::replace_if(
      name, [](unsigned char letter) { return letter < ' ' || letter == '|' || letter == '\\'; }, '_');
  return '|' + name + '|';
}

class Writer {
 public:
  explicit Writer(const Spec& spec) : spec_(spec) {}

  std::string write() && {
    spec_.networks.empty() ? declare_numbers() : declare_networks();
    std::set<std::string> taken;
    for (const auto& [input, name] : spec_.input_names) {
      if (!taken.insert(symbol_for(name)).second) continue;
      add("(define-fun {} () {} {})\n", symbols_[input] = symbol_for(name),
          sort_of(input, spec_.whole_inputs), declared_name(spec_, /*output=*/false, input));
    }
    for (size_t i = 0; i < spec_.whole_inputs.size() && !spec_.networks.empty(); ++i)
      add("(assert (is_int {}))\n", name_of(/*output=*/false, spec_.whole_inputs[i]));
    write(spec_.formula, "(assert ", ")\n");
    for (const NetworkDeclaration& network : spec_.networks) {
      if (network.shares_inputs) equate_inputs(network);
    }
    return std::move(text_);
  }

 private:
  template <typename... Args>
  void add(fmt::format_string<Args...> format, Args&&... args) {
    fmt::format_to(std::back_inserter(text_), format, std::forward<Args>(args)...);
  }

  [[nodiscard]] const char* sort_of(std::uint32_t index, const std::vector<std::uint32_t>& whole) const {
    return spec_.networks.empty() && std::ranges::binary_search(whole, index) ? "Int" : "Real";
  }

  [[nodiscard]] std::string name_of(bool output, std::uint32_t index) const {
    return !output && symbols_.contains(index) ? symbols_.at(index) : declared_name(spec_, output, index);
  }

  void declare_numbers() {
    for (std::uint32_t i = 0; i < spec_.inputs; ++i)
      add("(declare-const X_{} {})\n", i, sort_of(i, spec_.whole_inputs));
    for (std::uint32_t i = 0; i < spec_.outputs; ++i)
      add("(declare-const Y_{} {})\n", i, sort_of(i, spec_.whole_outputs));
  }

  void declare_networks() {
    add("(vnnlib-version <2.0>)\n");
    for (const NetworkDeclaration& network : spec_.networks) {
      add("(declare-network {}", network.name);
      if (network.source != network.name) add(" (equal-to {})", network.source);
      for (const auto& [part, tensors] :
           {std::pair("input", &network.inputs), {"hidden", &network.hidden}, {"output", &network.outputs}}) {
        for (const Declaration& tensor : *tensors) {
          add("\n  (declare-{} {} {} {}{})", part, tensor.name, tensor.type_name(), to_string(tensor.shape),
              tensor.tensor.empty() ? "" : " \"" + tensor.tensor + '"');
        }
      }
      add(")\n");
    }
  }

  void equate_inputs(const NetworkDeclaration& network) {
    const Spec alone{.networks = {network}};
    for (std::uint32_t i = 0; i < spec_.inputs; ++i)
      add("(assert (== {} {}))\n", declared_name(alone, /*output=*/false, i), name_of(/*output=*/false, i));
  }

  [[nodiscard]] std::string text_of(const Comparison& comparison) const {
    std::vector<std::string> stack;
    for (const Symbol& symbol : comparison.sides) {
      if (symbol.kind == Kind::kNumber) {
        stack.push_back(fmt::format("{}", symbol.number));
      } else if (symbol.kind < Kind::kNegate) {
        stack.push_back(name_of(symbol.kind == Kind::kOutput, symbol.index));
      } else if (symbol.kind == Kind::kNegate) {
        stack.back() = fmt::format("(- {})", stack.back());
      } else {
        const std::string right = std::move(stack.back());
        stack.pop_back();
        const char sign =
            std::string_view("+-*/").at(static_cast<size_t>(symbol.kind) - static_cast<size_t>(Kind::kAdd));
        stack.back() = fmt::format("({} {} {})", sign, stack.back(), right);
      }
    }
    return fmt::format("({} {} {})", comparison.strict ? ">" : ">=", stack[0], stack[1]);
  }

  /// Writes each part of the clause between `before` and `after`.
  void write(const Clause& clause, std::string_view before, std::string_view after) {
    for (const Bound& bound : clause.bounds) {
      const std::string name = name_of(/*output=*/false, bound.input);
      if (std::isfinite(bound.high)) add("{}(<= {} {}){}", before, name, bound.high, after);
      if (std::isfinite(bound.low)) add("{}(>= {} {}){}", before, name, bound.low, after);
    }
    for (const Comparison& comparison : clause.comparisons) add("{}{}{}", before, text_of(comparison), after);
    for (const Choice& choice : clause.choices) {
      add("{}(or", before);
      for (const Clause& alternative : choice.alternatives) {
        text_ += "\n  (and";
        write(alternative, " ", "");
        text_ += ')';
      }
      add("\n){}", after);
    }
  }

  const Spec& spec_;
  std::map<std::uint32_t, std::string> symbols_;  // of the inputs that have names
  std::string text_;
};

}  // namespace

std::string write_vnnlib(const Spec& spec) {
  return Writer(spec).write();
}

}  // namespace harrow
