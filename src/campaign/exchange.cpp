#include "campaign/exchange.h"

#include <algorithm>
#include <array>
#include <bit>
#include <tuple>
#include <utility>

#include "support/packing.h"

namespace harrow {
namespace {

/// A parcel's first row travels even if it is longer.
constexpr size_t kParcelBytes = 32 << 10;

std::string merge_digests(const std::string& a, const std::string& b) {
  return packed(unpacked<Digest>(a) += unpacked<Digest>(b));
}

}  // namespace

Exchange::Exchange(Post& post, Worker& worker, const Workload& workload, Ledger& ledger, bool moves_rows,
                   Guard guard)
    : post_(post),
      worker_(worker),
      workload_(workload),
      ledger_(ledger),
      moves_rows_(moves_rows && post.size() > 1),
      guard_(std::move(guard)) {}

void Exchange::announce(const Entry& entry) {
  // One fault of a framework may show in any row.
  const bool is_for_all = workload_.differential || ledger_.is_shared(static_cast<int>(entry.row));
  if (is_for_all && post_.size() > 1) {
    queue_.push_back(entry);
  } else {
    enter(entry, /*is_known_to_all=*/post_.size() == 1);
  }
}

void Exchange::enter(const Entry& entry, bool is_known_to_all) {
  if (entry.stage != Entry::Stage::kPublished) return;
  const auto row = static_cast<int>(entry.row);
  const Ledger::Effect effect = ledger_.enter(entry, is_known_to_all);
  guard_([&] {
    if (entry.id != Entry::kClosed) worker_.note_stored(row, entry.id, entry.target, entry.epsilon);
    if (effect == Ledger::Effect::kEnds) worker_.note_closed(row);
    if (effect == Ledger::Effect::kRevives) worker_.assign(std::array{ledger_.holding_of(row)});
  });
}

std::vector<RowSummary> Exchange::summaries() const {
  std::vector<RowSummary> rows;
  for (const auto& [row, part] : ledger_.parts()) {
    std::optional<RowSummary> summary = worker_.summary(row);
    if (!summary) continue;
    std::tie(summary->row, summary->group, summary->part) =
        std::tuple(row, workload_.group_of_row[row], part);
    rows.push_back(*summary);
  }
  return rows;
}

void Exchange::start(const Progress& progress) {
  ++epochs_;
  Digest own{progress, ledger_.score()};
  if (handover_ && handover_->giver == post_.rank())
    own.open = hand_over(*std::exchange(handover_, std::nullopt));
  own.open += ledger_.open();
  own.progress.unannounced += std::ssize(queue_);
  if (epochs_ == 1) own.cells = worker_.coverage_sizes();
  for (int turn = 0; std::cmp_less(turn, std::min(queue_.size(), Digest::kMostNews)); ++turn)
    own.news.push_back({queue_[turn], turn, post_.rank()});
  if (post_.size() > 1) {
    // A letter of n times the usual bytes may travel in one epoch of n.
    for (Letter& letter : worker_.offer(Digest::kMailBytes, Digest::kMailBytes * (epochs_ & -epochs_)))
      own.mail.push_back({std::move(letter), post_.rank()});
  }
  if (moves_rows_) describe_rows(own);
  reduction_.emplace(post_, Channel::kDigest, packed(own), merge_digests);
}

void Exchange::describe_rows(Digest& own) {
  // It takes a look at each row, so ranks with many do it seldom, and all in the same epochs.
  constexpr double kRowsPerEpoch = 4096;
  const auto interval =
      std::bit_ceil(static_cast<std::uint32_t>(1 + digest_.open / post_.size() / kRowsPerEpoch));
  own.outlook = own_outlook_;
  if (epochs_ % interval != 0) return;
  const std::vector<RowSummary> rows = summaries();
  own.outlook = own_outlook_ = Outlook::of(rows);
  const Pulse& all = digest_.progress.pulse;
  if (all.ranks == 0 || handover_) return;  // its load is not known
  const double speed =
      own.progress.pulse.speed > 0 ? own.progress.pulse.speed : all.speed / static_cast<double>(all.ranks);
  const Load load = load_of(post_.rank(), static_cast<float>(speed), rows, digest_.outlook);
  if (load.demand > 0) own.extremes.givers = {load};
  if (load.demand == 0 || epochs_ >= rests_until_) own.extremes.takers = {load};
}

double Exchange::hand_over(const Handover& handover) {
  const std::vector<RowSummary> rows = summaries();
  std::vector<MovingRow> parcel;
  std::vector<Holding> kept;
  size_t bytes = 0;
  double parts = 0;
  for (const Move& move :
       moves_for(handover, rows, digest_.outlook, worker_.busy_rows(), workload_.loading)) {
    const RowSummary& row = rows[move.place];
    MovingRow moving{.entries = ledger_.own_entries(row.row)};
    guard_([&] { moving.state = worker_.pack(row.row, kParcelBytes); });
    bytes += packed(moving).size();
    if (bytes > kParcelBytes && !parcel.empty()) break;
    moving.holding = ledger_.split_off(row.row, move.share);
    parts += moving.holding.part;
    kept.push_back(ledger_.holding_of(row.row));
    parcel.push_back(std::move(moving));
  }
  guard_([&] { worker_.assign(kept); });
  post_.send(handover.taker.rank, Channel::kParcel, packed(parcel));
  return parts;
}

bool Exchange::advance() {
  if (handover_ && !parcel_) parcel_ = post_.receive(handover_->giver, Channel::kParcel);
  const bool has_sent = post_.has_sent(Channel::kParcel);
  return reduction_.value().advance() && has_sent && parcel_.has_value() == handover_.has_value();
}

std::vector<Entry> Exchange::apply() {
  digest_ = unpacked<Digest>(reduction_.value().result());
  received_bytes_ += reduction_.value().received_bytes();
  std::vector<Entry> entries;
  if (parcel_) take_over(*std::exchange(parcel_, std::nullopt), entries);
  for (const News& news : digest_.news) {
    if (news.rank == post_.rank()) queue_.pop_front();
    enter(entries.emplace_back(news.entry), /*is_known_to_all=*/true);
  }
  // Each rank on a row says when that has ended, and once is enough.
  std::erase_if(queue_, [&](const Entry& entry) {
    return entry.id == Entry::kClosed && !ledger_.is_open(static_cast<int>(entry.row));
  });
  for (const Mail& mail : std::exchange(digest_.mail, {})) {
    if (mail.rank != post_.rank()) guard_([&] { worker_.accept(mail.letter.text); });
  }
  if (moves_rows_) worker_.rank_among(Standings(digest_.outlook.standings) -= own_outlook_.standings);
  handover_.reset();
  for (const Handover& handover : handovers_among(digest_.extremes)) {
    if (handover.giver == post_.rank() || handover.taker.rank == post_.rank()) handover_ = handover;
  }
  return entries;
}

void Exchange::take_over(const std::string& parcel, std::vector<Entry>& entries) {
  received_bytes_ += std::ssize(parcel);
  rests_until_ = epochs_ + static_cast<std::int64_t>(parcel.size() / kParcelBytes);
  const auto rows = unpacked<std::vector<MovingRow>>(parcel);
  std::vector<Holding> holdings;
  for (const MovingRow& row : rows) {
    for (const Entry& entry : row.entries) enter(entries.emplace_back(entry), /*is_known_to_all=*/false);
    ledger_.add(row.holding);
    holdings.push_back(ledger_.holding_of(row.holding.row));
  }
  guard_([&] {
    worker_.assign(holdings);
    for (size_t i = 0; i < rows.size(); ++i) {
      if (holdings[i].part > 0)
        worker_.unpack(holdings[i].row, rows[i].state, rows[i].holding.part / holdings[i].part);
    }
  });
}

}  // namespace harrow
