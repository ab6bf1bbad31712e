#include "plan/techniques.h"

#include <fmt/ranges.h>

#include <map>
#include <ranges>

#include "support/error.h"
#include "support/text.h"

namespace harrow {

Techniques Techniques::without(const std::vector<std::string>& names) {
  Techniques techniques;
  const std::map<std::string, bool*> switches = {
      {"smoothing", &techniques.smoothing}, {"blending", &techniques.blending},
      {"pacing", &techniques.pacing},       {"elites", &techniques.elites},
      {"tuning", &techniques.tuning},       {"priorities", &techniques.priorities},
      {"grouping", &techniques.grouping},   {"exchange", &techniques.exchange},
      {"coarse", &techniques.coarse},       {"splicing", &techniques.splicing},
      {"widening", &techniques.widening}};
  for (const std::string& name : names) {
    const auto found = switches.find(lowercase(name));
    if (found == switches.end())
      reject("--without", "{} is not a technique; choose from {}", excerpt(name),
             fmt::join(std::views::keys(switches), ", "));
    *found->second = false;
  }
  return techniques;
}

}  // namespace harrow
