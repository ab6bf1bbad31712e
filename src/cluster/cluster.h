#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cluster/collectives.h"
#include "cluster/tree_reduction.h"
#include "harrow/error.h"

namespace harrow {

/// A rank has died or frozen. The ranks can no longer act together, and the job must be aborted.
class RankLost : public MachineError {
 public:
  using MachineError::MachineError;
};

/// The ranks of a job. Methods marked *collective* must be called by all of them, and throw RankLost instead
/// of waiting for ever.
class Cluster : public Post, public Collectives {
 public:
  /// Whether another thread may use the Post while this one does.
  [[nodiscard]] virtual bool is_thread_safe() const = 0;

  /// How long a rank may stay silent while others wait for it.
  virtual void set_timeout(double seconds) = 0;

  /// Shows waiting ranks that this one is alive. Call it often during long work.
  virtual void keep_alive() = 0;

  /// To be called again and again by a rank that has waited for others for `seconds`. Once that is long, it
  /// asks who is there, and throws RankLost with the names of the ranks that do not answer.
  virtual void check_ranks(double seconds) = 0;

  /// Collective, and the last call. Nothing that a rank prints or writes after it is sure to arrive.
  virtual void leave() = 0;

  /// Ends all ranks.
  [[noreturn]] virtual void abort(int status) = 0;

  /// Returns when `has_ended` says yes, which it asks again and again.
  void wait_until(const std::function<bool()>& has_ended);
  void wait(Collectives& operations) {
    wait_until([&] { return operations.finished(); });
  }

  /// Collective. See TreeReduction.
  std::string reduce(std::string text, const TreeReduction::Merge& merge);
  /// Collective. The `text` of the lowest rank whose is not empty.
  std::string first_of(const std::string& text);
  /// Collective. Rank 0's `text`.
  std::string broadcast(const std::string& text) { return first_of(is_root() ? text : ""); }
  /// Collective. Every rank's `text`. Its cost grows with the ranks, so no epoch calls it.
  std::vector<std::string> gather(const std::string& text);
  /// Collective. The same for rank 0, and nothing for the others.
  std::vector<std::string> collect(const std::string& text);
  /// Collective. Each rank gets its own of rank 0's `texts`.
  std::string scatter(const std::vector<std::string>& texts);

  /// Collective. Runs `step` on this rank, however long it takes. If it throws on any rank, all ranks throw
  /// the lowest one's error, so they never part ways. `step` must not use the cluster.
  void together(const std::function<void()>& step);
  /// The same on the calling thread, which its device belongs to. A long `step` must call keep_alive().
  void together_here(const std::function<void()>& step);
};

/// Such as `rank 3 on node17`.
std::string rank_name(int rank, const std::string& host);

}  // namespace harrow
