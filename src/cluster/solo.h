#pragma once

#include <algorithm>
#include <cstdlib>

#include "cluster/cluster.h"

namespace harrow {

/// One process as a cluster of one. It needs no MPI.
class SoloCluster : public Cluster {
 public:
  [[nodiscard]] std::string_view name() const override { return "none"; }
  void start_max(std::span<std::uint8_t> /*bytes*/) override {}
  void start_gather(std::span<const std::byte> mine, std::span<std::byte> all) override {
    std::ranges::copy(mine, all.begin());
  }
  bool finished() override { return true; }

  [[nodiscard]] int rank() const override { return 0; }
  [[nodiscard]] int size() const override { return 1; }
  void set_timeout(double /*seconds*/) override {}
  void keep_alive() override {}
  void check_ranks(double /*seconds*/) override {}
  std::vector<std::string> share(const std::string& text, bool /*root_only*/) override { return {text}; }
  std::vector<std::string> collect(const std::string& text) override { return {text}; }
  std::string scatter(const std::vector<std::string>& texts) override { return texts.at(0); }
  void leave() override {}
  [[noreturn]] void abort(int status) override { std::_Exit(status); }
};

}  // namespace harrow
