#pragma once

#include <string>
#include <vector>

#include "harrow/options.h"

// Each command takes the words after its name, and returns the exit status. InputError and MachineError are
// reported by the caller.
namespace harrow::cli {

using Words = std::vector<std::string>;

int run_command(const Words& words);
int sweep_command(const Words& words);
int diff_command(const Words& words);
int status_command(const Words& words);
int compare_command(const Words& words);
int merge_command(const Words& words);
int export_command(const Words& words);
int replay_command(const Words& words);
int minimize_command(const Words& words);
int transfer_command(const Words& words);
int diagnose_command(const Words& words);
int report_command(const Words& words);
int profile_command(const Words& words);
int coverage_command(const Words& words);
int inspect_command(const Words& words);
int bench_command(const Words& words);
int doctor_command(const Words& words);
int spec_command(const Words& words);
int verify_command(const Words& words);
int supports_command(const Words& words);

/// `harrow replay MODEL SPEC WITNESS`.
int replay_witness(const std::string& model, const std::string& spec_file, const std::string& witness_file,
                   const Options& options);

}  // namespace harrow::cli
