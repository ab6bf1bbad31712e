#include "simulation/simulation.h"

#include <algorithm>
#include <memory>
#include <numeric>
#include <queue>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "campaign/exchange.h"

namespace harrow::simulation {
namespace {

/// What happens when, and the messages that are under way.
struct Network {
  /// A rank's own thread goes on, or its courier finds a message.
  enum class Actor : std::uint8_t { kCourier, kThread };
  using Event = std::tuple<double, Actor, int>;

  double now = 0;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events;
  /// By receiver, and by sender and channel: each with its time of arrival.
  std::vector<std::map<std::pair<int, Channel>, std::deque<std::pair<double, std::string>>>> inboxes;
};

/// Goes through its epochs as a Campaign does under a budget of time.
class Rank : public Post, public Clock {
 public:
  Rank(World& world, Network& network, const Plan& plan, int rank, std::span<const Holding> shard)
      : scenario_(world.scenario),
        network_(network),
        rank_(rank),
        ledger_(plan, {}),
        worker(world, rank, *this),
        exchange(*this, worker, world.workload, ledger_),
        length(scenario_.ranks, /*counts_work=*/false) {
    for (const Holding& holding : shard) ledger_.add(holding);
    worker.assign(shard);
    network.events.emplace(time_, Network::Actor::kThread, rank);
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return scenario_.ranks; }
  [[nodiscard]] double now() const override { return time_; }
  void spend(double seconds) override { time_ += seconds; }

  void send(int to, Channel channel, std::string message) override {
    link_free_at_ = std::max(link_free_at_, network_.now) +
                    static_cast<double>(message.size()) / scenario_.link_bytes_per_second;
    network_.inboxes[to][{rank_, channel}].emplace_back(link_free_at_ + scenario_.hop_seconds,
                                                        std::move(message));
    network_.events.emplace(link_free_at_ + scenario_.hop_seconds, Network::Actor::kCourier, to);
  }
  bool has_sent(Channel /*channel*/) override { return true; }
  std::optional<std::string> receive(int from, Channel channel) override {
    auto& inbox = network_.inboxes[rank_];
    const auto queue = inbox.find({from, channel});
    if (queue == inbox.end() || queue->second.front().first > network_.now) return std::nullopt;
    std::string message = std::move(queue->second.front().second);
    queue->second.pop_front();
    if (queue->second.empty()) inbox.erase(queue);
    ++messages;
    return message;
  }

  void relay() {
    if (exchange.epochs() == 0 || has_arrived_) return;
    has_arrived_ = exchange.advance();
    if (has_arrived_ && std::exchange(is_asleep_, false))
      network_.events.emplace(network_.now, Network::Actor::kThread, rank_);
  }

  /// Returns whether an epoch has ended.
  bool step() {
    time_ = network_.now;
    take_output();

    const bool ends = exchange.epochs() > 0 && has_arrived_ && (is_idle_ || length.is_over(time_ - began_));
    if (ends) {
      exchange.apply();
      has_ended = exchange.digest().open == 0 || exchange.digest().progress.funded == 0;
      if (has_ended) return true;
    }
    if (ends || exchange.epochs() == 0) begin_epoch();
    const double work = time_ < scenario_.seconds ? worker.advance() : 0;
    length.note(work, time_ - network_.now);
    is_idle_ = work == 0;
    is_asleep_ = is_idle_ && !has_arrived_;
    if (is_idle_ && !is_asleep_) spend(scenario_.hop_seconds);
    if (!is_asleep_) network_.events.emplace(time_, Network::Actor::kThread, rank_);
    return ends;
  }

 private:
  void begin_epoch() {
    if (exchange.epochs() == 0) began_ = time_;
    exchange.start({.counters = worker.counters(),
                    .pulse = length.pulse(),
                    .funded = time_ < scenario_.seconds ? 1 : 0});
    has_arrived_ = exchange.advance();
    length.begin(exchange.digest().progress.pulse, time_ - began_);
  }

  void take_output() {
    const WorkerOutput output = worker.take_output();
    for (const int row : output.closed_rows) exchange.announce({row, Entry::kClosed});
    for (const Finding& finding : output.findings)
      unpublished_.emplace_back(time_ + scenario_.publish_seconds, Entry{finding.row - 1, finding.id});
    // A rank that has nothing to search waits for its disk.
    for (; !unpublished_.empty() && (is_idle_ || unpublished_.front().first <= time_);
         unpublished_.pop_front())
      exchange.announce(unpublished_.front().second);
  }

  const Scenario& scenario_;
  Network& network_;
  int rank_;
  double time_ = 0, began_ = 0, link_free_at_ = 0;
  bool has_arrived_ = true, is_idle_ = false, is_asleep_ = false;
  std::deque<std::pair<double, Entry>> unpublished_;
  Ledger ledger_;

 public:
  PretendWorker worker;
  Exchange exchange;
  EpochLength length;
  std::int64_t messages = 0;
  bool has_ended = false;
};

Outcome outcome_of(const World& world, std::span<const std::unique_ptr<Rank>> ranks) {
  Outcome outcome{.epochs = ranks[0]->exchange.epochs()};
  const auto epochs = static_cast<double>(outcome.epochs);
  for (const std::unique_ptr<Rank>& rank : ranks) {
    if (!rank->has_ended) throw std::logic_error("a rank waits for ever");
    outcome.seconds = std::max(outcome.seconds, rank->now());
    outcome.search_seconds += rank->length.search_seconds() / world.scenario.ranks;
    outcome.useful_seconds += rank->worker.useful_seconds() / world.scenario.ranks;
    outcome.evaluations += rank->worker.counters().evaluations;
    outcome.bytes = std::max(outcome.bytes, static_cast<double>(rank->exchange.received_bytes()) / epochs);
    outcome.messages = std::max(outcome.messages, static_cast<double>(rank->messages) / epochs);
  }
  outcome.broken =
      std::ranges::count_if(world.rows, [](const World::Row& row) { return row.broken_at < kInfinity; });
  return outcome;
}

}  // namespace

Outcome simulate(World& world, const std::function<void(const Digest&)>& watch) {
  const Plan plan;
  Network network;
  network.inboxes.resize(world.scenario.ranks);
  std::vector<int> rows(world.rows.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::vector<std::unique_ptr<Rank>> ranks;
  for (const std::vector<Holding>& shard :
       first_shards(world.workload.group_of_row, rows, world.workload.guessed_costs, world.scenario.ranks))
    ranks.push_back(std::make_unique<Rank>(world, network, plan, static_cast<int>(ranks.size()), shard));
  while (!network.events.empty()) {
    const auto [time, actor, rank] = network.events.top();
    network.events.pop();
    network.now = time;
    if (actor == Network::Actor::kCourier) {
      ranks[rank]->relay();
    } else if (ranks[rank]->step() && rank == 0 && watch) {
      watch(ranks[0]->exchange.digest());
    }
  }
  return outcome_of(world, ranks);
}

}  // namespace harrow::simulation
