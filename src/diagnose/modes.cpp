#include "diagnose/modes.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

namespace harrow {
namespace {

constexpr size_t kMostModes = 24;
constexpr size_t kMostTested = 48;
constexpr size_t kMostRows = 8;
/// A case joins the mode whose mean direction is nearest to its own, if their cosine is at least this.
constexpr double kLeastCosine = 0.2;

using Group = std::vector<const Case*>;

double dot(const Point& left, const Point& right) {
  return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
}

/// What the case changes, with length 1 or 0: the neurons, or the inputs if there are none.
Point direction_of(const Case& one, const Subject& subject) {
  std::vector<Point> ends = {one.point, one.original};
  if (subject.ensemble.engine().dimensions().neurons > 0) ends = subject.probe().neurons(ends);
  Point change(ends[0].size());
  std::ranges::transform(ends[0], ends[1], change.begin(),
                         [](float a, float b) { return std::isfinite(a - b) ? a - b : 0; });
  const double length = std::sqrt(dot(change, change));
  for (float& value : change) value = length > 0 ? static_cast<float>(value / length) : 0;
  return change;
}

std::vector<Group> split_by_direction(const Group& cases, const Subject& subject) {
  std::vector<Group> groups;
  std::vector<Point> sums;
  for (const Case* one : cases) {
    const Point direction = direction_of(*one, subject);
    const auto cosine = [&](const Point& sum) {
      const double length = std::sqrt(dot(sum, sum));
      return length > 0 ? dot(sum, direction) / length : 1 - dot(direction, direction);
    };
    const auto nearest = std::ranges::max_element(sums, {}, cosine);
    if (nearest == sums.end() || cosine(*nearest) < kLeastCosine) {
      groups.push_back({one});
      sums.push_back(direction);
    } else {
      groups[nearest - sums.begin()].push_back(one);
      std::ranges::transform(*nearest, direction, nearest->begin(), std::plus());
    }
  }
  return groups;
}

std::string outcome_of(const Case& one) {
  if (one.label != kNoLabel) return fmt::format("class {} wins", one.outcome);
  return one.outcome == 0 ? "the spec is broken" : fmt::format("disjunct {} holds", one.outcome);
}

Mode mode_of(const Group& cases, const Subject& subject) {
  Mode mode{.outcome = outcome_of(*cases[0]),
            .findings = std::ssize(cases),
            .suspects = Interventions(subject, thinned(cases, kMostTested)).suspects()};
  for (const Case* one : thinned(cases, kMostRows)) mode.rows.push_back(one->row);
  std::map<std::int64_t, std::int64_t> sources;
  for (const Case* one : cases) ++sources[one->label];
  sources.erase(kNoLabel);
  for (const auto& [source, count] : sources) mode.pairs.push_back({source, cases[0]->outcome, count});
  std::ranges::stable_sort(mode.pairs, std::greater(), &ClassPair::findings);
  return mode;
}

}  // namespace

std::vector<Mode> failure_modes(const Subject& subject, const std::vector<Case>& cases, const GoOn& go_on) {
  std::map<std::string, Group> by_outcome;
  for (const Case& one : cases) by_outcome[outcome_of(one)].push_back(&one);
  std::vector<Group> groups;
  for (const auto& [outcome, alike] : by_outcome)
    std::ranges::move(split_by_direction(alike, subject), std::back_inserter(groups));
  std::ranges::stable_sort(groups, std::greater(), &Group::size);
  std::vector<Mode> modes;
  const size_t count = std::min(groups.size(), kMostModes);
  while (modes.size() < count && go_on(fmt::format("{} of {} failure modes tested", modes.size(), count)))
    modes.push_back(mode_of(groups[modes.size()], subject));
  return modes;
}

}  // namespace harrow
