#include "search/replay_queue.h"

#include <algorithm>
#include <functional>

namespace harrow {
namespace {

/// The chunks that may start while a verdict is out, in a run that must repeat or behind a long queue.
constexpr std::int64_t kChunksOfGrace = 4;
/// More replays than this make a long queue. It takes memory, and time after the budget's end.
constexpr int kReplaysPerThread = 4;

}  // namespace

void ReplayQueue::offer(std::vector<Candidate> candidates) {
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::margin);  // the deepest fill the quota
  for (Candidate& candidate : candidates) {
    Row& row = *candidate.row;
    if (!row.is_open() || !is_wanted(candidate)) continue;
    Backlog& backlog = backlogs_[row.domain().get()];
    const std::int64_t wanted = std::max<std::int64_t>(row.missing_findings(), 1);
    const bool is_spare = backlog.hits >= wanted;
    ++backlog.replays;
    backlog.hits += candidate.should_hold() ? 1 : 0;
    Replay& replay = replays_.emplace_back(std::move(candidate), row.domain(),
                                           row.account.evaluations_with_probes(), context_.chunks);
    if (!is_spare) begin(replay);
    if (backlog.hits >= wanted && !context_.plan.stop.keep_going && !row.query().has_targets())
      row.search().rest();
  }
}

void ReplayQueue::begin(Replay& replay) {
  replay.task.emplace(context_.pool, [this, &replay, row = replay.candidate.row->account.tally.row] {
    const Claim claim = claim_of(replay.candidate, *replay.domain, oracle_.model());
    return examine(claim, row, *replay.domain, oracle_, context_.plan, [&](std::uint64_t id) {
      const std::scoped_lock lock(known_mutex_);
      return known_.contains(id);
    });
  });
  ++begun_;
}

bool ReplayQueue::prepare_next() {
  Replay& next = replays_.front();
  if (!next.is_current() || !is_wanted(next.candidate)) {
    if (next.task) next.task->withdraw();
    return false;
  }
  if (next.task) return true;
  begin(next);
  if (next.candidate.row->missing_findings() == 0) return true;  // only the deepest counts
  for (Replay& spare : replays_) {                               // where one has failed, so may the next
    if (!spare.task && spare.domain == next.domain) begin(spare);
  }
  return true;
}

bool ReplayQueue::take_due() {
  const size_t before = replays_.size();
  while (!replays_.empty()) {
    prepare_next();
    const Replay& next = replays_.front();
    const std::int64_t turn = next.turn + kChunksOfGrace;
    const bool is_overdue =
        context_.chunks >= turn && begun_ > kReplaysPerThread * context_.planned_threads();
    if (next.task && !is_overdue && !context_.is_due(*next.task, turn)) break;
    take_next();
  }
  return replays_.size() < before;
}

void ReplayQueue::take_next() {
  try {
    if (prepare_next()) conclude(replays_.front());
  } catch (...) {
    pop();  // the others may yet be saved
    throw;
  }
  pop();
}

void ReplayQueue::take_all() {
  while (!replays_.empty()) take_next();
}

void ReplayQueue::conclude(Replay& replay) {
  Examination examination = replay.task->get();
  const std::uint64_t id = examination.id;
  if (std::optional<Finding> finding = note_examination(replay.candidate, std::move(examination))) {
    finding->evaluations = replay.evaluations;
    context_.output.findings.push_back(std::move(*finding));
  }
  if (!replay.candidate.row->objective.has(id)) return;
  const std::scoped_lock lock(known_mutex_);
  known_.insert(id);
}

void ReplayQueue::pop() {
  const Replay& replay = replays_.front();
  Backlog& backlog = backlogs_.at(replay.domain.get());
  backlog.hits -= replay.candidate.should_hold() ? 1 : 0;
  if (backlog.hits == 0 && replay.is_current()) replay.candidate.row->search().wake();
  if (--backlog.replays == 0) backlogs_.erase(replay.domain.get());
  begun_ -= replay.task ? 1 : 0;
  replays_.pop_front();
}

}  // namespace harrow
