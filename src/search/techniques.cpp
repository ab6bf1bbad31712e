#include "search/techniques.h"

#include <cstdlib>
#include <map>
#include <ranges>

#include "support/error.h"
#include "support/text.h"

namespace harrow {

constexpr const char* kVariable = "HARROW_WITHOUT";

Techniques Techniques::without(std::string_view names) {
  Techniques techniques;
  const std::map<std::string_view, bool*> switches = {
      {"smoothing", &techniques.smoothing}, {"blending", &techniques.blending},
      {"pacing", &techniques.pacing},       {"elites", &techniques.elites},
      {"tuning", &techniques.tuning},       {"priorities", &techniques.priorities},
      {"grouping", &techniques.grouping},   {"exchange", &techniques.exchange},
      {"bfloat16", &techniques.bfloat16}};
  for (const auto part : std::views::split(names, ',')) {
    const std::string_view name(part.begin(), part.end());
    const auto found = switches.find(name);
    if (found == switches.end()) reject(kVariable, "{} is not a technique", excerpt(name));
    *found->second = false;
  }
  return techniques;
}

Techniques Techniques::from_environment() {
  const char* names = std::getenv(kVariable);
  return without(names == nullptr ? "" : names);
}

}  // namespace harrow
