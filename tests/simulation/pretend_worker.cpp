#include "simulation/pretend_worker.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <tuple>
#include <utility>

#include "support/packing.h"

namespace harrow::simulation {
namespace {

constexpr double kWorkPerEvaluation = 1e9;
constexpr double kWaitingSeconds = 0.002;

}  // namespace

World::World(const Scenario& its_scenario)
    : scenario(its_scenario), workload{std::vector(scenario.rows, 0), {1}} {
  Random random(scenario.seed);
  for (int row = 0; row < scenario.rows; ++row) {
    const double kind = random.uniform();
    const float place = random.uniform();
    if (kind < scenario.wrong) {
      rows.emplace_back();
    } else if (kind < scenario.wrong + scenario.robust) {
      rows.push_back({kInfinity, place});
    } else {
      rows.push_back({scenario.easiest * std::pow(scenario.hardest / scenario.easiest, place), place / 10});
    }
  }
  if (scenario.is_sorted) std::ranges::stable_sort(rows, {}, &Row::gap);
}

PretendWorker::PretendWorker(World& world, int rank, Clock& clock)
    : world_(world),
      scenario_(world.scenario),
      clock_(clock),
      random_(scenario_.seed, 1 + rank),
      rate_(scenario_.rate * (1 + scenario_.spread * random_.uniform(-1, 1))) {
  if (random_.uniform() < scenario_.stragglers) rate_ /= 2;
  clock.spend(scenario_.start_spread * random_.uniform());
}

void PretendWorker::assign(std::span<const Holding> holdings) {
  for (const Holding& holding : holdings) {
    const auto [row, is_new] = rows_.try_emplace(holding.row);
    row->second.part = holding.part;
    if (holding.part == 0) {
      rows_.erase(row);
    } else if (is_new) {
      row->second.ready_at = host_free_at_ = std::max(host_free_at_, clock_.now()) + scenario_.row_seconds;
    }
  }
}

bool PretendWorker::deal_lanes() {
  std::erase_if(rows_, [&](const auto& row) {
    const bool is_wrong = row.second.ready_at <= clock_.now() && world_.rows[row.first].hardness == 0;
    if (is_wrong) closed_.push_back(row.first);
    return is_wrong;
  });
  std::vector<std::pair<float, Row*>> ready;
  for (auto& [number, row] : rows_) {
    row.lanes = 0;
    if (row.ready_at <= clock_.now()) ready.emplace_back(row.effort > 0 ? world_.rows[number].gap : 0, &row);
  }
  std::ranges::stable_sort(ready, {}, &std::pair<float, Row*>::first);
  // By effort over weight: what a row has had, and what a lane adds to that.
  std::vector<std::tuple<double, double, size_t>> queue;
  for (const auto& [gap, row] : ready) {
    const double weight = Standings::weight_at(static_cast<float>(queue.size()) + elsewhere_.place_of(gap));
    queue.emplace_back(row->effort / weight, scenario_.steps / row->part / weight, queue.size());
  }
  std::ranges::make_heap(queue, std::greater());
  for (int lane = 0; lane < scenario_.lanes && !queue.empty(); ++lane) {
    std::ranges::pop_heap(queue, std::greater());
    auto& [served, step, place] = queue.back();
    ++ready[place].second->lanes;
    served += step;
    std::ranges::push_heap(queue, std::greater());
  }
  return !queue.empty();
}

double PretendWorker::advance() {
  if (!deal_lanes()) {
    if (rows_.empty() && hits_.empty()) return 0;
    clock_.spend(kWaitingSeconds);
    return kSomeWork;
  }
  const double began = clock_.now();
  const int evaluations = scenario_.lanes * scenario_.steps;
  clock_.spend(evaluations / rate_);
  evaluations_ += evaluations;
  std::erase_if(rows_, [&](auto& entry) {
    auto& [number, row] = entry;
    if (row.lanes == 0) return false;
    World::Row& truth = world_.rows[number];
    const int count = row.lanes * scenario_.steps;
    row.effort += count / row.part;
    truth.evaluations += count;
    tallies_[number] += count;
    if (began < truth.broken_at) useful_seconds_ += count / rate_;
    has_seed_ = has_seed_ || row.part < 1;
    if (random_.uniform() >= -std::expm1(-count / truth.hardness)) return false;
    truth.broken_at = std::min(truth.broken_at, clock_.now());
    hits_.emplace_back(clock_.now() + scenario_.confirm_seconds,
                       Finding{.id = random_.bits(), .row = number + 1, .kind = kViolation});
    return true;
  });
  return evaluations * kWorkPerEvaluation;
}

WorkerOutput PretendWorker::take_output() {
  WorkerOutput output{.closed_rows = std::exchange(closed_, {})};
  for (; !hits_.empty() && hits_.front().first <= clock_.now(); hits_.pop_front())
    output.findings.push_back(hits_.front().second);
  return output;
}

/// Each chunk on a shared row gives one, which is more than a real search does.
std::vector<Letter> PretendWorker::offer(size_t /*bytes*/, size_t longest) {
  if (std::cmp_greater(scenario_.seed_bytes, longest) || !std::exchange(has_seed_, false)) return {};
  return {{random_.uniform(), std::string(scenario_.seed_bytes, '\0')}};
}

std::optional<RowSummary> PretendWorker::summary(int row) const {
  if (!rows_.contains(row)) return std::nullopt;
  const double effort = rows_.at(row).effort;
  if (effort == 0) return RowSummary{.cost = kWorkPerEvaluation};
  return RowSummary{.gap = world_.rows[row].gap,
                    .effort = effort,
                    .cost = kWorkPerEvaluation,
                    .stage = RowSummary::Stage::kSearched};
}

std::vector<int> PretendWorker::busy_rows() const {
  std::vector<int> busy;
  for (const auto& [number, row] : rows_) {
    if (row.lanes > 0) busy.push_back(number);
  }
  return busy;
}

std::string PretendWorker::pack(int row, size_t /*bytes*/) const {
  const double effort = rows_.at(row).effort;
  return packed(effort) + std::string(effort > 0 ? scenario_.seed_bytes : 0, '\0');
}

void PretendWorker::unpack(int row, const std::string& state, double share) {
  double& effort = rows_.at(row).effort;
  effort = std::lerp(effort, unpacked<double>(state), share);
}

std::vector<Tally> PretendWorker::tallies() const {
  std::vector<Tally> tallies;
  tallies.reserve(tallies_.size());
  for (const auto& [row, evaluations] : tallies_)
    tallies.push_back({.row = row + 1, .evaluations = evaluations});
  return tallies;
}

}  // namespace harrow::simulation
