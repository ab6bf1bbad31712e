#pragma once

#include <unordered_set>

#include "diff/diff_plan.h"
#include "diff/triage/record.h"
#include "records/worker.h"
#include "support/random.h"

namespace harrow::diff {

/// A case that the quick back ends have had, for the compilers.
struct Case {
  /// The net, and the part of it that was judged, if any.
  std::vector<Net> nets;
  const char* mutator = nullptr;
  Tally* tally = nullptr;
  /// It is counted among those whose numbers differ.
  bool differs = false;
  /// Such cases are rare, so they wait for a busy compiler. Their row's margin is no score.
  bool is_of_box = false;
};

/// In the names of counts: between a back end and an operator, and before a back end.
constexpr const char* kLacks = " lacks ";
constexpr const char* kUnconfirmed = "faults left unconfirmed: ";

/// Where a rank's cases go. It has them judged, and turns each new kind of fault into one small finding.
class Triage {
 public:
  Triage(const DiffPlan& plan, const std::vector<BackendChoice>& choices, Random stream,
         std::stop_token stop = {})
      : backends(plan, choices, std::move(stop)), random(stream) {
    if (!plan.inputs.empty()) backends.enable_fallback();
  }

  BackendSet backends;
  Random random;
  /// See Report::counts.
  std::map<std::string, std::int64_t> counts;
  std::map<std::string_view, Yield> yields;
  WorkerOutput output;
  /// The groups that any rank has stored.
  std::unordered_set<std::uint64_t> known;
  /// If this has a value, examine() puts its case there.
  std::optional<Case> last_case;

  /// Judges one case of the row of `tally`, and counts it there.
  Verdict examine(const Net& net, Mode mode, const char* mutator, Tally& tally);

  /// Counts a case that was not judged here.
  void count_case(const char* mutator, Tally& tally, bool differs);
  void count_difference(const char* mutator, Tally& tally);

  /// Counts the faults of `verdict`, and makes findings of the new ones. Removes those that turn out to be
  /// none.
  void report_faults(const Net& net, Mode mode, Verdict& verdict, const char* mutator, std::int64_t row);

 private:
  /// What a fault turns out to be: a new or known one, an operator that the back end lacks, or one that does
  /// not recur.
  enum class Ruling : std::uint8_t { kFault, kUnsupported, kNotRecurring };

  /// Returns false if the fault turns out to be none.
  bool report(const FailingCase& failing, const Verdict& verdict, const char* mutator, std::int64_t row);
  /// Shrinks the case as far as it takes to tell whether its fault is known, and a new one all the way.
  Ruling investigate(Shrinker shrinker, const Verdict& verdict, const char* mutator, std::int64_t row);
  /// Makes a finding of the shrunken case if its fault happens again, so that a busy machine makes none.
  bool confirm(const Shrinker& shrinker, std::int64_t layers, const char* mutator, std::int64_t row);
  [[nodiscard]] bool is_probably_known(const FailingCase& failing);
  bool lacks(size_t backend, const std::string& op);

  /// By back end and family_of().
  std::map<std::pair<size_t, std::string>, std::uint64_t> families_;
  /// How often a back end's faults of one kind and type were located at each operator, with no settings.
  std::map<std::tuple<size_t, std::string_view, ElementType, std::string>, std::uint64_t> located_;
  std::map<std::pair<size_t, std::string>, bool> lacking_;
};

}  // namespace harrow::diff
