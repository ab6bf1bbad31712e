#pragma once

#include <cstdlib>
#include <stdexcept>

#include "cluster/cluster.h"

namespace harrow {

/// One process as a cluster of one. It needs no MPI.
class SoloCluster : public Cluster {
 public:
  [[nodiscard]] std::string_view name() const override { return "none"; }
  void start_max(std::span<std::uint8_t> /*bytes*/) override {}

  bool finished() override { return true; }

  [[nodiscard]] int rank() const override { return 0; }
  [[nodiscard]] int size() const override { return 1; }
  void set_timeout(double /*seconds*/) override {}
  void keep_alive() override {}
  void check_ranks(double /*seconds*/) override {}
  [[nodiscard]] bool is_thread_safe() const override { return false; }
  void send(int /*to*/, Channel /*channel*/, std::string /*message*/) override {
    throw std::logic_error("a lone rank has no other to send to");
  }
  bool has_sent(Channel /*channel*/) override { return true; }
  std::optional<std::string> receive(int /*from*/, Channel /*channel*/) override { return std::nullopt; }
  void leave() override {}
  [[noreturn]] void abort(int status) override { std::_Exit(status); }
};

}  // namespace harrow
