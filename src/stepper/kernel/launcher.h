#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "stepper/kernel/device.h"

namespace harrow::kernel {

/// Puts the jobs of all models on one device together into launches, so that they fill it together. Which
/// jobs share a launch changes no result.
class Launcher {
 public:
  /// A job's receipt. It must be waited for before its buffers go.
  struct Ticket {
    int blocks = 0;
    /// Null until it has been launched.
    std::shared_ptr<Launch> launch;
    /// It is the first job of that launch.
    bool leads = false;
  };

  explicit Launcher(std::unique_ptr<Device> device) : device_(std::move(device)) {}

  [[nodiscard]] Device& device() const { return *device_; }

  /// The job waits for others while the device has enough to do.
  std::shared_ptr<Ticket> submit(const Job& job, size_t shared_bytes, std::span<const Buffer* const> uploads,
                                 const Buffer& download);
  /// Once for each ticket.
  void wait(const Ticket& ticket);

 private:
  /// The next launch.
  struct Gathering {
    Jobs jobs{};
    std::vector<std::shared_ptr<Ticket>> tickets;
    std::vector<const Buffer*> uploads, downloads;
    int blocks = 0;
    size_t shared_bytes = 0;
  };

  void launch();

  std::unique_ptr<Device> device_;
  Gathering next_;
  /// Those that have been launched, and not waited for.
  int blocks_under_way_ = 0;
};

}  // namespace harrow::kernel
