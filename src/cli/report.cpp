#include <filesystem>

#include "cli/arguments.h"
#include "store/merge.h"
#include "support/error.h"
#include "support/exit_status.h"
#include "support/input_file.h"
#include "support/installation.h"
#include "support/output_file.h"
#include "support/process.h"

namespace harrow::cli {

int report_command(const Words& words) {
  const Syntax syntax{
      "report",
      {"DIR [--to FILE]"},
      "Writes one self-contained page about a sweep or a run, also one that is going on or was killed. "
      "It takes in what\n"
      "`harrow minimize`, `harrow transfer` and `harrow diagnose` have saved.",
      "harrow report runs/a",
      1,
      1,
      {{"to", "FILE", "where to write (default DIR/report.html)"}}};
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return kExitFinished;
  const std::string& place = arguments->operands[0];
  const bool is_sweep =
      !RunFolder(place).holds_run() && std::filesystem::exists(std::filesystem::path(place) / "sweep.csv");
  const RunFolder folder = is_sweep ? RunFolder(place) : run_folder(place);
  const std::filesystem::path page = arguments->flag("to", folder.report());
  if (page.has_parent_path()) make_folders(page.parent_path());

  const TemporaryFolder scratch;
  const RunFolder copy(scratch.path());
  Words command = {python_program(),         "-P",           "-m",
                   "harrow_analysis.report", scratch.path(), "--title=" + place};
  if (is_sweep) {
    command.push_back("--sweep=" + place);
  } else {  // the package reads a finished run of today's format, so it gets a copy that is one
    copy_merged(folder.path(), copy);
    for (const auto file : {&RunFolder::transfer, &RunFolder::diagnosis}) {
      if (std::filesystem::exists((folder.*file)()))
        std::filesystem::copy_file((folder.*file)(), (copy.*file)());
    }
  }
  const int status = Process(command, {python_path_entry()}).wait();
  if (status != 0) {
    throw MachineError(fmt::format(
        "{} could not write the report; it needs numpy, h5py, jinja2 and pillow, or set HARROW_PYTHON",
        python_program()));
  }
  replace_file(page, read_input(copy.report()));
  fmt::print("Wrote {}\n", page.string());
  return kExitFinished;
}

}  // namespace harrow::cli
