#include <fmt/ranges.h>

#include "cli/arguments.h"
#include "model/model.h"
#include "support/error.h"
#include "support/exit_status.h"

namespace harrow::cli {
namespace {

struct Capability {
  const char* flag;
  const char* help;
  Words answer;
};

std::vector<Capability> capabilities() {
  Words types = {"real"};
  for (const ElementType type : element_types()) types.emplace_back(to_string(type));
  return {
      {"onnx-opset-versions", "the first and the last", {"1", "26"}},
      {"onnx-element-types", "the types that a spec may declare", types},
      {"onnx-operators", "those with gradients; others that ONNX Runtime has run without",
       lowered_operators()},
      {"vnnlib-versions", "the first and the last", {"1.0", "2.0"}},
      {"hidden-node-theories", "without and with hidden tensors", {"NH", "H"}},
      {"multiple-input-output-theories", "one or several of each", {"SIO", "MIO"}},
      {"multiple-network-theories",
       "one, or equal, isomorphic or any networks",
       {"SNET", "MENET", "MINET", "MNET"}},
      {"multiple-node-comparison-theories", "within one tensor, or across them", {"SNC", "MNC"}},
      {"arithmetic-complexity-theories", "from bounds to polynomials", {"BND", "OUTC", "LIN", "POLY"}},
      {"optimised-disjunctive-reasoning", "whether `or` is handled without expanding it", {"true"}},
      {"serialise-assignments", "whether `verify` has that option", {"true"}},
  };
}

}  // namespace

int supports_command(const Words& words) {
  Syntax syntax{"supports",
                {"--OPTION"},
                "Answers one of the VNN-LIB standard's questions, with one item a line.",
                "harrow supports --onnx-operators"};
  for (const Capability& capability : capabilities())
    syntax.flags.push_back({capability.flag, "", capability.help});
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return kExitFinished;
  if (arguments->flags.size() != 1)
    reject("harrow supports", "give exactly one option; see `harrow supports --help`");
  for (const Capability& capability : capabilities()) {
    if (arguments->flags.contains(capability.flag)) fmt::print("{}\n", fmt::join(capability.answer, "\n"));
  }
  return kExitFinished;
}

}  // namespace harrow::cli
