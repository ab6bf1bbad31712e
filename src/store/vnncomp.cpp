#include "store/vnncomp.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "spec/lexer.h"
#include "support/tensors.h"

namespace harrow {
namespace {

struct Assigned {
  Tensor tensor;
  std::string type;  // as declared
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
    assigned.tensor.name = lexer.take();
    assigned.type = lexer.take();
    lexer.take_list(assigned.tensor.shape);
  }
  return declared;
}

std::string numbered_result(const Finding& violation) {
  std::string text = "sat\n(";
  const auto list = [&](char letter, const std::vector<Tensor>& tensors) {
    size_t index = 0;
    for (const double value : flatten(tensors)) {
      const char* separator = text.back() == '(' ? "" : "\n ";
      fmt::format_to(std::back_inserter(text), "{}({}_{} {:.17g})", separator, letter, index++, value);
    }
  };
  list('X', violation.inputs);
  list('Y', violation.outputs);
  return text + ")\n";
}

}  // namespace

std::string vnncomp_result(const Finding& violation) {
  if (violation.declarations.empty()) return numbered_result(violation);
  std::string text = "sat\n";
  for (const auto& [tensor, type] : declared_tensors(violation)) {
    text += fmt::format("{} {} {}\n", tensor.name, type, to_string(tensor.shape));
    for (const double value : tensor.values()) fmt::format_to(std::back_inserter(text), "{:.17g}\n", value);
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
