#pragma once

#include <deque>
#include <map>
#include <vector>

#include "campaign/idle_worker.h"
#include "simulation/scenario.h"
#include "support/random.h"

namespace harrow::simulation {

/// What the rows are like, and what has become of them.
struct World {
  explicit World(const Scenario& its_scenario);

  struct Row {
    /// The mean evaluations to a finding: 0 if it is wrong as it is, and infinite if there is none.
    double hardness = 0;
    float gap = 1;
    double evaluations = 0;
    double broken_at = kInfinity;
  };

  Scenario scenario;
  std::vector<Row> rows;
  Workload workload;
};

/// A rank's time, which is simulated or real.
class Clock {
 public:
  Clock() = default;
  Clock(const Clock&) = delete;
  Clock& operator=(const Clock&) = delete;
  virtual ~Clock() = default;
  [[nodiscard]] virtual double now() const = 0;
  virtual void spend(double seconds) = 0;
};

/// Stands in for a search on a device. It deals its lanes by the rows' weights, takes the device's time for a
/// chunk, and lets chance decide what that breaks.
class PretendWorker : public testing::IdleWorker {
 public:
  /// The arguments must outlive it.
  PretendWorker(World& world, int rank, Clock& clock);

  [[nodiscard]] Workload workload() const override { return world_.workload; }
  void assign(std::span<const Holding> holdings) override;

  double advance() override;
  WorkerOutput take_output() override;
  void note_closed(int row) override { rows_.erase(row); }

  std::vector<Letter> offer(size_t bytes, size_t longest) override;
  [[nodiscard]] std::optional<RowSummary> summary(int row) const override;
  [[nodiscard]] std::vector<int> busy_rows() const override;
  void rank_among(const Standings& elsewhere) override { elsewhere_ = elsewhere; }
  [[nodiscard]] std::string pack(int row, size_t bytes) const override;
  void unpack(int row, const std::string& state, double share) override;

  [[nodiscard]] Counters counters() const override { return {evaluations_}; }
  [[nodiscard]] std::vector<Tally> tallies() const override;
  [[nodiscard]] double useful_seconds() const { return useful_seconds_; }

 private:
  struct Row {
    double part = 1, effort = 0, ready_at = 0;
    /// In the last chunk.
    int lanes = 0;
  };

  /// Returns whether any row has got some.
  bool deal_lanes();

  World& world_;
  const Scenario& scenario_;
  Clock& clock_;
  Random random_;
  double rate_;
  std::map<int, Row> rows_;
  std::map<int, std::int64_t> tallies_;
  Standings elsewhere_;
  double host_free_at_ = 0;
  /// With the time of their confirmation.
  std::deque<std::pair<double, Finding>> hits_;
  std::vector<int> closed_;
  bool has_seed_ = false;
  std::int64_t evaluations_ = 0;
  double useful_seconds_ = 0;
};

}  // namespace harrow::simulation
