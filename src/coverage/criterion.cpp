#include "coverage/criterion.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "harrow/error.h"

namespace harrow {
namespace {

/// A map takes a byte for each cell, and crosses the network in every epoch.
constexpr std::int64_t kMostCells = std::int64_t{1} << 28;

}  // namespace

CriterionChoice CriterionChoice::named(std::string_view name, std::optional<double> threshold,
                                       std::optional<std::int64_t> k) {
  const auto kind = static_cast<Kind>(std::ranges::find(kNames, name) - kNames.begin());
  const auto above = [&](double usual) {
    return CriterionChoice{kind, static_cast<float>(threshold.value_or(usual))};
  };
  switch (kind) {
    case Kind::kFiring: return above(0.1);
    case Kind::kNc: return above(0.75);
    case Kind::kTensorFuzz: return above(1);
    case Kind::kKmnc: return {kind, 0, static_cast<int>(k.value_or(1000))};
    case Kind::kTknc: return {kind, 0, static_cast<int>(k.value_or(10))};
    default: return {kind};
  }
}

bool CriterionChoice::needs_profile() const {
  return kind == Kind::kKmnc || kind == Kind::kNbc || kind == Kind::kSnac || kind == Kind::kCritical;
}

Criterion::Criterion(const CriterionChoice& choice, std::vector<int> widths, const Profile* profile)
    : CriterionChoice(choice), layers(std::move(widths)), neurons(std::reduce(layers.begin(), layers.end())) {
  if (kind == Kind::kCritical) {
    number_critical_cells(*profile);
    return;
  }
  if (needs_profile()) {
    low = profile->low;
    high = profile->high;
  }
  std::int64_t each = kind == Kind::kNbc ? 2 : 1;
  if (kind == Kind::kKmnc) each = k;
  for (int layer = 0; layer < std::ssize(layers) && reading(); ++layer)
    add_part(layer, kNoLabel, each * layers[layer]);
}

int Criterion::set_of(std::int64_t label) const {
  const auto found = std::ranges::lower_bound(labels, label);
  return static_cast<int>((found != labels.end() && *found == label ? found : labels.end()) - labels.begin());
}

void Criterion::add_part(int layer, std::int64_t label, std::int64_t count) {
  if (cells + count > kMostCells)
    throw InputError(fmt::format("its coverage map would have over {} cells; lower --k", kMostCells));
  parts.push_back({layer, label, cells, static_cast<int>(count)});
  cells += static_cast<int>(count);
}

void Criterion::number_critical_cells(const Profile& profile) {
  threshold = static_cast<float>(profile.threshold);
  critical_cells.assign((profile.classes.size() + 1) * neurons, kNoCell);
  for (const Profile::Class& one : profile.classes) {
    auto next = one.critical.begin();
    for (int layer = 0, end = 0; layer < std::ssize(layers); ++layer) {
      end += layers[layer];
      int count = 0;
      for (; next != one.critical.end() && *next < end; ++next)
        critical_cells[labels.size() * neurons + *next] = cells + count++;
      add_part(layer, one.label, count);
    }
    labels.push_back(one.label);
  }
}

}  // namespace harrow
