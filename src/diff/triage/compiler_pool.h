#pragma once

#include <deque>
#include <future>

#include "diff/triage/compiled_case.h"

namespace harrow::diff {

/// A rank's compilers. Each judges its cases and shrinks their faults on a thread of its own, with a Triage
/// of its own, so that none holds up another back end.
class CompilerPool {
 public:
  /// Takes the compilers among the back ends of `triage`, which gets all that they find.
  CompilerPool(const DiffPlan& plan, Triage& triage);
  CompilerPool(const CompilerPool&) = delete;
  CompilerPool& operator=(const CompilerPool&) = delete;
  ~CompilerPool() { stop_.request_stop(); }

  [[nodiscard]] size_t size() const { return compilers_.size(); }
  /// How many have a case that has not been collected.
  [[nodiscard]] size_t busy() const;
  [[nodiscard]] bool has_case_of(const Tally& tally) const;

  /// Gives the case to each compiler that is not busy. The others get it later if it is its box's latest.
  void offer(Case next);

  /// Takes the results of those that are done within about `patience`. Throws as Remote::start() does.
  void collect(std::chrono::milliseconds patience);

  /// Ends all work for good, and collects what there is.
  void interrupt();

 private:
  struct Compiler {
    Compiler(const DiffPlan& plan, const BackendChoice& choice, Random random, std::stop_token stop)
        : triage(plan, {choice}, random, std::move(stop)) {}

    /// The thread's alone while `outcome` is valid.
    Triage triage;
    std::shared_ptr<Case> current;
    std::future<Outcome> outcome;
    /// By row.
    std::map<std::int64_t, std::shared_ptr<Case>> waiting;
  };

  void start_next(Compiler& compiler);
  void take_results(Compiler& compiler);

  Triage& triage_;
  std::stop_source stop_;
  std::deque<Compiler> compilers_;
};

}  // namespace harrow::diff
