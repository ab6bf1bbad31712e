#include "store/vnncomp.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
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

/// The inputs, flat. One whose bounds hold no value of the model's type is as the spec wrote it.
std::vector<std::string> input_texts(const Finding& violation) {
  const std::vector<double> written = detail(violation, "written");
  std::vector<std::string> texts;
  for (const double value : flatten(violation.inputs)) {
    const double own = texts.size() < written.size() ? written[texts.size()] : value;
    texts.push_back(own == value ? fmt::format("{:.17g}", value) : fmt::to_string(own));
  }
  return texts;
}

std::string numbered_result(const Finding& violation) {
  std::string text = "sat\n(";
  for (size_t index = 0; const std::string& value : input_texts(violation)) {
    fmt::format_to(std::back_inserter(text), "{}(X_{} {})", index == 0 ? "" : "\n ", index, value);
    ++index;
  }
  for (size_t index = 0; const double value : flatten(violation.outputs))
    fmt::format_to(std::back_inserter(text), "\n (Y_{} {:.17g})", index++, value);
  return text + ")\n";
}

}  // namespace

std::string vnncomp_result(const Finding& violation) {
  if (violation.declarations.empty()) return numbered_result(violation);
  std::string text = "sat\n";
  const std::vector<std::string> inputs = input_texts(violation);
  for (const auto& [tensor, type, first_input] : declared_tensors(violation)) {
    text += fmt::format("{} {} {}\n", tensor.name, type, to_string(tensor.shape));
    for (size_t i = 0; const double value : tensor.values())
      text += (first_input ? inputs[*first_input + i++] : fmt::format("{:.17g}", value)) + '\n';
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
