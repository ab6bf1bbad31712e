#include "cluster/launch.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <ranges>
#include <sstream>

#include "cluster/mpi_module.h"
#include "cluster/solo.h"
#include "support/machine.h"
#include "support/text.h"

namespace harrow {
namespace {

std::optional<double> number_in(const char* variable) {
  return parse_number(environment_variable(variable));
}

/// What /proc shows of a process. Nothing is set if it shows nothing.
struct ProcessFacts {
  explicit ProcessFacts(int pid) {
    std::ifstream words(fmt::format("/proc/{}/cmdline", pid));
    for (std::string word; std::getline(words, word, '\0');) command.push_back(word);
    std::string line;
    std::getline(std::ifstream(fmt::format("/proc/{}/stat", pid)), line);
    std::string state;
    int session = 0;
    std::istringstream(line.substr(line.rfind(')') + 1)) >> state >> parent >> group >> session >> terminal >>
        foreground;
  }

  std::vector<std::string> command;
  int parent = 0;
  int group = 0;
  int terminal = 0;
  /// The group of processes that has that terminal.
  int foreground = 0;
};

/// sbatch hands on the variables of the step that it was called in. slurmstepd calls itself `[JOB.batch]`.
bool is_batch_script(const ProcessFacts& task) {
  const auto has = [](const ProcessFacts& process, const char* ending) {
    return std::ranges::any_of(process.command,
                               [&](const std::string& word) { return trim(word).ends_with(ending); });
  };
  return has(task, "/slurm_script") || has(ProcessFacts(task.parent), ".batch]");
}

/// Whether it takes its commands from a terminal: it has no script, or has given the terminal to a job.
bool is_interactive(const ProcessFacts& task) {
  const auto is_option = [](const std::string& word) { return word.starts_with('-'); };
  return task.terminal != 0 && (task.foreground != task.group ||
                                std::ranges::all_of(task.command | std::views::drop(1), is_option));
}

/// Whether mpirun or mpiexec has started this process. Slurm's tasks are then at most their daemons.
bool is_under_mpirun() {
  return number_in("OMPI_COMM_WORLD_SIZE") || number_in("MPI_LOCALNRANKS");
}

/// Whether no other task runs this command, whatever Slurm's variables say. They are handed down to all that
/// a task starts, and even those of `--pty` reach the steps that are started from its shell.
bool is_lone_in_slurm() {
  if (is_under_mpirun()) return false;
  // Such a step may run one command after another, and PMIx serves only the first.
  if (number_in("SLURM_STEP_NUM_TASKS") == 1 && environment_variable("PMIX_NAMESPACE").starts_with("slurm."))
    return true;
  const bool may_have_terminal = number_in("SLURM_PTY_PORT") && number_in("SLURM_PROCID") == 0;
  const std::optional<double> pid = number_in("SLURM_TASK_PID");
  if (!pid) return may_have_terminal;
  const ProcessFacts task(static_cast<int>(*pid));
  if (is_batch_script(task)) return true;
  if (!may_have_terminal || *pid == ::getpid()) return false;
  // A container may hide the task.
  return task.command.empty() ? ProcessFacts(::getpid()).terminal != 0 : is_interactive(task);
}

struct Launch {
  /// The one that a launcher has given this process.
  std::optional<double> rank;
  /// The tasks that srun has started with this command.
  int slurm_tasks = 1;
};

Launch own_launch() {
  Launch launch;
  if (is_lone_in_slurm()) return launch;
  for (const char* variable : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"}) {
    if (!launch.rank) launch.rank = number_in(variable);
  }
  if (!is_under_mpirun())
    launch.slurm_tasks = static_cast<int>(number_in("SLURM_STEP_NUM_TASKS").value_or(1));
  return launch;
}

}  // namespace

bool mpi_is_running() {
  // Under a launcher, the caller may have loaded MPI privately, where mpi_is_loaded() does not see it.
  return (own_launch().rank || mpi_is_loaded()) && mpi_module().is_running();
}

std::unique_ptr<Cluster> join_cluster(double timeout) {
  const Launch launch = own_launch();
  std::unique_ptr<Cluster> cluster;
  if (mpi_is_running() || launch.rank) {
    cluster = mpi_module().join(timeout);
  } else {
    cluster = std::make_unique<SoloCluster>();
  }
  if (launch.slurm_tasks > 1 && cluster->size() == 1) {
    cluster->leave();
    throw InputError(
        fmt::format("srun started {} tasks, but each of them is rank 0 of 1 and would repeat the others' "
                    "work; use `srun --mpi=pmix`",
                    launch.slurm_tasks));
  }
  return cluster;
}

bool speaks_for_launch() {
  const Launch launch = own_launch();
  return launch.rank.value_or(launch.slurm_tasks > 1 ? number_in("SLURM_PROCID").value_or(0) : 0) == 0;
}

std::optional<double> allocation_seconds_left() {
  const std::optional<double> end = number_in("SLURM_JOB_END_TIME");
  if (!end || *end <= 0) return std::nullopt;
  return *end - static_cast<double>(std::time(nullptr));
}

}  // namespace harrow
