#pragma once

#include <deque>
#include <set>

#include "diff/backends/remote.h"
#include "diff/diff_plan.h"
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
  Settings settings;

  /// Whether it is in the numbers of an answer.
  [[nodiscard]] bool is_numeric() const { return !answer.empty() && kind != kind::kAcceptance; }
  /// Whether it says something about its case, so that more cases like it are worth trying.
  [[nodiscard]] bool is_telling() const { return is_numeric() && message != kNarrowed; }
};

struct Verdict {
  /// Missing if the net is invalid, and then `invalidity` says why; or if the reference cannot judge it.
  std::optional<Expectation> expectation;
  std::string invalidity;
  /// The net is valid, and no layer reads NaN or infinity.
  bool is_finite = false;
  /// Some back end has answered.
  bool accepted = false;
  /// The largest distance of any answer, in tolerances.
  double score = 0;
  std::vector<Fault> faults;

  [[nodiscard]] bool is_judged() const { return expectation || !invalidity.empty(); }
};

/// The back ends of one rank. Two must differ for there to be a fault, and the reference says whose it is.
/// With a compiler among them, the reference always counts as one of the two.
class BackendSet {
 public:
  using Filter = std::function<bool(size_t backend)>;

  /// `choices` must be probed. See Remote for `stop`. Its methods throw as Remote::start() does.
  BackendSet(const DiffPlan& plan, const std::vector<BackendChoice>& choices, std::stop_token stop = {});

  [[nodiscard]] size_t size() const { return remotes_.size(); }
  [[nodiscard]] const BackendChoice& choice(size_t backend) const { return remotes_[backend].choice; }
  [[nodiscard]] bool has_only_compilers() const;
  [[nodiscard]] bool is_interrupted() const { return stop_.stop_requested(); }

  /// Lets ONNX Runtime stand in for the reference where that has no rule.
  void enable_fallback();
  [[nodiscard]] const Fallback& fallback() const { return fallback_; }

  /// All but the compilers, which are too slow to wait for.
  Verdict judge(const Net& net, Mode mode);
  /// Holds one back end to the reference. It hangs if it takes more than `timeout_share` of its timeout.
  Verdict judge_alone(size_t backend, const Net& net, Mode mode, const Settings& settings = {},
                      double timeout_share = 1);

  /// By back end, with no judgement. Compilers have their plainest settings.
  std::vector<Reply> ask(Request request, const Filter& takes_part, double timeout_share = 1);

  /// Its next case gets a new process.
  void restart(size_t backend) { remotes_[backend].end(); }

  /// The back end no longer gets cases that have all the operators of `net`, and all of `settings`.
  void spare(size_t backend, const Net& net, const Settings& settings = {});
  [[nodiscard]] bool is_spared(size_t backend, const Net& net, const Settings& settings = {}) const;

 private:
  Verdict judge(const Net& net, Mode mode, const Settings& settings, bool with_reference,
                const Filter& takes_part, double timeout_share = 1);
  [[nodiscard]] std::optional<Fault> fault_of(size_t backend, std::span<const Reply> replies,
                                              bool with_reference, Verdict& verdict) const;

  std::stop_token stop_;
  std::deque<Remote> remotes_;
  bool has_reference_;
  std::vector<double> thresholds_;
  double timeout_, compile_timeout_;
  Remote stand_in_{{"ort-plain"}};
  Fallback fallback_;
  std::set<std::pair<size_t, std::set<std::string>>> spared_;
};

}  // namespace harrow::diff
