#include <algorithm>

#include "options/diff_options.h"
#include "options/option_kinds.h"
#include "options/option_table.h"
#include "support/text.h"

namespace harrow {

std::vector<Option> diff_table(DiffOptions& own) {
  using namespace option_kinds;
  using option_values::positive_number;
  const auto list = [](std::string_view text) {
    return lowercase(trim(text)) == "auto" ? "auto" : std::string(trim(text));
  };
  const std::vector<OptionOf<DiffRule>> added = {
      option(
          "backends", "NAME,...",
          "reference, torch, torch-cuda, ort, ort-plain, simd, torch-engine, openvino, iree, tvm, inductor",
          &DiffRule::backends, list)
          .adding(),
      paths("adapter", "FILE", "a further back end, in Python; may repeat", &DiffRule::adapters),
      option("operators", "NAME,...|all", "the ONNX operators to generate", &DiffRule::operators, list)
          .adding(),
      option("types", "NAME,...", "of float16, float32 and float64", &DiffRule::types, list).adding(),
      numbers("thresholds", "L1,L2,LINF", "of a difference, in tolerances (default 0.25,0.5,1)",
              &DiffRule::thresholds),
      choice("selection", {"mcmc", "uniform"},
             "of mutators; uniform also has no power schedule (default mcmc)", &DiffRule::selection),
      option("case-timeout", "SECONDS", "a back end that takes longer for one case hangs (default 5)",
             &DiffRule::case_timeout, positive_number),
      option("compile-timeout", "SECONDS", "the same for a compiler (default 120)",
             &DiffRule::compile_timeout, positive_number)};
  std::vector<Option> all;
  all.reserve(option_table().size());
  for (const OptionOf<DiffRule>& one : added) {
    all.push_back({one, [&own, parse = one.parse](Options&, std::string_view text) { parse(own, text); },
                   [&own, print = one.print](const Options&) { return print(own); }});
    all.back().heading = "Differential testing";
    all.back().commands = {"diff"};
  }
  std::ranges::copy_if(option_table(), std::back_inserter(all),
                       [](const Option& option) { return option.is_taken_by("diff"); });
  return all;
}

}  // namespace harrow
