#include "diagnose/transfer.h"

#include <fmt/format.h>

#include "cli/arguments.h"
#include "options/job_file.h"
#include "store/merge.h"
#include "support/exit_status.h"
#include "support/input_file.h"
#include "support/json.h"
#include "support/output_file.h"
#include "support/text.h"

namespace harrow {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Transfer, model, held_out, findings, counted, transferred,
                                                  by_noise)

namespace cli {
namespace {

void print_transfer(const Transfer& result) {
  fmt::print("{}{}: it gets the originals of {} of {} right\n", result.model,
             result.held_out ? "" : " (searched by the run)", result.counted,
             count_of(result.findings, "finding"));
  if (result.counted == 0) return;
  const double percent = 100 / static_cast<double>(result.counted);
  fmt::print("  {} of those break it ({:.1f}%); noise of equal size breaks {:.1f} ({:.1f}%)\n",
             result.transferred, percent * static_cast<double>(result.transferred), result.by_noise,
             percent * result.by_noise);
}

}  // namespace

int transfer_command(const Words& words) {
  const Syntax syntax{"transfer",
                      {"DIR MODEL... [--json]"},
                      "Replays each row's deepest finding on other models, beside random noise of equal "
                      "size. Only originals that a\n"
                      "model gets right are counted. It saves transfer.json in DIR, for the report.",
                      "harrow transfer runs/a other.onnx",
                      2,
                      SIZE_MAX,
                      {{"json", "", "print JSON instead of text"}}};
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return kExitFinished;
  const RunFolder folder = run_folder(arguments->operands[0]);
  const Catalog run = read_run(folder.path());
  StoredRows rows(run, folder.path(), plan_in(run.run().options, folder.job()));
  rows.refuse_tasks("harrow transfer");
  const std::span models = std::span(arguments->operands).subspan(1);
  for (const std::string& model : models) rows.cache().read_onnx(identify_input(model));  // before any work
  std::vector<Transfer> results;
  for (const std::string& model : models) results.push_back(transfer(run, rows, model));
  const std::string json = json_text(nlohmann::json{{"models", results}});
  replace_file(folder.transfer(), json);
  if (arguments->is_on("json")) {
    fmt::print("{}", json);
  } else {
    std::ranges::for_each(results, print_transfer);
  }
  return kExitFinished;
}

}  // namespace cli
}  // namespace harrow
