#include "spec/witness.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "spec/variables.h"
#include "support/text.h"

namespace harrow {
namespace {

class WitnessReader {
 public:
  WitnessReader(TextSource source, const std::string& file, const Spec& spec)
      : lexer_(std::move(source), file),
        spec_(spec),
        witness_{std::vector<double>(spec.inputs, NAN), std::vector<double>(spec.outputs, NAN)} {
    double* input = witness_.inputs.data();
    double* output = witness_.outputs.data();
    const auto place = [&](const std::vector<Declaration>& tensors, double*& next) {
      for (const Declaration& tensor : tensors) {
        tensors_[tensor.name] = {next, static_cast<size_t>(element_count(tensor.shape))};
        next += element_count(tensor.shape);
      }
    };
    for (const NetworkDeclaration& network : spec.networks) {
      place(network.inputs, input);
      place(network.hidden, output);
      place(network.outputs, output);
      for (const Declaration& tensor : network.initialized) initialized_.insert(tensor.name);
    }
  }

  Witness read() && {
    if (!lexer_.peek()) reject(lexer_.file(), "the witness is empty");
    while (lexer_.peek() && witness_.fault.empty()) entry(std::string(lexer_.take()));
    const auto gap = std::ranges::find_if(witness_.inputs, [](double value) { return std::isnan(value); });
    if (gap != witness_.inputs.end() && witness_.fault.empty()) {
      const auto input = static_cast<std::uint32_t>(gap - witness_.inputs.begin());
      witness_.fault = "it gives no number for " + variable_name(spec_, /*output=*/false, input);
    }
    return std::move(witness_);
  }

 private:
  void entry(const std::string& word) {
    if (const auto tensor = tensors_.find(word); tensor != tensors_.end())
      return read_tensor(word, tensor->second);
    if (initialized_.contains(word)) return skip_tensor(word);
    if (const std::optional<Symbol> variable = parse_numbered_variable(word)) {
      const bool input = variable->kind == Symbol::Kind::kInput;
      std::vector<double>& values = input ? witness_.inputs : witness_.outputs;
      const double value = number();
      if (variable->index < values.size()) values[variable->index] = value;
      if (input && variable->index >= values.size())
        witness_.fault = fmt::format("it gives {}, which the spec does not have", word);
    } else if (word == "unsat" || word == "holds" || word == "unknown" || word == "timeout" ||
               word == "timed-out" || word == "error") {
      witness_.fault = fmt::format("it says {}, and gives no counterexample", word);
    } else if (word != "(" && word != ")" && word != "sat" && word != "violated") {
      lexer_.fail("expected a variable of the spec, found {}", excerpt(word));
    }
  }

  Shape read_shape(const std::string& name) {
    lexer_.take();  // its type
    Shape shape;
    if (!lexer_.take_list(shape)) lexer_.fail("expected a line such as `{} float32 [1,2]`", name);
    return shape;
  }

  /// The replay has the model's own values for it.
  void skip_tensor(const std::string& name) {
    for (std::int64_t left = element_count(read_shape(name)); left > 0; --left) number();
  }

  void read_tensor(const std::string& name, std::span<double> values) {
    const Shape shape = read_shape(name);
    if (element_count(shape) != std::ssize(values)) {
      witness_.fault =
          fmt::format("it gives {} the shape {}, which is not the spec's", name, to_string(shape));
      return;
    }
    for (double& value : values) value = number();
  }

  double number() {
    if (!lexer_.peek()) lexer_.fail("the file ends before a value; copy it again");
    const bool negated = lexer_.peek() == '(';  // as SMT solvers print it
    if (negated) {
      lexer_.take();
      lexer_.expect("-");
    }
    const std::string word = lowercase(lexer_.take());
    std::optional<double> value = parse_number(word);
    if (word.ends_with("nan")) value = NAN;
    if (word.ends_with("inf")) value = word[0] == '-' ? -kInfinity : kInfinity;
    if (word == "true" || word == "false") value = word == "true" ? 1 : 0;
    if (!value) lexer_.fail("expected a number, found {}", excerpt(word));
    return negated ? -*value : *value;
  }

  Lexer lexer_;
  const Spec& spec_;
  Witness witness_;
  std::map<std::string, std::span<double>> tensors_;
  std::set<std::string> initialized_;
};

}  // namespace

Witness parse_witness(TextSource source, const std::string& file, const Spec& spec) {
  return WitnessReader(std::move(source), file, spec).read();
}

}  // namespace harrow
