#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harrow/options.h"

namespace harrow {

/// The options of `harrow diff`, which has some of a run's and these. docs/differential.md explains them.
struct DiffOptions : Options {
  std::string backends = "auto";
  std::vector<std::filesystem::path> adapters;
  std::string operators = "auto";
  std::string types = "auto";
  std::vector<double> thresholds = {0.25, 0.5, 1};
  std::string selection = "mcmc";
  double case_timeout = 5;
  double compile_timeout = 120;
};

}  // namespace harrow
