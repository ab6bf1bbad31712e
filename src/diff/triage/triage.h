#pragma once

#include <unordered_set>

#include "diff/diff_options.h"
#include "diff/triage/record.h"
#include "records/worker.h"
#include "support/random.h"

namespace harrow::diff {

/// Where a rank's cases go. It has them judged, and turns each new kind of fault into one small finding.
class Triage {
 public:
  Triage(const DiffOptions& options, int gpu, Random stream) : backends(options, gpu), random(stream) {}

  BackendSet backends;
  Random random;
  /// See Report::counts.
  std::map<std::string, std::int64_t> counts;
  std::map<std::string_view, Yield> yields;
  WorkerOutput output;
  /// The groups that any rank has stored.
  std::unordered_set<std::uint64_t> known;

  /// Judges one case of the row of `tally`, and counts it there.
  Verdict examine(const Net& net, Mode mode, const char* mutator, Tally& tally);

  /// Counts a case that was not judged here.
  void count_case(const char* mutator, Tally& tally, bool differs);

 private:
  /// Returns false if the fault turns out to be none.
  bool report(const FailingCase& failing, const Verdict& verdict, const char* mutator, std::int64_t row);
  [[nodiscard]] bool is_probably_known(const FailingCase& failing);
  bool lacks(size_t backend, const std::string& op);

  /// By back end and family_of().
  std::map<std::pair<size_t, std::string>, std::int64_t> families_;
  /// How often a back end's faults of one kind and type were located at each operator.
  std::map<std::tuple<size_t, std::string_view, ElementType, std::string>, std::int64_t> located_;
  std::map<std::pair<size_t, std::string>, bool> lacking_;
};

}  // namespace harrow::diff
