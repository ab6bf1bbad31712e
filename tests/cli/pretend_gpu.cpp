// Plays both the NVIDIA driver and the LibTorch module, for one GPU that the module's kernels do not run on.
// The environment can give the module another identity. With PRETEND_USABLE_GPUS set, there is instead a GPU
// for each entry of CUDA_VISIBLE_DEVICES, named after that entry, which a rank can take but not compute on.
// PRETEND_NCCL adds an NCCL that `refuses` to start on rank 1, or in which that rank `freezes`.

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <thread>

#include "cluster/gpu_collectives.h"
#include "engine/engine.h"
#include "engine/gpu.h"
#include "harrow/error.h"
#include "module_sources.h"
#include "support/torch_module.h"

namespace harrow {
namespace {

const char* setting(const char* name, const char* usual) {
  const char* value = std::getenv(name);
  return value == nullptr ? usual : value;
}

bool usable() {
  return std::getenv("PRETEND_USABLE_GPUS") != nullptr;
}

std::vector<Gpu> visible_gpus() {
  if (!usable()) return {{0, "uuid", "Tesla V100", 70}};
  std::vector<Gpu> gpus;
  std::istringstream entries(setting("CUDA_VISIBLE_DEVICES", "0"));
  for (std::string entry; std::getline(entries, entry, ',');)
    gpus.push_back({static_cast<int>(gpus.size()), "uuid-" + entry, "GPU " + entry, 90});
  return gpus;
}

/// It passes its trial. After that rank 1 never returns, and the others block as if they were freeing memory.
class FreezingLink : public Collectives {
 public:
  explicit FreezingLink(int rank) : rank_(rank) {}

  [[nodiscard]] std::string_view name() const override { return "NCCL"; }
  void start_max(std::span<std::uint8_t> bytes) override {
    std::ranges::fill(bytes, 1);
    ++operations_;
  }

  bool finished() override {
    if (operations_ <= 1) return true;
    while (rank_ == 1 || !abandoned_) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    throw RankLost("abandoned");
  }
  void abandon() override { abandoned_ = true; }

 private:
  int rank_;
  int operations_ = 0;
  std::atomic<bool> abandoned_ = false;
};

std::unique_ptr<Collectives> join(const std::string& /*id*/, int rank, int /*size*/) {
  if (rank == 1 && std::string_view(setting("PRETEND_NCCL", "")) == "refuses")
    throw RankLost("NCCL finds no network");
  return std::make_unique<FreezingLink>(rank);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are the driver's.
extern "C" int cuInit(unsigned /*flags*/) {
  return 0;
}

extern "C" int cuDeviceGetCount(int* count) {
  *count = *setting("CUDA_VISIBLE_DEVICES", "0") == '\0' ? 0 : static_cast<int>(visible_gpus().size());
  return 0;
}
// NOLINTEND(readability-identifier-naming)

extern "C" const torch_module::Identity harrow_identity = {
    setting("PRETEND_SOURCES", HARROW_MODULE_SOURCES), [] { return "2.10"; },
    [] { return setting("PRETEND_LIBTORCH", "2.10"); }};

extern "C" const CudaEntries harrow_cuda = {
    visible_gpus, [] { return std::vector<std::string>{"sm_75", "sm_90", "compute_120"}; },
    [](int /*gpu*/, bool repeatable) {
      if (!usable()) throw MachineError("no kernel image is available");
      if (repeatable) std::fputs("pretend GPU: repeatable\n", stderr);
    }};

extern "C" const EngineEntries harrow_engine = {[](const Graph&, int, int) -> std::unique_ptr<Engine> {
  throw MachineError("the pretend GPU was chosen");
}};

extern "C" const NcclEntries harrow_nccl = {[] { return std::string("id"); },
                                            std::getenv("PRETEND_NCCL") == nullptr ? nullptr : join};

}  // namespace harrow
