#pragma once

#include <array>
#include <csignal>

namespace harrow {

/// While one of these exists, SIGINT, SIGTERM and SIGUSR1 only ask for a stop. A second signal means no more
/// than the first, because Slurm sends several. They may nest.
class StopSignals {
 public:
  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  [[nodiscard]] static bool received();

  /// While one of these exists, SIGINT does what it did before `signals`: as a rule, it ends the process.
  class Interruptible {
   public:
    explicit Interruptible(const StopSignals& signals) {
      ::sigaction(SIGINT, signals.earlier_.data(), &latching_);
    }
    Interruptible(const Interruptible&) = delete;
    Interruptible& operator=(const Interruptible&) = delete;
    ~Interruptible() { ::sigaction(SIGINT, &latching_, nullptr); }

   private:
    struct sigaction latching_{};
  };

 private:
  static constexpr std::array kSignals = {SIGINT, SIGTERM, SIGUSR1};
  std::array<struct sigaction, kSignals.size()> earlier_{};
};

}  // namespace harrow
