#include "search/row.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <stdexcept>

#include "search/descent.h"

namespace harrow {

RowSearch& Row::closed() {
  throw std::logic_error("a row that is not open has no search");
}

void Row::hold(const Holding& holding) {
  is_held_ = holding.part > 0;
  account.is_home = holding.is_home;
  if (!is_held_) return close(Reason::kSuspended);
  account.part = holding.part;
  if (std::exchange(is_spent_, false)) is_done_ = false;
}

void Row::open(std::shared_ptr<const Query> query) {
  // The ranks on a row go round its disjuncts from different places.
  if (!account.is_home) priority.effort.turn = context_.random.below(INT32_MAX);
  search_ =
      std::make_unique<RowSearch>(std::move(query), context_.plan.strategy.corpus, priority.effort.turn);
  search_->opened_at = account.tally.evaluations;
  if (!search_->query->origin()) ++*(search_->sharers = &context_.rows_of_spec[search_->query->path()]);
}

void Row::bind(Admission admission, std::string_view engine, const std::string& remark) {
  RowSearch& own = search();
  own.domain = std::move(admission.domain);
  account.tally.label = query().kept_class();
  if (admission.mistake) return note_answer(admission.mistake);
  if (const std::string vacancy = own.domain->vacancy(); !vacancy.empty()) {
    note_answer(std::nullopt);
    return close(Reason::kEmpty, fmt::format("{}: not searched: {}", query().path().string(), vacancy));
  }
  account.first_pass = admission.first_pass;
  own.engine = engine;
  own.unchecked_sample = std::move(admission.unchecked_sample);
  if (!own.unchecked_sample) note_answer(std::nullopt);
  account.tally.targets = fmt::to_string(fmt::join(query().targets(), ","));
  account.tally.message = remark;
  own.goals = {};
  own.spreads.reset();
  own.corpus.remove_if([&](const Seed& seed) { return !own.domain->limits().admit(seed.transform); });
  if (own.descent &&
      own.descent->way() != admission.descent->way())  // its model has been loaded in another way
    std::exchange(own.descent, nullptr)->hand_over(context_.output.findings);
  if (!own.descent && admission.descent) {
    own.descent = std::move(admission.descent);
    forget_strategy_states();  // they were for the trials of another
  }
  if (!own.descent) return retire_reached_targets();
  objective.note_depth(own.descent->depth());
  if (own.descent->way() == Descent::Way::kBisection) close(Reason::kExhausted);
}

void Row::note_answer(std::optional<std::int64_t> mistake) {
  Tally& tally = account.tally;
  search().unchecked_sample.reset();
  if (query().origin() && tally.label != kNoLabel) tally.predicted = mistake.value_or(tally.label);
  if (mistake) return close(Reason::kMisclassified, "skipped: the model already gets this sample wrong");
  tally.engine = search().engine;
}

void Row::note_finding(std::uint64_t id, std::int64_t target, double epsilon) {
  const Objective::News news = objective.note(id, target, epsilon);
  if (is_done_ && !is_spent_) return;
  switch (news) {
    case Objective::News::kNone: return;
    case Objective::News::kTarget:
      if (is_open() && domain()) retire_reached_targets();
      return;
    case Objective::News::kQuota: return close(Reason::kEnded);
    case Objective::News::kLeastRadius: return close(Reason::kFinished);
    case Objective::News::kNarrowed:
      was_narrowed_ = was_narrowed_ || is_open();
      close(Reason::kSuspended);
      account.narrow_to(objective.epsilon());
      priority.begin_anew();
      strategy_states_.clear();
  }
}

/// Once all are reached, only `--keep-going` has a use for the row, and then for every target alike.
void Row::retire_reached_targets() {
  const std::span<const std::int64_t> targets = query().targets();
  const bool are_all_reached = !targets.empty() && missing_findings() == 0;
  if (are_all_reached && !context_.plan.stop.keep_going) return close(Reason::kFinished);
  for (std::int64_t disjunct = 0; disjunct < std::ssize(targets); ++disjunct) {
    if (search_->ranking.set_retired(disjunct, !are_all_reached && objective.has_reached(targets[disjunct])))
      search_->goals = {};
  }
}

void Row::close(Reason reason, const std::string& message) {
  Tally& tally = account.tally;
  if (reason == Reason::kExhausted) account.note_first_pass(1, objective.epsilon());
  if (reason != Reason::kSuspended) {
    is_done_ = true;
    is_spent_ = reason == Reason::kSpent;
    strategy_states_.clear();
    precedents = {};
  }
  if (reason != Reason::kSuspended && reason != Reason::kEnded) {
    tally.exhausted = reason == Reason::kExhausted;
    const bool keeps_remark =
        (reason == Reason::kFinished || is_spent_ || tally.exhausted) && !tally.message.empty();
    tally.message = !keeps_remark ? message : message + (message.empty() ? "" : "; ") + tally.message;
    tally.skipped = reason == Reason::kMisclassified;
    tally.empty = reason == Reason::kEmpty;
    tally.error = reason == Reason::kError;
    (is_spent_ ? context_.output.spent_rows : context_.output.closed_rows).push_back(index());
  }
  if (reason == Reason::kEmpty) context_.output.notices.push_back(Notice::info(message));
  if (reason == Reason::kError) context_.output.notices.push_back(Notice::error(message));
  priority.effort = priority.effort.ended();
  if (!search_) return;
  if (search_->descent) search_->descent->hand_over(context_.output.findings);
  if (search_->sharers != nullptr) --*search_->sharers;
  priority.effort.turn = search_->ranking.turn();
  search_.reset();
}

std::int64_t Row::unvisited_boxes() const {
  const std::int64_t visits = priority.effort.visits;  // 0 under a strategy without a first pass
  return visits == 0 ? 0 : std::max<std::int64_t>(account.first_pass.boxes - visits, 0);
}

}  // namespace harrow
