#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "cluster/cluster.h"
#include "problem/ensemble.h"

namespace harrow {

/// Tells a model in one binding from any other, on every rank.
std::string model_key(const std::string& xxh128, const std::vector<int>& layers);

/// Points of one label for one model.
struct Batch {
  Ensemble& ensemble;
  /// See model_key().
  const std::string& key;
  std::int64_t label;
  int count;
  std::span<const float> points;
};

/// Runs over a rank's share of some rows without searching them. A row that was made from data gives its
/// sample, and any other gives random points of its box, which do not depend on the number of ranks.
class Sampler {
 public:
  static constexpr int kPointsPerBox = 256;

  /// The arguments must outlive it.
  Sampler(Cluster& cluster, std::span<const Instance> instances, const Plan& plan, const Hardware& hardware);

  /// for_each() leaves out the rest once `must_stop` says so, and kCutShort is then among the faults.
  void stop_when(std::function<bool()> must_stop) { must_stop_ = std::move(must_stop); }
  static constexpr const char* kCutShort = "the run had to end before its profile was made";

  [[nodiscard]] Cluster& cluster() const { return cluster_; }
  [[nodiscard]] const Hardware& hardware() const { return hardware_; }
  [[nodiscard]] bool has_data() const { return !instances_.empty() && !instances_[0].recipe.empty(); }

  /// Collective. Batches of one model come one after the other, and so do those of one label of the data.
  /// Rows whose files are at fault are left out.
  void for_each(const std::function<void(const Batch&)>& visit);

  /// Why rows were left out, on any rank, each cause once.
  [[nodiscard]] const std::vector<std::string>& faults() const { return faults_; }

 private:
  Cluster& cluster_;
  std::span<const Instance> instances_;
  Plan plan_;
  Hardware hardware_;
  std::function<bool()> must_stop_ = [] { return false; };
  std::vector<int> rows_;
  std::vector<std::string> faults_;
};

}  // namespace harrow
