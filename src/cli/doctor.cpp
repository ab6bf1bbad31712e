#include <fmt/ranges.h>
#include <unistd.h>

#include <filesystem>
#include <set>

#include "campaign/rank_resources.h"
#include "cli/arguments.h"
#include "cli/failures.h"
#include "engine/gpu.h"
#include "engine/self_test.h"
#include "options/resolve.h"
#include "stepper/kernel/device.h"
#include "store/segment_writer.h"
#include "store/store_reader.h"
#include "support/build.h"
#include "support/exit_status.h"
#include "support/machine.h"
#include "support/output_file.h"
#include "support/stopwatch.h"
#include "support/text.h"
#include "support/torch_module.h"

namespace harrow::cli {
namespace {

namespace fs = std::filesystem;

void say(const Cluster& cluster, const std::string& line) {
  if (cluster.is_root()) fmt::print("{}\n", line);
  std::fflush(stdout);  // the next check may be the one that hangs
}

void check_ranks(const RankResources& resources) {
  Cluster& cluster = resources.cluster();
  const std::vector<std::string> builds = cluster.gather(build_name());
  say(cluster, fmt::format("{}, {}", builds[0], count_of(cluster.size(), "rank")));
  const std::string own = fmt::format("  {}: {}, {}", rank_name(cluster.rank(), host_name()),
                                      count_of(resources.threads(), "thread"), resources.device());
  for (const std::string& line : cluster.gather(own)) say(cluster, line);
  for (int rank = 0; rank < cluster.size(); ++rank) {
    if (builds[rank] != builds[0])
      throw MachineError(fmt::format("rank {} runs another build: {}", rank, builds[rank]));
  }
}

void check_kernels(const RankResources& resources) {
  std::vector<std::string> engines;
  resources.cluster().together_here([&] {
    if (resources.hardware().gpu < 0) engines.emplace_back("simd");
    if (torch_module::obstacle().empty()) engines.emplace_back("torch");
    for (const std::string& engine : engines) run_self_test(engine, resources.hardware());
  });
  say(resources.cluster(),
      fmt::format("kernel: ok, by {} on {}", fmt::join(engines, " and "), resources.device()));
}

std::string torch_module_state() {
  if (!torch_module::obstacle().empty()) return "none, as " + torch_module::obstacle();
  const std::vector<std::string> architectures = gpu_architectures();
  return fmt::format("ok, {}{}{}", torch_module::description(), architectures.empty() ? "" : " for ",
                     fmt::join(architectures, " "));
}

/// Much works without it, so its lack is no failure.
void report_torch_module(Cluster& cluster) {
  std::string own;
  cluster.together([&] { own = torch_module_state(); });
  const std::vector<std::string> all = cluster.gather(own);
  for (const std::string& state : std::set(all.begin(), all.end())) say(cluster, "LibTorch: " + state);
}

/// For the host's GPUs, or without one for an A100 and an H100.
std::vector<std::string> chunk_kernel_states() {
  if (!torch_module::obstacle().empty() || gpu_architectures().empty()) return {};
  std::set<int> capabilities;
  for (const Gpu& gpu : find_gpus().usable) capabilities.insert(gpu.capability);
  if (capabilities.empty()) capabilities = {80, 90};
  std::vector<std::string> states;
  try {
    for (const int capability : capabilities) {
      const auto [registers, spilled, stack] =
          torch_module::entries<kernel::Entries>("doctor").footprint(capability);
      states.push_back(
          fmt::format("compiles for sm_{}, with {} registers, {} bytes spilled and {} on the stack",
                      capability, registers, spilled, stack));
    }
  } catch (const MachineError& fault) {
    states.push_back(fmt::format("none, as {}", fault.what()));
  }
  return states;
}

/// Its lack is no failure either.
void report_chunk_kernel(Cluster& cluster) {
  std::vector<std::string> states;
  cluster.together([&] {
    if (cluster.is_root()) states = chunk_kernel_states();
  });
  for (const std::string& state : states) say(cluster, "chunk kernel: " + state);
}

/// Every cell has its one largest value on another rank, so each rank's part shows in the result.
void check_all_reduce(Cluster& cluster, Collectives& collectives) {
  constexpr size_t kCells = 1 << 20;
  const auto largest = [](size_t cell) { return static_cast<std::uint8_t>(2 + cell % 251); };
  std::vector<std::uint8_t> cells(kCells, 1);
  for (size_t cell = cluster.rank(); cell < kCells; cell += cluster.size()) cells[cell] = largest(cell);
  const Stopwatch clock;
  collectives.start_max(cells);
  cluster.wait(collectives);
  const double seconds = clock.seconds();
  cluster.together([&] {
    size_t wrong = 0;
    for (size_t cell = 0; cell < kCells; ++cell) wrong += cells[cell] == largest(cell) ? 0 : 1;
    if (wrong > 0)
      throw MachineError(fmt::format("an all-reduce by {} gave {} wrong bytes", collectives.name(), wrong));
  });
  say(cluster, fmt::format("all-reduce: ok, 1 MiB by {} in {:.1f} ms", collectives.name(), 1e3 * seconds));
}

void check_all_gather(Cluster& cluster) {
  constexpr size_t kBytes = 16 << 10;
  const auto text_of = [](int rank) { return std::string(kBytes, static_cast<char>(1 + rank % 251)); };
  const std::vector<std::string> all = cluster.gather(text_of(cluster.rank()));
  cluster.together([&] {
    for (int rank = 0; rank < cluster.size(); ++rank) {
      if (all[rank] != text_of(rank)) throw MachineError("an all-gather gave wrong bytes");
    }
  });
  say(cluster, fmt::format("all-gather: ok, 16 KiB a rank by {}", cluster.name()));
}

void check_collectives(RankResources& resources, const Options& options) {
  Cluster& cluster = resources.cluster();
  resources.link_gpus(
      resolve(options).resources);  // a single GPU needs no NCCL, but it shows whether NCCL would start
  if (cluster.size() == 1 && &resources.bulk() == &cluster)
    return say(cluster, "all-reduce: not needed, as this is the only rank");
  check_all_reduce(cluster, resources.bulk());
  if (cluster.size() > 1) check_all_gather(cluster);
}

/// Each rank publishes a segment, and rank 0 reads them all back.
void write_and_read(Cluster& cluster, const RunFolder& folder) {
  const auto segment_of = [](int rank) { return Contents{{.hashes = {{"rank", std::to_string(rank)}}}}; };
  cluster.together([&] {
    if (!fs::is_directory(folder.segments()))
      throw MachineError("a folder that rank 0 made is missing; choose a shared one with --out");
    SegmentWriter(folder, 1, cluster.rank()).publish(segment_of(cluster.rank()));
  });
  cluster.together([&] {
    for (int rank = 0; rank < cluster.size() && cluster.is_root(); ++rank) {
      const fs::path file = folder.segment(1, rank, 1);
      if (!fs::exists(file) || StoreReader(file).tables().hashes != segment_of(rank).hashes) {
        throw MachineError(fmt::format("{}: rank 0 does not see what rank {} wrote", file.string(), rank));
      }
    }
  });
}

void check_store(Cluster& cluster, const fs::path& parent) {
  const RunFolder folder(
      cluster.broadcast((parent / fmt::format("harrow-doctor-{}-{}", host_name(), ::getpid())).string()));
  const auto clean_up = [&] {
    std::error_code ignored;
    if (cluster.is_root()) fs::remove_all(folder.path(), ignored);
  };
  const Stopwatch clock;
  try {
    cluster.together([&] {
      if (cluster.is_root()) make_folders(folder.segments());
    });
    write_and_read(cluster, folder);
  } catch (const std::exception&) {
    clean_up();
    throw;
  }
  say(cluster,
      fmt::format("store: ok, every rank wrote to {} in {:.0f} ms", parent.string(), 1e3 * clock.seconds()));
  clean_up();
}

}  // namespace

int doctor_command(const Words& words) {
  const Syntax syntax{
      "doctor",
      {"[options]"},
      "Checks a launch as `harrow run` would use it: its ranks, hosts and devices, a kernel on each, the "
      "collectives,\n"
      "and a write to the store by every rank. Exits with 0 only if all is well, and leaves no file behind.",
      "srun --mpi=pmix --nodes 2 harrow doctor --out /scratch/runs",
      0,
      0,
      {{"out", "DIR", "the folder in which runs will be stored (default: the current one)"},
       {"rank-timeout", "SECONDS", "fail if a rank is silent this long (default 30)"}}};
  return on_all_ranks([&](Cluster& cluster) {
    const std::optional<Arguments> arguments = parse_arguments(syntax, words);
    if (!arguments) return kExitFinished;
    Options options{.out = ".", .rank_timeout = 30};
    arguments->apply_to(options);
    cluster.set_timeout(options.rank_timeout);
    RankResources resources(cluster, resolve(options).resources);
    check_ranks(resources);
    report_torch_module(cluster);
    check_kernels(resources);
    report_chunk_kernel(cluster);
    check_collectives(resources, options);
    check_store(cluster, options.out);
    return kExitFinished;
  });
}

}  // namespace harrow::cli
