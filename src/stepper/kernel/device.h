#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "stepper/kernel/job.h"

namespace harrow::kernel {

/// The same bytes on the host and on a device, aligned to 16. Only a Launch copies between them.
class Buffer {
 public:
  Buffer() = default;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  virtual ~Buffer() = default;

  [[nodiscard]] virtual std::span<std::byte> on_host() const = 0;
  [[nodiscard]] virtual std::byte* on_device() const = 0;
};

/// Copies, one run of the kernel, and copies back.
struct Work {
  std::span<const Buffer* const> uploads;
  const Jobs& jobs;
  int blocks;
  size_t shared_bytes;
  std::span<const Buffer* const> downloads;
};

/// Work that is under way, beside that of other launches. Its buffers must outlast the wait.
class Launch {
 public:
  Launch() = default;
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;
  virtual ~Launch() = default;

  virtual void wait() = 0;
};

/// What runs the kernel. Its methods throw MachineError.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  /// The most that a block may have.
  [[nodiscard]] virtual size_t shared_bytes() const = 0;
  /// The blocks that run at once.
  [[nodiscard]] virtual int multiprocessors() const = 0;

  /// May throw OutOfDeviceMemory.
  virtual std::unique_ptr<Buffer> allocate(size_t bytes) = 0;
  virtual std::unique_ptr<Launch> launch(const Work& work) = 0;
};

/// Runs one block after the other, with so many `threads` standing in for a GPU's. It is for tests.
std::unique_ptr<Device> make_host_device(int threads, size_t shared_bytes);

/// What the compiler says of the kernel.
struct Footprint {
  int registers = 0;
  /// Of a thread: the bytes that it spills from registers, and all that it keeps on its stack.
  int spilled_bytes = 0;
  int stack_bytes = 0;
};

/// See support/torch_module.h. Both throw MachineError, also in a module without CUDA.
struct Entries {
  static constexpr const char* kSymbol = "harrow_kernel";

  /// For the calling thread's GPU.
  std::unique_ptr<Device> (*make_device)();
  /// Compiles it for a compute capability, such as 90. That needs no GPU.
  Footprint (*footprint)(int capability);
};

}  // namespace harrow::kernel
