#include "campaign/journal.h"

#include "support/bytes.h"
#include "support/console.h"
#include "support/machine.h"

namespace harrow {

Journal::Journal(const RankResources& resources, Worker& worker, Ledger& ledger, const Attempt& attempt,
                 const Budget& budget, const Plan& plan, const Sequel* sequel)
    : resources_(resources),
      cluster_(resources.cluster()),
      worker_(worker),
      ledger_(ledger),
      attempt_(attempt),
      budget_(budget),
      sequel_(sequel),
      is_differential_(worker.workload().differential),
      interval_(plan.output.checkpoint_interval),
      next_checkpoint_(budget.seconds() + interval_),
      publisher_(attempt, cluster_.rank(), cluster_.size()) {
  if (cluster_.size() > 1 && plan.stop.quota > 1) quota_.emplace(plan.stop.quota, attempt.earlier_findings);
}

void Journal::collect() {
  WorkerOutput output = worker_.take_output();
  for (const Notice& notice : output.notices) {
    if (said_.insert(notice).second) console::say(notice);
  }
  for (const int row : output.closed_rows) news_.push_back({row, Entry::kClosed});
  for (const int row : output.spent_rows) ledger_.note_spent(row);
  closed_rows_ += output.closed_rows.size();
  for (Finding& finding : output.findings) {
    finding.seconds = budget_.seconds();
    finding.rank = cluster_.rank();
    finding.work =
        attempt_.earlier_evaluations + work_offset_ + cluster_.size() * worker_.counters().evaluations;
  }
  if (quota_) quota_->claim(output.findings, ledger_, news_);
  if (sequel_ != nullptr) output.hashes.clear();  // the run has them, under the paths that its files had
  publish(std::move(output.findings), std::move(output.hashes));
}

void Journal::grant(std::span<const Entry> entries) {
  if (quota_) publish(quota_->grant(entries));
}

std::vector<Entry> Journal::last_claims(std::vector<Entry> own) const {
  if (!quota_) return {};
  own.insert(own.end(), news_.begin(), news_.end());
  std::erase_if(own, [](const Entry& entry) { return entry.stage == Entry::Stage::kPublished; });
  std::vector<Entry> all;
  for (const std::string& text : cluster_.gather(bytes_of(std::span<const Entry>(own))))
    std::ranges::copy(values_in<Entry>(text), std::back_inserter(all));
  return all;
}

void Journal::release() {
  if (quota_) publish(quota_->release());
}

void Journal::publish(std::vector<Finding> findings, Hashes hashes) {
  if (findings.empty() && hashes.empty()) return;
  std::vector<Entry> entries;
  for (const Finding& finding : findings) {
    if (is_failure(finding.kind, is_differential_))
      entries.push_back({finding.row - 1, finding.id, finding.target, finding.epsilon,
                         Entry::Stage::kPublished, finding.work});
  }
  unpublished_ += std::ssize(entries);
  publisher_.publish(std::move(findings), std::move(hashes), entries);
}

void Journal::take_published() {
  for (const Entry& entry : publisher_.take_published()) {
    news_.push_back(entry);
    --unpublished_;
  }
}

void Journal::keep_up(const EpochAccount& account) {
  if (history_.is_due(budget_.seconds())) note_coverage();
  if (budget_.seconds() >= next_checkpoint_) checkpoint(account, "running");
}

void Journal::note_coverage() {
  history_.note(worker_.coverage_counts(), budget_.seconds(), worker_.counters().evaluations);
}

void Journal::checkpoint(const EpochAccount& account, const char* state) {
  next_checkpoint_ = budget_.seconds() + interval_;
  Contents contents;
  contents.snapshots = sequel_ != nullptr ? sequel_->save() : worker_.save();
  for (auto& [key, snapshot] : contents.snapshots) snapshot.attempt = attempt_.number;
  if (sequel_ == nullptr) contents.add(report(account, state));
  publisher_.checkpoint(std::move(contents), /*is_last=*/std::string_view(state) != "running");
}

Report Journal::report(const EpochAccount& account, const char* state) {
  note_coverage();
  return {.attempt = attempt_.number,
          .rank = cluster_.rank(),
          .sequence = ++checkpoints_,
          .state = state,
          .host = host_name(),
          .device = resources_.device(),
          .threads = resources_.threads(),
          .seconds = budget_.seconds(),
          .seeds_imported = worker_.counters().seeds_imported,
          .epochs = account.epochs,
          .exchange_bytes = account.bytes,
          .exchange_seconds = account.exchange_seconds,
          .search_seconds = account.search_seconds,
          .attempt_seconds = budget_.seconds() - attempt_.earlier_seconds,
          .covered = account.covered,
          .cells = account.cells,
          .tallies = worker_.tallies(),
          .coverage = history_.records(),
          .yields = worker_.yields(),
          .counts = worker_.counts()};
}

}  // namespace harrow
