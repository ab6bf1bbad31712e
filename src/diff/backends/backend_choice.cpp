#include "diff/backends/backend_choice.h"

#include <algorithm>

#include "support/installation.h"
#include "support/text.h"

namespace harrow::diff {

const ShippedAdapter* BackendChoice::shipped() const {
  const auto* found = std::ranges::find(kShippedAdapters, name, &ShippedAdapter::name);
  // A user's adapter is named after its file, so the two never look alike.
  return found != kShippedAdapters.end() && adapter.stem() == "for_" + name ? found : nullptr;
}

BackendChoice backend_named(const std::string& name, int gpu) {
  const BackendChoice adapted{name, python_packages() / "harrow_analysis/adapters" / ("for_" + name + ".py"),
                              gpu};
  return adapted.shipped() != nullptr ? adapted : BackendChoice{name, "", gpu};
}

std::vector<BackendChoice> chosen_backends(const DiffPlan& plan, int gpu) {
  std::vector<BackendChoice> choices;
  for (const std::string& name : split(plan.backends, ',')) {
    if (name != kReference) choices.push_back(backend_named(name, gpu));
  }
  for (const std::filesystem::path& file : plan.adapters)
    choices.push_back({file.stem(), std::filesystem::absolute(file)});
  return choices;
}

}  // namespace harrow::diff
