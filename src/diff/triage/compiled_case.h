#pragma once

#include "diff/triage/triage.h"

namespace harrow::diff {

/// These counts end in the compiler's name.
constexpr const char* kGraphsCompiled = "graphs compiled: ";
constexpr const char* kInputsRun = "inputs run: ";

/// What a compiler's numbers were like in one case. See Verdict::score.
struct Outcome {
  bool differs = false;
  double score = 0;
};

/// Has the only back end of `triage`, a compiler, compile each net of the case at its plainest settings and
/// at drawn ones, and run each program on many inputs.
Outcome examine_compiled(Triage& triage, std::span<const Net> nets, const char* mutator, std::int64_t row);

}  // namespace harrow::diff
