#include "engine/ort/run_guard.h"

#include <malloc.h>
#include <onnxruntime_cxx_api.h>
#include <pthread.h>

#include <chrono>
#include <cstdlib>
#include <ctime>
#include <mutex>
#include <optional>
#include <set>
#include <thread>

namespace harrow {
namespace {

/// One thread's current run. A run can take microseconds, so only the watching thread reads a clock.
struct Watch {
  Watch();
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  void look() {
    const std::scoped_lock lock(mutex);
    timespec now{};
    if (!terminate || ::clock_gettime(clock, &now) != 0) return;
    const double used = static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
    if (!first_seen) first_seen = used;
    is_late = used - *first_seen > seconds;
    if (is_late) terminate();
  }

  std::mutex mutex;
  clockid_t clock{};
  std::function<void()> terminate;  // null between runs
  double seconds = 0;
  std::optional<double> first_seen;
  bool is_late = false;
};

struct Watches {
  Watches() {
    std::thread([this] {
      while (true) {
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
        const std::scoped_lock lock(mutex);
        for (Watch* watch : all) watch->look();
      }
    }).detach();
  }

  std::mutex mutex;
  std::set<Watch*> all;
};

Watches& watches() {
  static auto* const only = new Watches;  // never destroyed, as its thread never ends
  return *only;
}

Watch::Watch() {
  ::pthread_getcpuclockid(::pthread_self(), &clock);
  const std::scoped_lock lock(watches().mutex);
  watches().all.insert(this);
}

Watch::~Watch() {
  const std::scoped_lock lock(watches().mutex);
  watches().all.erase(this);
}

thread_local Watch own_watch;
thread_local RunGuard* own_guard = nullptr;

}  // namespace

RunGuard::RunGuard(const RunLimits& limits, std::function<void()> terminate) : room_(limits.bytes) {
  const std::scoped_lock lock(own_watch.mutex);
  own_watch.terminate = std::move(terminate);
  own_watch.seconds = limits.seconds;
  own_watch.first_seen.reset();
  own_watch.is_late = false;
  own_guard = this;
}

RunGuard::~RunGuard() {
  const std::scoped_lock lock(own_watch.mutex);
  own_watch.terminate = nullptr;
  own_guard = nullptr;
}

bool RunGuard::ran_out_of_time() const {
  const std::scoped_lock lock(own_watch.mutex);
  return own_guard == this && own_watch.is_late;
}

void* RunGuard::allocate(OrtAllocator* /*allocator*/, size_t bytes) {
  constexpr size_t kAlignment = 64;
  constexpr size_t kPadding = 64;  // its kernels may read a little past the end
  if (own_guard != nullptr && static_cast<double>(bytes) > own_guard->room_) {
    own_guard->out_of_memory_ = true;
    throw std::bad_alloc();
  }
  void* memory = nullptr;
  if (::posix_memalign(&memory, kAlignment, bytes + kPadding) != 0) throw std::bad_alloc();
  if (own_guard != nullptr) own_guard->room_ -= static_cast<double>(::malloc_usable_size(memory));
  return memory;
}

void RunGuard::release(OrtAllocator* /*allocator*/, void* memory) {
  if (own_guard != nullptr) own_guard->room_ += static_cast<double>(::malloc_usable_size(memory));
  std::free(memory);  // NOLINT(cppcoreguidelines-no-malloc): from posix_memalign
}

OrtAllocator* RunGuard::allocator() {
  constexpr std::uint32_t kVersionOfThreeFunctions = 17;
  static const auto* const cpu =
      new Ort::MemoryInfo(Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault));
  static OrtAllocator only{kVersionOfThreeFunctions, allocate, release,
                           [](const OrtAllocator*) -> const OrtMemoryInfo* { return *cpu; }};
  return &only;
}

}  // namespace harrow
