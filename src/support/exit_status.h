#pragma once

namespace harrow {

constexpr int kExitFinished = 0;
/// With --fail-on-violation, or when a replay fails.
constexpr int kExitViolation = 1;
constexpr int kExitInput = 2;
constexpr int kExitMachine = 3;
/// EX_TEMPFAIL: stopped early, and resumable.
constexpr int kExitResumable = 75;

}  // namespace harrow
