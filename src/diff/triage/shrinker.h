#pragma once

#include "diff/triage/backend_set.h"

namespace harrow::diff {

/// A net, and one back end's fault in it.
struct FailingCase {
  Net net;
  Mode mode;
  Fault fault;
  /// The place, in the net that it was cut from, of the last layer that it kept.
  size_t layer = 0;
};

/// Makes a failing case smaller while it keeps its fault. The tries are bounded, and those that end in a
/// crash or a hang more tightly, as are a compiler's.
class Shrinker {
 public:
  /// Each try gets `timeout_share` of the back end's timeout. Below 1, a hang may shrink to a case that is
  /// only slow.
  Shrinker(BackendSet& backends, FailingCase failing, double timeout_share = 1)
      : backends_(backends), failing_(std::move(failing)), timeout_share_(timeout_share) {}

  [[nodiscard]] const FailingCase& failing() const { return failing_; }

  /// Whether the fault has shown in any try that had the whole timeout.
  [[nodiscard]] bool has_recurred() const { return has_recurred_; }

  /// Whether `verdict`, of its back end alone, has the fault.
  [[nodiscard]] bool is_shown_by(const Verdict& verdict) const;

  /// Keeps the fewest of a compiler's settings: none of those that stay can go. This ignores the bound.
  void drop_settings();

  /// Keeps the first layer that has the fault when it is given exact operands; or else the first two or three
  /// that follow each other; or else all that it takes. `trace` is that of the whole net.
  void locate(const Trace& trace);

  /// Tries float32, drops attributes and optional operands, crops tensors, and makes values plain.
  void simplify();

 private:
  bool attempt(Net net, bool any_numeric_kind = false);
  bool attempt(Net net, const Settings& settings, bool any_numeric_kind);
  [[nodiscard]] bool is_compiler() const { return backends_.choice(failing_.fault.backend).is_compiler; }
  [[nodiscard]] double effort_of_try() const;
  bool try_windows(const Net& whole, const Trace& trace, size_t size, bool any_numeric_kind);
  void drop_layers(const Net& whole, const Trace& trace);
  void drop_options();
  bool crop_tensors();
  void plain_values();

  BackendSet& backends_;
  FailingCase failing_;
  double timeout_share_;
  double effort_ = 0;
  bool has_recurred_ = false;
};

}  // namespace harrow::diff
