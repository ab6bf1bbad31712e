#include "problem/strategy_defaults.h"

#include <map>

namespace harrow {

CriterionChoice chosen_criterion(const Options& options) {
  static const std::map<std::string, std::string> own = {{"adaptive", "firing"},
                                                         {"paper", "firing"},
                                                         {"critical", "critical"},
                                                         {"deephunter", "kmnc"},
                                                         {"tensorfuzz", "tensorfuzz"}};
  return CriterionChoice::named(options.coverage == "auto" ? own.at(options.strategy) : options.coverage,
                                options.threshold, options.k);
}

bool mutates_images(const Options& options) {
  return options.strategy == "critical" || options.strategy == "deephunter";
}

}  // namespace harrow
