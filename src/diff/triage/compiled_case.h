#pragma once

#include "diff/triage/triage.h"

namespace harrow::diff {

/// These counts end in the compiler's name.
constexpr const char* kGraphsCompiled = "graphs compiled: ";
constexpr const char* kInputsRun = "inputs run: ";

/// Has the only back end of `triage`, a compiler, compile `net` at its plainest settings and at drawn ones,
/// and run each program on many inputs. Returns whether its numbers differ.
bool examine_compiled(Triage& triage, const Net& net, const char* mutator, std::int64_t row);

}  // namespace harrow::diff
