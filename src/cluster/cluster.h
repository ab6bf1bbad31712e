#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cluster/collectives.h"
#include "harrow/error.h"

namespace harrow {

/// A rank has died or frozen. The ranks can no longer act together, and the job must be aborted.
class RankLost : public MachineError {
 public:
  using MachineError::MachineError;
};

/// The ranks of a job. Methods marked *collective* must be called by all of them, and throw RankLost instead
/// of waiting for ever.
class Cluster : public Collectives {
 public:
  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  [[nodiscard]] bool is_root() const { return rank() == 0; }

  /// How long a rank may stay silent while others wait for it.
  virtual void set_timeout(double seconds) = 0;

  /// Shows waiting ranks that this one is alive. Call it often during long work.
  virtual void keep_alive() = 0;

  /// To be called again and again by a rank that has waited for others for `seconds`. Once that is long, it
  /// asks who is there, and throws RankLost with the names of the ranks that do not answer.
  virtual void check_ranks(double seconds) = 0;

  /// Collective. Every rank's `text` if `root_only` is false, else rank 0's alone.
  virtual std::vector<std::string> share(const std::string& text, bool root_only) = 0;

  /// Collective. Rank 0 gets every rank's `text`, and the others nothing.
  virtual std::vector<std::string> collect(const std::string& text) = 0;
  /// Collective. Each rank gets its own of rank 0's `texts`.
  virtual std::string scatter(const std::vector<std::string>& texts) = 0;

  /// Collective, and the last call. Nothing that a rank prints or writes after it is sure to arrive.
  virtual void leave() = 0;

  /// Ends all ranks.
  [[noreturn]] virtual void abort(int status) = 0;

  /// Returns when `operations` have finished.
  void wait(Collectives& operations);

  /// Collective.
  std::vector<std::string> gather(const std::string& text) { return share(text, /*root_only=*/false); }
  std::string broadcast(const std::string& text) { return share(text, /*root_only=*/true).front(); }

  /// Collective. Runs `step` on this rank, however long it takes. If it throws on any rank, all ranks throw
  /// the lowest one's error, so they never part ways. `step` must not use the cluster.
  void together(const std::function<void()>& step);
  /// The same on the calling thread, which its device belongs to. A long `step` must call keep_alive().
  void together_here(const std::function<void()>& step);
};

/// Such as `rank 3 on node17`.
std::string rank_name(int rank, const std::string& host);

}  // namespace harrow
