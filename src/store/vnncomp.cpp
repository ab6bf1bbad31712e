#include "store/vnncomp.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "records/contents.h"
#include "spec/lexer.h"
#include "support/tensors.h"

namespace harrow {
namespace {

struct Assigned {
  Tensor tensor;
  std::string type;  // as declared
  std::optional<size_t> first_input;
};

std::vector<Tensor> all_tensors(const Finding& violation) {
  std::vector<Tensor> all = violation.inputs;
  all.insert(all.end(), violation.outputs.begin(), violation.outputs.end());
  return all;
}

std::vector<Assigned> declared_tensors(const Finding& violation) {
  const std::vector<Tensor> stored = all_tensors(violation);
  std::vector<Assigned> declared;
  for (Lexer lexer(source_of(violation.declarations), "the store"); lexer.peek();) {
    const auto found = std::ranges::find(stored, lexer.take(), &Tensor::name);
    if (found == stored.end()) lexer.fail("a finding lacks a tensor that it declares");
    Assigned& assigned = declared.emplace_back(Assigned{*found, ""});
    if (found - stored.begin() < std::ssize(violation.inputs))
      assigned.first_input = flatten({stored.begin(), found}).size();
    assigned.tensor.name = lexer.take();
    assigned.type = lexer.take();
    lexer.take_list(assigned.tensor.shape);
  }
  return declared;
}

/// With 17 digits, as `%.17g` has it. This is faster than fmt.
void add_number(std::string& text, double value) {
  std::array<char, 32> digits{};
  text.append(digits.data(),
              std::to_chars(digits.begin(), digits.end(), value, std::chars_format::general, 17).ptr);
}

/// The inputs, flat. One whose bounds hold no value of the model's type is as the spec wrote it.
struct InputTexts {
  explicit InputTexts(const Finding& violation)
      : values(flatten(violation.inputs)), written(detail(violation, "written")) {}

  void add(std::string& text, size_t input) const {
    if (input >= written.size() || written[input] == values[input]) return add_number(text, values[input]);
    text += fmt::to_string(written[input]);
  }

  std::vector<double> values, written;
};

std::string numbered_result(const Finding& violation) {
  std::string text = "sat\n(";
  const InputTexts inputs(violation);
  for (size_t index = 0; index < inputs.values.size(); ++index) {
    text.append(index == 0 ? "(X_" : "\n (X_").append(fmt::format_int(index).c_str()) += ' ';
    inputs.add(text, index);
    text += ')';
  }
  for (size_t index = 0; const double value : flatten(violation.outputs)) {
    add_number(text += fmt::format("\n (Y_{} ", index++), value);
    text += ')';
  }
  return text + ")\n";
}

}  // namespace

std::string vnncomp_result(const Finding& violation) {
  if (violation.declarations.empty()) return numbered_result(violation);
  std::string text = "sat\n";
  const InputTexts inputs(violation);
  for (const auto& [tensor, type, first_input] : declared_tensors(violation)) {
    text += fmt::format("{} {} {}\n", tensor.name, type, to_string(tensor.shape));
    for (size_t i = 0; const double value : tensor.values()) {
      first_input ? inputs.add(text, *first_input + i++) : add_number(text, value);
      text += '\n';
    }
  }
  return text;
}

std::vector<Tensor> assignment_of(const Finding& violation) {
  if (violation.declarations.empty()) return all_tensors(violation);
  std::vector<Tensor> tensors;
  for (Assigned& assigned : declared_tensors(violation)) tensors.push_back(std::move(assigned.tensor));
  return tensors;
}

}  // namespace harrow
