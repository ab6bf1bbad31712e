#include <algorithm>
#include <barrier>
#include <limits>
#include <thread>
#include <vector>

#include "stepper/kernel/chunk_kernel.h"
#include "stepper/kernel/device.h"

namespace harrow::kernel {
namespace {

/// What is read before it has been written is NaN, and so shows in the results.
std::vector<Quad> unwritten(size_t bytes) {
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  return std::vector((bytes + sizeof(Quad) - 1) / sizeof(Quad), Quad{{kNan, kNan, kNan, kNan}});
}

/// It keeps both copies, so that a missing one shows too.
class HostBuffer : public Buffer {
 public:
  explicit HostBuffer(size_t bytes) : bytes_(bytes), host_(unwritten(bytes)), device_(host_) {}

  [[nodiscard]] std::span<std::byte> on_host() const override {
    return std::as_writable_bytes(std::span(host_)).first(bytes_);
  }
  [[nodiscard]] std::byte* on_device() const override { return reinterpret_cast<std::byte*>(device_.data()); }

 private:
  size_t bytes_;
  mutable std::vector<Quad> host_, device_;
};

struct HostBlock {
  int number;
  int count;
  std::barrier<>& barrier;

  [[nodiscard]] int thread() const { return number; }
  [[nodiscard]] int threads() const { return count; }
  void sync() const { barrier.arrive_and_wait(); }
};

/// The results reach the host no sooner than they would from a GPU.
class HostLaunch : public Launch {
 public:
  explicit HostLaunch(std::span<const Buffer* const> downloads)
      : downloads_(downloads.begin(), downloads.end()) {}

  void wait() override {
    for (const Buffer* buffer : downloads_)
      std::copy_n(buffer->on_device(), buffer->on_host().size(), buffer->on_host().data());
    downloads_.clear();
  }

 private:
  std::vector<const Buffer*> downloads_;
};

class HostDevice : public Device {
 public:
  HostDevice(int threads, size_t shared_bytes) : threads_(threads), shared_bytes_(shared_bytes) {}

  [[nodiscard]] size_t shared_bytes() const override { return shared_bytes_; }
  [[nodiscard]] int multiprocessors() const override { return kMultiprocessors; }

  std::unique_ptr<Buffer> allocate(size_t bytes) override { return std::make_unique<HostBuffer>(bytes); }

  std::unique_ptr<Launch> launch(const Work& work) override {
    for (const Buffer* buffer : work.uploads) std::ranges::copy(buffer->on_host(), buffer->on_device());
    for (int block = 0; block < work.blocks; ++block) {
      std::vector<Quad> shared = unwritten(work.shared_bytes);
      std::barrier<> barrier(threads_);
      std::vector<std::jthread> threads(threads_);
      for (int thread = 0; thread < threads_; ++thread) {
        threads[thread] = std::jthread([&, thread] {
          run_block(HostBlock{thread, threads_, barrier}, reinterpret_cast<float*>(shared.data()), work.jobs,
                    block);
        });
      }
    }
    return std::make_unique<HostLaunch>(work.downloads);
  }

 private:
  /// As many as a GPU's, so that launches are put together in the same way.
  static constexpr int kMultiprocessors = 132;

  int threads_;
  size_t shared_bytes_;
};

}  // namespace

std::unique_ptr<Device> make_host_device(int threads, size_t shared_bytes) {
  return std::make_unique<HostDevice>(threads, shared_bytes);
}

}  // namespace harrow::kernel
