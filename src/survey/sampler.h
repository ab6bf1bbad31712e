#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cluster/cluster.h"
#include "problem/ensemble.h"

namespace harrow {

/// Tells a model in one binding from any other, on every rank.
std::string model_key(const std::string& xxh128, const std::vector<int>& layers);

/// Points for one model.
struct Batch {
  Ensemble& ensemble;
  /// See model_key().
  const std::string& key;
  /// One for each point.
  std::span<const std::int64_t> labels;
  int count;
  std::span<const float> points;
};

/// What a rank may spend on a sample of its rows. Seconds include loading.
struct Allowance {
  double points = kInfinity;
  double seconds = kInfinity;
};

/// Runs over a rank's share of some rows without searching them. A row that was made from data gives its
/// sample, and any other gives random points of its box, which do not depend on the number of ranks.
class Sampler {
 public:
  static constexpr int kPointsPerBox = 256;

  /// The arguments must outlive it. `files` may be those of a run, so that its data is not read twice.
  Sampler(Cluster& cluster, std::span<const Instance> instances, const Plan& plan, const Hardware& hardware,
          std::shared_ptr<InputCache> files = nullptr);

  /// A visit leaves out the rest once `must_stop` says so, and kCutShort is then among the faults.
  void stop_when(std::function<bool()> must_stop) { must_stop_ = std::move(must_stop); }
  static constexpr const char* kCutShort = "the run had to end before its profile was made";

  [[nodiscard]] Cluster& cluster() const { return cluster_; }
  [[nodiscard]] const Hardware& hardware() const { return hardware_; }
  [[nodiscard]] bool has_data() const { return !instances_.empty() && !instances_[0].recipe.empty(); }

  /// Collective. Batches of one model come one after the other, and so do those of one label of the data.
  /// Rows whose files are at fault are left out.
  void for_each(const std::function<void(const Batch&)>& visit);

  /// Collective. As many points as `allowance` gives, evenly from the models, their labels and their rows. A
  /// batch may mix labels. Without a limit on seconds, they are always the same, and each model has some.
  void for_some(const Allowance& allowance, const std::function<void(const Batch&)>& visit);
  /// Whether that has left out a model on any rank, for lack of time.
  [[nodiscard]] bool has_skipped_a_model() const { return has_skipped_a_model_; }

  /// Why rows were left out, on any rank, each cause once.
  [[nodiscard]] const std::vector<std::string>& faults() const { return faults_; }

 private:
  class Visit;
  /// Collective. Lets `walk` add rows, and then gathers the faults.
  void run(bool mixes_labels, const std::function<void(const Batch&)>& visit,
           const std::function<void(Visit&)>& walk);
  /// This rank's rows of each model, with the labels in turn and in a fixed random order.
  [[nodiscard]] std::vector<std::vector<int>> mixed_rows() const;

  Cluster& cluster_;
  std::span<const Instance> instances_;
  Plan plan_;
  Hardware hardware_;
  std::shared_ptr<InputCache> files_;
  std::function<bool()> must_stop_ = [] { return false; };
  std::vector<int> rows_;
  std::vector<std::string> faults_;
  bool has_skipped_a_model_ = false;
};

}  // namespace harrow
