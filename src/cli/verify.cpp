#include <algorithm>
#include <filesystem>

#include "campaign/budget.h"
#include "cli/arguments.h"
#include "cluster/solo.h"
#include "harrow/store.h"
#include "model/onnx_file.h"
#include "options/resolve.h"
#include "spec/instances.h"
#include "store/vnncomp.h"
#include "support/error.h"
#include "support/exit_status.h"
#include "support/output_file.h"
#include "support/process.h"
#include "support/text.h"
#include "workflow/fuzz_run.h"

namespace harrow::cli {
namespace {

namespace fs = std::filesystem;

void print_violation(const Finding& violation, const fs::path& folder) {
  if (folder.empty()) return fmt::print("{}", vnncomp_result(violation));
  make_folders(folder);
  for (const Tensor& tensor : assignment_of(violation)) {
    std::string name = tensor.name;
    std::ranges::replace(name, '/', '_');
    publish_file(folder / (name + ".pb"), serialize_tensor(tensor));
  }
  fmt::print("sat\n");
}

}  // namespace

int verify_command(const Words& words) {
  const Stopwatch clock;
  const Syntax syntax{"verify",
                      {"SPEC --network NAME=FILE... [options]"},
                      "Searches one spec, and prints `sat` and a counterexample, `timed-out` or `unknown`. "
                      "It never prints `unsat`.",
                      "harrow verify spec.vnnlib --network f=model.onnx --timeout 10",
                      1,
                      1,
                      {network_flag(),
                       {"timeout", "SECONDS", "wall-clock budget (default 60)"},
                       {"serialise-assignments", "DIR",
                        "write the counterexample there, as one TensorProto NAME.pb a variable"}}};
  std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return kExitFinished;
  if (!arguments->repeated.contains("network"))
    reject("harrow verify", "give each network's model with --network NAME=FILE");
  const TemporaryFolder scratch;
  Options options{.inputs = {models_of_networks(arguments->repeated["network"]), arguments->operands[0]},
                  .out = scratch.path(),
                  .quiet = true};
  arguments->apply_to(options);
  if (const std::string timeout = arguments->flag("timeout", ""); !timeout.empty()) {
    options.time = parse_number(timeout).value_or(0);
    if (*options.time <= 0)
      reject("--timeout", "expected a number of seconds above 0, found {}", excerpt(timeout));
  }
  SoloCluster alone;
  const Totals totals = fuzz(alone, options, clock).totals;
  if (totals.errors > 0) return kExitInput;
  if (totals.sat > 0) {
    print_violation(read_store(scratch.path()).findings.at(0), arguments->flag("serialise-assignments", ""));
  } else {
    fmt::print("{}\n", totals.seconds >= resolve(options).budget.seconds ? "timed-out" : "unknown");
  }
  return kExitFinished;
}

}  // namespace harrow::cli
