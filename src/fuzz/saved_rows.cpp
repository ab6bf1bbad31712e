#include "fuzz/saved_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "fuzz/saved_seeds.h"
#include "fuzz/seed_message.h"
#include "support/packing.h"
#include "support/tensors.h"
#include "support/text.h"

namespace harrow {
namespace {

constexpr std::string_view kRowKey = "corpus/";
constexpr std::string_view kProgressKey = "progress/";
constexpr const char* kMargins = "margins";

/// The columns of a rank's table of progress.
enum Progress : std::uint8_t { kRow, kTaken, kVisits, kTurn, kCentre, kBest, kColumns };

std::string key_of(int row) {
  return fmt::format("{}{}", kRowKey, row + 1);
}

/// Takes up the seeds and the disjuncts' margins of an earlier turn or attempt, as far as they fit this one.
void restore(Row& row, std::span<const Seed> seeds, std::span<const float> margins) {
  RowSearch& search = row.search();
  for (std::int64_t i = 0; std::ssize(margins) == search.ranking.size() && i < search.ranking.size(); ++i) {
    if (!std::isnan(margins[i])) search.ranking.record(i, margins[i]);
  }
  for (const Seed& seed : seeds) {
    if (seed.position->size() != row.query().spec().inputs || seed.disjunct < 0 ||
        seed.disjunct >= search.ranking.size())
      continue;
    if (search.domain && !search.domain->limits().admit(seed.transform)) continue;  // another strategy's
    if (!seed.novel) {
      search.ranking.record(seed.disjunct, seed.margin);
      row.priority.note(seed.margin);
      row.account.note_margin(seed.margin);  // or the next episode from it would seem to gain much
    }
    search.corpus.add(seed);
  }
}

/// A row's search between ranks.
struct RowMessage {
  double epsilon;
  Account::Whole account;
  Effort effort;
  float centre, best;
  std::vector<SeedMessage> seeds;
  std::vector<float> margins;
};

}  // namespace

double SavedRows::Learnt::memory() const {
  constexpr size_t kFixedBytes = 512;
  size_t floats = margins.size();
  for (const Seed& seed : seeds) floats += seed.position->size();
  return static_cast<double>(2 * (kFixedBytes + sizeof(float) * floats));  // a checkpoint copies it
}

std::vector<Tensor> SavedRows::Learnt::tensors() const {
  std::vector<Tensor> tensors = save_seeds(seeds);
  if (margins.size() > 1) {
    tensors.push_back(make_tensor(kMargins, ElementType::kFloat32, {std::ssize(margins)},
                                  std::vector<double>(margins.begin(), margins.end())));
  }
  return tensors;
}

size_t SavedRows::Learnt::seed_bytes() const {
  return seeds.empty() ? 0 : seeds.size() * (sizeof(Seed) + sizeof(float) * seeds[0].position->size());
}

void SavedRows::Learnt::trim(size_t bytes) {
  if (seed_bytes() <= bytes) return;
  std::ranges::stable_sort(seeds, std::greater(),
                           [](const Seed& seed) { return std::pair(seed.margin, seed.energy); });
  seeds.resize(std::max<size_t>(bytes / (seed_bytes() / seeds.size()), 1));
}

SavedRows::SavedRows(std::span<Row> rows, const RandomStream& stream, double room)
    : rows_(rows),
      progress_key_(fmt::format("{}{}/{}", kProgressKey, stream.attempt, stream.rank)),
      ranks_(stream.ranks),
      room_(room) {}

void SavedRows::inherit(Inheritance inheritance) {
  for (size_t row = 0; row < inheritance.evaluations.size(); ++row)
    rows_[row].account.inherit(inheritance.evaluations[row], !rows_[row].objective.is_narrowed());
  for (const int row : inheritance.nonfinite_rows) rows_[row].objective.note_nonfinite();
  for (auto& [key, read] : inheritance.snapshots) {
    if (key.starts_with(kProgressKey)) {
      for (const Tensor& table : read()) inherit_progress(table);
    } else if (key.starts_with(kRowKey)) {
      const double row = parse_number(key.substr(kRowKey.size())).value_or(0);
      if (row >= 1 && row <= static_cast<double>(rows_.size()))
        inherited_[static_cast<int>(row) - 1] = std::move(read);
    }
  }
}

/// Of several ranks and attempts, the one that has come furthest counts.
void SavedRows::inherit_progress(const Tensor& table) {
  const std::vector<double> values = table.values();
  for (size_t at = 0; at + kColumns <= values.size(); at += kColumns) {
    const std::span line = std::span(values).subspan(at, kColumns);
    const auto is_count = [](double count) { return count >= 0 && count < 0x1p53; };
    if (!std::ranges::all_of(line.first(kCentre), is_count) ||
        line[kRow] >= static_cast<double>(rows_.size()))
      continue;
    Row& row = rows_[static_cast<size_t>(line[kRow])];
    if (row.objective.is_narrowed()) continue;  // that may have been at another radius
    Effort& effort = row.priority.effort;
    effort.granted = effort.taken = std::max(effort.taken, static_cast<std::int64_t>(line[kTaken]));
    effort.visits = std::max(effort.visits, static_cast<std::int64_t>(line[kVisits]));
    effort.climbs = effort.visits;
    effort.turn = std::max(effort.turn, static_cast<size_t>(line[kTurn]));
    row.priority.note_centre(std::max(row.priority.centre(), static_cast<float>(line[kCentre])));
    row.priority.note(static_cast<float>(line[kBest]));
  }
}

void SavedRows::keep(const Row& row) {
  Learnt learnt{.epsilon = row.objective.epsilon()};
  if (!row.search().corpus.empty())
    learnt.seeds = {std::ranges::max(row.search().corpus.seeds(), {}, &Seed::margin)};
  if (!row.query().disjuncts().share_one_box())
    learnt.margins = row.search().ranking.margins();  // else its centre tells
  keep(row.index(), std::move(learnt));
}

bool SavedRows::keep(int row, Learnt learnt) {
  forget(row);
  if (memory_ + learnt.memory() > room_) return false;
  memory_ += learnt.memory();
  kept_[row] = std::move(learnt);
  return true;
}

void SavedRows::forget(int row) {
  if (const auto kept = kept_.extract(row)) memory_ -= kept.mapped().memory();
}

void SavedRows::take_up(Row& row) {
  if (const auto kept = kept_.extract(row.index())) {
    memory_ -= kept.mapped().memory();
    if (row.is_open() && kept.mapped().epsilon == row.objective.epsilon())
      restore(row, kept.mapped().seeds, kept.mapped().margins);
  }
  const auto saved = inherited_.find(row.index());
  if (!row.is_open() || saved == inherited_.end() || !saved->second) return;
  const std::vector<Tensor> tensors = std::exchange(saved->second, nullptr)();
  if (row.objective.is_narrowed()) {  // their margins may be of another radius, so they are tried anew
    for (Seed& seed : restore_seeds(tensors)) {
      seed.disjunct = RowSearch::kNoDisjunct;
      seed.transform = {};
      row.search().receive(seed);
    }
    return;
  }
  const auto found = std::ranges::find(tensors, kMargins, &Tensor::name);
  const std::vector<double> margins = found == tensors.end() ? std::vector<double>() : found->values();
  restore(row, restore_seeds(tensors), std::vector<float>(margins.begin(), margins.end()));
}

SavedRows::Learnt SavedRows::learnt_of(const Row& row) const {
  if (row.is_open()) {
    const std::span<const Seed> seeds = row.search().corpus.seeds();
    if (row.served() > 0 || !seeds.empty())
      return {{seeds.begin(), seeds.end()}, row.search().ranking.margins()};
  }
  const auto kept = kept_.find(row.index());
  return kept != kept_.end() && kept->second.epsilon == row.objective.epsilon() ? kept->second : Learnt();
}

std::string SavedRows::pack(const Row& row, size_t bytes) const {
  RowMessage message{row.objective.epsilon(), row.account.whole(), row.priority.effort, row.priority.centre(),
                     row.priority.best()};
  message.effort.turn = row.turn();
  if (!row.account.is_searched()) message.effort.visits = message.effort.climbs = message.effort.points = 0;
  Learnt learnt = learnt_of(row);
  if (sizeof(float) * learnt.margins.size() < bytes / 2) message.margins = std::move(learnt.margins);
  learnt.trim(bytes - sizeof(float) * message.margins.size());
  if (bytes > 0) std::ranges::transform(learnt.seeds, std::back_inserter(message.seeds), SeedMessage::of);
  return packed(message);
}

size_t SavedRows::unpack(Row& row, const std::string& state, double share) {
  auto message = unpacked<RowMessage>(state);
  if (message.epsilon != row.objective.epsilon()) return 0;  // a finding is on its way
  row.account.join(message.account, share);
  if (share < 1) return 0;  // its elites have come as letters
  row.priority.effort = message.effort;
  row.priority.note_centre(message.centre);
  row.priority.note(message.best);
  Learnt learnt{.margins = std::move(message.margins), .epsilon = message.epsilon};
  std::ranges::transform(message.seeds, std::back_inserter(learnt.seeds), &SeedMessage::seed);
  const bool is_new = learnt.seeds.empty() && !row.priority.is_ranked();
  return !is_new && keep(row.index(), std::move(learnt)) ? message.seeds.size() : 0;
}

/// Where their seeds are too many, the rows that are nearest to a violation keep their best.
void SavedRows::save_searches(std::vector<const Row*> rows, Snapshots& snapshots) const {
  constexpr size_t kBytesOfAllRanks = size_t{1} << 30;
  size_t room = kBytesOfAllRanks / ranks_;
  size_t all = 0;
  for (const Row* row : rows) all += learnt_of(*row).seed_bytes();
  const size_t each = all <= room ? room : room / rows.size();
  std::ranges::stable_sort(rows, {}, [](const Row* row) { return row->priority.gap(); });
  for (const Row* row : rows) {
    Learnt learnt = learnt_of(*row);
    learnt.trim(each);
    if (learnt.seed_bytes() > room && row != rows[0]) learnt.seeds.clear();
    room -= std::min(room, learnt.seed_bytes());
    if (std::vector<Tensor> tensors = learnt.tensors(); !tensors.empty())
      snapshots[key_of(row->index())].tensors = std::move(tensors);
  }
}

void SavedRows::save(Snapshots& snapshots) const {
  std::vector<const Row*> held;
  std::vector<double> progress;
  for (const Row& row : rows_) {
    if (row.is_done()) {
      if (inherited_.contains(row.index())) snapshots[key_of(row.index())] = {};  // displaces its old corpus
      continue;
    }
    if (row.account.tally.engine.empty() && !(row.is_held() && row.account.whole().is_searched)) continue;
    const Effort effort = row.priority.effort.ended();
    progress.insert(progress.end(), {static_cast<double>(row.index()), static_cast<double>(effort.taken),
                                     static_cast<double>(effort.visits), static_cast<double>(row.turn()),
                                     row.priority.centre(), row.priority.best()});
    if (row.is_held()) held.push_back(&row);
  }
  save_searches(std::move(held), snapshots);
  snapshots[progress_key_].tensors = {
      make_tensor("rows", ElementType::kFloat64, {std::ssize(progress) / kColumns, kColumns}, progress)};
}

}  // namespace harrow
