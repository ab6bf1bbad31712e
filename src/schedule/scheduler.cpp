#include "schedule/scheduler.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

namespace harrow {
namespace {

using Stage = RowSummary::Stage;

/// A giver has so many times a taker's load, or more. Closer loads even out as rows break.
constexpr float kImbalance = 1.5F;

template <typename Key>
void merge_loads(std::vector<Load>& loads, std::span<const Load> more, const Key& key) {
  std::vector<Load> merged;
  std::ranges::merge(loads, more, std::back_inserter(merged), {}, key, key);
  merged.resize(std::min(merged.size(), Extremes::kMost));
  loads = std::move(merged);
}

/// 0 if they are level enough.
double share_between(const Load& giver, const Load& taker) {
  constexpr double kLeastShare = 0.1;
  if (giver.rank == taker.rank || giver.time() <= kImbalance * taker.time()) return 0;
  const double level = (double{giver.demand} + taker.demand) / (giver.speed + taker.speed);
  const double share = 1 - level / giver.time();
  const double spare = (taker.demand == 0 ? giver.loose : giver.spare) / giver.demand;
  return spare < kLeastShare ? 0 : std::min(share, spare);
}

}  // namespace

Outlook Outlook::of(std::span<const RowSummary> rows) {
  Outlook outlook;
  for (const RowSummary& row : rows) {
    if (row.gap == RowSummary::kUnranked) continue;
    outlook.standings.add(row.gap, static_cast<float>(row.part));
    outlook.work += row.part * row.effort * row.cost;
  }
  return outlook;
}

Outlook& Outlook::operator+=(const Outlook& other) {
  standings += other.standings;
  work += other.work;
  return *this;
}

std::vector<double> demands_of(std::span<const RowSummary> rows, const Outlook& outlook) {
  constexpr double kFirstPassEvaluations = 32;

  /// Of its level, what even a row that is far ahead wants.
  constexpr double kLeastShare = 0.125;
  const bool is_ranked = outlook.standings.rows() > 0 && outlook.work > 0;
  const double level = is_ranked ? 2 * outlook.work / outlook.standings.weight() : 0;
  const double mean = is_ranked ? outlook.work / outlook.standings.rows() : 0;
  std::vector<double> demands;
  demands.reserve(rows.size());
  for (const RowSummary& row : rows) {
    double demand = std::max(kFirstPassEvaluations * row.cost, Standings::kUnrankedWeight * mean);
    if (is_ranked && row.gap != RowSummary::kUnranked) {
      const double wanted = level * Standings::weight_at(outlook.standings.place_of(row.gap));
      demand = std::max(wanted - row.effort * row.cost, kLeastShare * wanted);
    }
    demands.push_back(row.part * demand);
  }
  return demands;
}

Load load_of(int rank, float speed, std::span<const RowSummary> rows, const Outlook& outlook) {
  const std::vector<double> demands = demands_of(rows, outlook);
  Load load{.rank = rank, .speed = speed};
  std::map<int, double> by_group;
  for (size_t place = 0; place < rows.size(); ++place) {
    by_group[rows[place].group] += demands[place];
    load.demand += static_cast<float>(demands[place]);
    const RowSummary& row = rows[place];
    const bool can_move = row.stage != Stage::kFirstPass && rows.size() > 1;
    if (can_move || (row.is_divisible && row.stage == Stage::kSearched))
      load.spare += static_cast<float>(demands[place]);
    if (can_move || row.is_divisible) load.loose += static_cast<float>(demands[place]);
  }
  if (!rows.empty())
    load.group = std::ranges::max_element(by_group, {}, &decltype(by_group)::value_type::second)->first;
  return load;
}

Extremes& Extremes::operator+=(const Extremes& other) {
  merge_loads(givers, other.givers, [](const Load& load) { return std::pair(-load.time(), load.rank); });
  merge_loads(takers, other.takers, [](const Load& load) { return std::pair(load.time(), load.rank); });
  return *this;
}

std::vector<Handover> handovers_among(const Extremes& ranks) {
  std::vector<Handover> handovers;
  std::vector<Load> takers = ranks.takers;
  for (const Load& giver : ranks.givers) {
    if (takers.empty() || giver.time() <= kImbalance * takers[0].time()) break;
    if (std::ranges::any_of(handovers, [&](const Handover& made) { return made.taker.rank == giver.rank; }))
      continue;
    const auto suits = [&](const Load& taker) { return share_between(giver, taker) > 0; };
    auto taker = std::ranges::find_if(takers, suits);
    if (taker == takers.end()) continue;
    if (taker->demand > 0) {  // one that is idle waits for no other
      const auto kindred = std::find_if(
          taker, takers.end(), [&](const Load& other) { return other.group == giver.group && suits(other); });
      if (kindred != takers.end()) taker = kindred;
    }
    const Handover& made = handovers.emplace_back(giver.rank, *taker, share_between(giver, *taker));
    std::erase_if(
        takers, [&](const Load& other) { return other.rank == made.giver || other.rank == made.taker.rank; });
  }
  return handovers;
}

std::vector<Move> moves_for(const Handover& handover, std::span<const RowSummary> rows,
                            const Outlook& outlook, std::span<const int> busy,
                            std::span<const double> loading) {
  /// Of what is to be handed over: how much more or less is near enough.
  constexpr double kSlack = 0.25;
  constexpr double kLargestSplit = 0.75;
  const std::vector<double> demands = demands_of(rows, outlook);
  double left = handover.share * std::reduce(demands.begin(), demands.end());
  const double slack = kSlack * left;
  std::vector<size_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t place) {  // the giver would load the last rows last
    const RowSummary& row = rows[place];
    return std::tuple(row.group != handover.taker.group, row.stage != Stage::kUntouched, -demands[place],
                      -row.group, -row.row);
  });

  std::vector<Move> moves;
  std::set<int> groups = {handover.taker.group};
  const auto is_starving = [&] { return handover.taker.demand == 0 && moves.empty(); };
  const auto move = [&](size_t place, double share) {
    const int group = rows[place].group;
    if (!groups.contains(group) && left < loading[group] && !is_starving()) return false;
    groups.insert(group);
    moves.push_back({place, share});
    left -= share * demands[place];
    return true;
  };
  std::erase_if(order, [&](size_t place) {
    const bool is_free =
        rows[place].stage != Stage::kFirstPass && !std::ranges::binary_search(busy, rows[place].row);
    const bool is_last = moves.size() + 1 == rows.size();
    return is_free && !is_last && left > 0 && demands[place] <= left + slack && move(place, 1);
  });
  for (const size_t place : order) {
    if (left > slack && rows[place].is_divisible &&
        (rows[place].stage == Stage::kSearched || handover.taker.demand == 0))
      move(place, std::min(left / demands[place], kLargestSplit));
  }
  return moves;
}

}  // namespace harrow
