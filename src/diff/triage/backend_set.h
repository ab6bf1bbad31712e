#pragma once

#include <deque>
#include <set>

#include "diff/backends/remote.h"
#include "diff/diff_options.h"
#include "diff/reference/expectation.h"
#include "diff/triage/gap.h"

namespace harrow::diff {

/// The kinds of findings; docs/differential.md defines them.
namespace kind {
constexpr std::string_view kRounding = "rounding", kNonfinite = "nonfinite", kWrong = "wrong",
                           kGradient = "gradient", kRefusal = "refusal", kAcceptance = "acceptance",
                           kCrash = "crash", kHang = "hang";
}

/// The message of a fault that comes from that alone, whatever the operator.
constexpr std::string_view kNarrowed = "float64 is computed in float32";

/// What one back end has done wrong in one case.
struct Fault {
  size_t backend = 0;
  std::string_view kind;
  std::string message;
  Gap gap;
  std::vector<Tensor> answer;

  /// Whether it is in the numbers of an answer.
  [[nodiscard]] bool is_numeric() const { return !answer.empty() && kind != kind::kAcceptance; }
  /// Whether it says something about its case, so that more cases like it are worth trying.
  [[nodiscard]] bool is_telling() const { return is_numeric() && message != kNarrowed; }
};

struct Verdict {
  /// Missing if the net is invalid, and then `invalidity` says why; or if the reference cannot judge it.
  std::optional<Expectation> expectation;
  std::string invalidity;
  /// Some back end has answered.
  bool accepted = false;
  /// The largest distance of any answer, in tolerances.
  double score = 0;
  std::vector<Fault> faults;

  [[nodiscard]] bool is_judged() const { return expectation || !invalidity.empty(); }
};

/// The back ends of one rank. Two must differ for there to be a fault, and the reference says whose it is.
class BackendSet {
 public:
  /// Goes by `backends`, `adapters`, `thresholds` and `case_timeout`. Its methods throw as Remote::start()
  /// does.
  BackendSet(const DiffOptions& options, int gpu);

  [[nodiscard]] size_t size() const { return remotes_.size(); }
  [[nodiscard]] const BackendChoice& choice(size_t backend) const { return remotes_[backend].choice; }
  /// Starts the back ends that need Python or LibTorch, since those may be missing.
  void start_optional();

  /// Lets ONNX Runtime stand in for the reference where that has no rule.
  void enable_fallback();
  [[nodiscard]] const Fallback& fallback() const { return fallback_; }

  /// With `only`, that back end alone is held to the reference.
  Verdict judge(const Net& net, Mode mode, std::optional<size_t> only = {});

  /// By back end, with no judgement.
  std::vector<Reply> ask_all(Request request);

  /// The back end no longer gets nets that have all the operators of `net`.
  void spare(size_t backend, const Net& net);

 private:
  std::vector<Reply> ask(Request request, const std::function<bool(size_t)>& takes_part);
  [[nodiscard]] bool is_spared(size_t backend, const Net& net) const;
  [[nodiscard]] std::optional<Fault> fault_of(size_t backend, std::span<const Reply> replies,
                                              bool with_reference, Verdict& verdict) const;

  std::deque<Remote> remotes_;
  bool has_reference_;
  std::vector<double> thresholds_;
  double timeout_;
  Remote stand_in_{{"ort-plain"}};
  Fallback fallback_;
  std::set<std::pair<size_t, std::set<std::string>>> spared_;
};

}  // namespace harrow::diff
