#pragma once

#include "options/diff_options.h"
#include "workflow/fuzz_run.h"

namespace harrow {

/// As fuzz(), for `harrow diff SUBJECT`.
FinishedRun compare_backends(const std::string& subject, Cluster& cluster, const DiffOptions& given,
                             const Stopwatch& clock);

/// Tries each fault of a stored run again on its back end. Returns, for each that is gone, why; and how many
/// there are.
std::pair<std::vector<std::string>, std::int64_t> replay_faults(const Catalog& run,
                                                                const std::filesystem::path& folder);

}  // namespace harrow
