#include "region/region.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "support/error.h"
#include "support/text.h"

namespace harrow {
namespace {

/// It begins with those that Norm names.
std::vector<std::unique_ptr<const Region>>& known_regions() {
  static std::vector<std::unique_ptr<const Region>> regions = [] {
    std::vector<std::unique_ptr<const Region>> all = lp_regions();
    all.push_back(make_edit_region());
    return all;
  }();
  return regions;
}

}  // namespace

void Region::project(const Ball& ball, std::span<double> point, double size) const {
  const double share = size / distance(ball, point);
  for (size_t i = 0; i < point.size(); ++i) point[i] = std::lerp(ball.centre[i], point[i], share);
}

const Region& region_of(Norm norm) {
  return *known_regions().at(static_cast<size_t>(norm));
}

Norm add_region(std::unique_ptr<const Region> region) {
  known_regions().push_back(std::move(region));
  return static_cast<Norm>(known_regions().size() - 1);
}

std::vector<std::string> norm_names() {
  std::vector<std::string> names;
  for (const std::unique_ptr<const Region>& region : known_regions()) names.emplace_back(region->name());
  std::erase(names, region_of(Norm::kEdits).name());  // it has an option of its own
  return names;
}

Norm norm_named(std::string_view name) {
  const auto found = std::ranges::find(known_regions(), name, &Region::name);
  if (found == known_regions().end())
    reject("--norm", "expected one of {}, found {}", fmt::join(norm_names(), ", "), excerpt(name));
  return static_cast<Norm>(found - known_regions().begin());
}

}  // namespace harrow
