#include "cli/sweep_array.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "support/error.h"
#include "support/installation.h"
#include "support/limits.h"
#include "support/machine.h"
#include "support/process.h"

namespace harrow::cli {
namespace {

/// Slurm's default MaxArraySize allows no higher index.
constexpr std::int64_t kMostTasks = 1000;

/// The command's own words, less those that are about submitting.
Words task_words(const Arguments& arguments) {
  Words words;
  for (const auto& [name, last] : arguments.flags) {
    if (name == "slurm" || name == "sbatch" || name == "tasks") continue;
    if (!arguments.repeated.contains(name)) {
      words.push_back((last == "true" ? "--" : "--no-") + name);
      continue;
    }
    for (const std::string& value : arguments.repeated.at(name))
      words.push_back(fmt::format("--{}={}", name, value));
  }
  words.emplace_back("--");
  words.insert(words.end(), arguments.operands.begin(), arguments.operands.end());
  return words;
}

std::string log_pattern(const std::filesystem::path& out) {
  std::string pattern;
  for (const char letter : out.string()) pattern.append(letter == '%' ? 2 : 1, letter);
  return pattern + "/slurm-%A_%a.out";
}

}  // namespace

void submit_array(const Arguments& arguments, const std::filesystem::path& out,
                  const std::vector<bool>& open) {
  const size_t parts =
      std::min<size_t>(open.size(), arguments.count("tasks", limits::kSweepRuns).value_or(kMostTasks));
  std::set<size_t> tasks;
  for (size_t run = 0; run < open.size(); ++run) {
    if (open[run]) tasks.insert(run % parts + 1);
  }
  Words command = {"sbatch", fmt::format("--array={}", fmt::join(tasks, ",")),
                   "--output=" + log_pattern(out)};
  if (arguments.repeated.contains("sbatch")) {
    for (const std::string& option : arguments.repeated.at("sbatch"))
      command.push_back(option.starts_with('-') ? option : "--" + option);
  }
  const std::filesystem::path scripts = shared_files() / "slurm";
  command.insert(command.end(), {scripts / "sweep.sbatch", scripts, std::to_string(parts)});
  std::ranges::move(task_words(arguments), std::back_inserter(command));
  const std::string path =
      fmt::format("PATH={}:{}", (installation_folder() / "bin").string(), environment_variable("PATH"));
  std::fflush(stdout);
  if (Process(command, {path}).wait() != 0)
    reject("--slurm", "sbatch refused the array; see its message above");
}

}  // namespace harrow::cli
