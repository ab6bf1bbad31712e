#include "campaign/exchange.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "support/bytes.h"

namespace harrow {
namespace {

/// An offer has room for several seeds of the largest model if they are small, and always for one.
constexpr std::int64_t kSeedsPerOffer = 16;
constexpr std::int64_t kUsualOfferBytes = 16 << 10;
/// Of all offers in one epoch, unless one alone is larger.
constexpr size_t kMostSeedBytes = 1 << 20;

struct Header {
  Progress progress;
  std::int64_t entries = 0;
};

/// The facts of every group that any rank has loaded.
std::vector<GroupFacts> agree_on_facts(Cluster& cluster, const Worker& worker, size_t groups) {
  const std::vector<GroupFacts> own = worker.facts();
  std::vector<GroupFacts> agreed(groups);
  for (const std::string& other : cluster.gather(bytes_of(std::span(own)))) {
    for (const GroupFacts& facts : values_in<GroupFacts>(other)) {
      GroupFacts& known = agreed.at(facts.group);
      known = {facts.group, std::max(known.cost, facts.cost), std::max(known.cells, facts.cells),
               std::max(known.seed_bytes, facts.seed_bytes)};
    }
  }
  return agreed;
}

}  // namespace

Exchange::Exchange(Cluster& cluster, Collectives& bulk, Worker& worker, size_t groups, size_t entries)
    : cluster_(cluster), bulk_(bulk), worker_(worker), most_entries_(entries) {
  size_t cells = 0;
  std::int64_t largest_seed = 0;
  for (const GroupFacts& facts : agree_on_facts(cluster, worker, groups)) {
    costs_.push_back(facts.cost);
    if (facts.cells > 0)
      places_.push_back({static_cast<int>(facts.group), cells, static_cast<size_t>(facts.cells)});
    cells += static_cast<size_t>(facts.cells);
    largest_seed = std::max(largest_seed, facts.seed_bytes);
  }
  coverage_.resize(cells);
  if (cluster.size() > 1)
    own_seeds_.resize(std::max(largest_seed, std::min(kSeedsPerOffer * largest_seed, kUsualOfferBytes)));
  own_progress_.resize(sizeof(Header) + entries * sizeof(Entry));
  if (!own_seeds_.empty())
    senders_ = std::clamp<size_t>(kMostSeedBytes / own_seeds_.size(), 1, cluster.size());
  all_seeds_.resize(own_seeds_.size() * senders_);
  all_progress_.resize(own_progress_.size() * cluster.size());
}

void Exchange::share_coverage_on_device() {
  const std::span<std::uint8_t> cells = bulk_.place_on_device(coverage_);
  if (cells.empty()) return;
  for (const Place& place : places_)
    worker_.share_coverage(place.group, cells.subspan(place.first, place.cells));
}

std::span<std::byte> Exchange::offer_of(int rank) {
  const auto ranks = static_cast<size_t>(cluster_.size());
  const size_t slot = (rank + ranks - static_cast<size_t>(epochs_) * senders_ % ranks) % ranks;
  if (slot >= senders_) return {};
  return std::span(all_seeds_).subspan(slot * own_seeds_.size(), own_seeds_.size());
}

void Exchange::start(const Progress& progress, std::deque<Entry>& news) {
  since_start_ = Stopwatch();
  ++epochs_;
  for (const Place& place : places_) {
    const CoverageMap& map = worker_.coverage(place.group);
    if (map.size() == place.cells)
      std::ranges::transform(map.cells(), cells_at(place), cells_at(place).begin(), std::bit_or());
  }
  std::ranges::fill(own_seeds_, std::byte{0});
  const std::span<std::byte> own_slot = offer_of(cluster_.rank());
  if (!own_slot.empty()) worker_.offer(own_seeds_);
  const auto sent = news.begin() + static_cast<std::ptrdiff_t>(std::min(news.size(), most_entries_));
  const std::vector<Entry> entries(news.begin(), sent);
  news.erase(news.begin(), sent);
  const Header header{progress, std::ssize(entries)};
  ByteWriter writer(own_progress_);
  writer.write(std::span(&header, 1));
  writer.write(std::span(entries));

  if (!coverage_.empty()) bulk_.start_max(coverage_);
  if (std::cmp_equal(senders_, cluster_.size())) {
    bulk_.start_gather(own_seeds_, all_seeds_);
  } else if (senders_ > 0) {  // each slot has one writer, so the maximum gathers them
    std::ranges::fill(all_seeds_, std::byte{0});
    std::copy_n(own_seeds_.begin(), own_slot.size(), own_slot.begin());
    bulk_.start_max({reinterpret_cast<std::uint8_t*>(all_seeds_.data()), all_seeds_.size()});
  }
  cluster_.start_gather(own_progress_, all_progress_);
  arrived_ = false;
  seconds_ += since_start_.seconds();
}

bool Exchange::arrived() {
  if (arrived_) return true;
  const Stopwatch spent;
  const bool bulk_done = bulk_.finished();
  arrived_ = cluster_.finished() && bulk_done;
  if (!arrived_) cluster_.check_ranks(since_start_.seconds());
  seconds_ += spent.seconds();
  return arrived_;
}

void Exchange::wait() {
  cluster_.wait(cluster_);
  cluster_.wait(bulk_);
  arrived_ = true;
}

Epoch Exchange::apply() {
  const Stopwatch spent;
  for (const Place& place : places_) {
    if (CoverageMap& map = worker_.coverage(place.group); map.size() == place.cells)
      map.merge(cells_at(place));
  }
  covered_ = std::ranges::count(coverage_, 1);
  Epoch epoch;
  for (int rank = 0; rank < cluster_.size(); ++rank) {
    if (rank != cluster_.rank() && !offer_of(rank).empty()) worker_.accept(offer_of(rank));
    ByteReader reader{std::span(all_progress_).subspan(rank * own_progress_.size(), own_progress_.size())};
    Header header;
    reader.read(std::span(&header, 1));
    epoch.ranks.push_back(header.progress);
    epoch.entries.resize(epoch.entries.size() + header.entries);
    reader.read(std::span(epoch.entries).last(header.entries));
  }
  seconds_ += spent.seconds();
  return epoch;
}

std::int64_t Exchange::bytes_per_epoch() const {
  return cluster_.size() == 1 ? 0
                              : std::ssize(coverage_) + std::ssize(all_seeds_) + std::ssize(all_progress_);
}

}  // namespace harrow
