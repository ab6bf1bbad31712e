#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace harrow {

/// What `harrow diff` compares, and how. docs/differential.md explains each.
struct DiffRule {
  std::string backends = "auto";
  std::vector<std::filesystem::path> adapters;
  std::string operators = "auto";
  std::string types = "auto";
  std::vector<double> thresholds = {0.25, 0.5, 1};
  std::string selection = "mcmc";
  double case_timeout = 5;
  double compile_timeout = 120;
};

/// That, and what it needs of a run's Plan.
struct DiffPlan : DiffRule {
  std::vector<std::filesystem::path> inputs;
  bool counts_work = false;
};

}  // namespace harrow
