#include "search/row.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

namespace harrow {
namespace {

constexpr size_t kCorpusBytes = size_t{1} << 20;
constexpr size_t kLeastSeeds = 4;
constexpr size_t kInboxSeeds = 4;

constexpr float kRoundingError = 1e-6F;
/// After this many failed replays, a row's hits are replayed ever more seldom.
constexpr float kFreeFailures = 32;

}  // namespace

void Row::open(std::shared_ptr<const SpecPlan> plan) {
  plan_ = std::move(plan);
  opened_at_ = tally_.evaluations;
  if (!plan_->origin()) ++*(sharers_ = &context_.rows_of_spec[plan_->path()]);
  // Disjuncts too many to list count as one, whose alternatives are picked for each episode.
  ranking_ = DisjunctRanking(plan_->disjuncts().listable() ? plan_->disjuncts().count() : 1, ranking_.turn());
  const size_t affordable = std::max(kLeastSeeds, kCorpusBytes / (sizeof(float) * plan_->spec().inputs));
  corpus_ = Corpus(std::min<size_t>(context_.options.corpus, affordable));
}

void Row::bind(Admission admission, std::string_view engine, const std::string& masking,
               const std::string& remark) {
  domain_ = std::move(admission.domain);
  tally_.label = plan_->kept_class();
  if (admission.mistake) return note_answer(admission.mistake);
  unchecked_sample_ = std::move(admission.unchecked_sample);
  if (const std::string vacancy = domain_->vacancy(); !vacancy.empty()) {
    note_answer(std::nullopt);
    return close(Reason::kEmpty, fmt::format("{}: not searched: {}", plan_->path().string(), vacancy));
  }
  first_pass_ = FirstPass(*domain_, plan_->disjuncts().share_one_box() ? 1 : ranking_.size());
  engine_ = engine;
  if (!unchecked_sample_) note_answer(std::nullopt);
  tally_.targets = fmt::to_string(fmt::join(plan_->targets(), ","));
  tally_.masking = masking;
  tally_.message = remark;
  goals_ = {};
  spreads_.reset();
  corpus_.remove_if([&](const Seed& seed) { return !domain_->limits().admit(seed.transform); });
  retire_reached_targets();
}

void Row::note_answer(std::optional<std::int64_t> mistake) {
  unchecked_sample_.reset();
  if (plan_->origin() && tally_.label != kNoLabel) tally_.predicted = mistake.value_or(tally_.label);
  if (mistake) return close(Reason::kMisclassified, "skipped: the model already gets this sample wrong");
  tally_.engine = engine_;
}

void Row::close(Reason reason, const std::string& message) {
  if (reason == Reason::kExhausted) note_first_pass(1);
  if (reason != Reason::kSuspended) {
    done_ = true;
    strategy_states_.clear();
    precedents_ = {};
  }
  if (reason != Reason::kSuspended && reason != Reason::kBroken) {
    tally_.exhausted = reason == Reason::kExhausted;
    const bool keeps_remark = (reason == Reason::kFinished || tally_.exhausted) && !tally_.message.empty();
    tally_.message = !keeps_remark ? message : message + (message.empty() ? "" : "; ") + tally_.message;
    tally_.skipped = reason == Reason::kMisclassified;
    tally_.empty = reason == Reason::kEmpty;
    tally_.error = reason == Reason::kError;
    context_.output.closed_rows.push_back(index());
  }
  if (reason == Reason::kEmpty) context_.output.notices.push_back(Notice::info(message));
  if (reason == Reason::kError) context_.output.notices.push_back(Notice::error(message));
  if (sharers_ != nullptr) --*std::exchange(sharers_, nullptr);
  plan_.reset();
  domain_.reset();
  priority_.effort = priority_.effort.ended();
  ranking_ = DisjunctRanking(0, ranking_.turn());
  goals_ = {};
  spreads_.reset();
  unchecked_sample_.reset();
  owes_probe_ = false;
  corpus_ = Corpus();
  inbox_ = std::vector<Seed>();
  doubt_.reset();
  repose_ = Repose::kNever;
}

double Row::memory() const {
  constexpr size_t kFixedBytes = 2048;
  constexpr size_t kBytesPerDisjunct = 14;
  const size_t inputs = plan_->spec().inputs;
  const bool has_own_box = domain_ && domain_->hull() != plan_->hull();
  const size_t plan_bytes = plan_->memory() / (sharers_ != nullptr ? *sharers_ : 1);
  const size_t seeds = 2 * corpus_.seeds().size() + inbox_.size();  // a checkpoint copies the corpus
  return static_cast<double>(kFixedBytes + plan_bytes + goals_.memory() +
                             kBytesPerDisjunct * ranking_.size() +
                             seeds * (sizeof(Seed) + sizeof(float) * inputs) +
                             (has_own_box ? inputs * (2 * sizeof(float) + sizeof(Bound)) : 0));
}

std::int64_t Row::unvisited_boxes() const {
  const std::int64_t visits = priority_.effort.visits;  // 0 under a strategy without a first pass
  return visits == 0 ? 0 : std::max<std::int64_t>(first_pass_.boxes - visits, 0);
}

bool Row::receive(const Seed& seed) {
  if (!is_open() || seed.position->size() != plan_->spec().inputs) return false;
  inbox_.insert(std::ranges::upper_bound(inbox_, seed.energy, {}, &Seed::energy), seed);
  if (inbox_.size() > kInboxSeeds) inbox_.erase(inbox_.begin());
  return true;
}

bool Row::is_worth_replay(float margin, Random& random) const {
  if (margin < -kRoundingError && !plan_->spec().heeds_labels) return false;
  if (has_enough()) return is_deeper(margin);
  if (margin > best_unconfirmed_) return true;
  return margin >= 0 && random.uniform() * static_cast<float>(tally_.unconfirmed) < kFreeFailures;
}

bool Row::is_deeper(float margin) const {
  constexpr float kLeastGain = 1e-4F;
  return context_.options.keep_going && margin > depth_ * (1 + kLeastGain);
}

bool Row::has_spent_budget() const {
  if (tally_.seconds >= timeout_) return true;
  // How an earlier attempt has shared its evaluations among the radii is not known.
  const std::int64_t spent = tally_.evaluations + (is_narrowed() ? -narrowed_at_ : earlier_evaluations_);
  const std::int64_t budget = context_.options.spec_evaluations.value_or(INT64_MAX);
  // A wide batch can spend a budget in one chunk, before any episode has come far.
  return is_searched() && spent - (turns_ < kLeastChunks ? evaluations_since_opened() : 0) >= budget;
}

void Row::close_for_budget() {
  const bool timed_out = tally_.seconds >= timeout_ && !has_findings();
  close(Reason::kFinished, timed_out ? "it has reached its list's timeout" : "");
}

void Row::note_first_pass(double share) {
  tally_.first_pass = std::max(tally_.first_pass, std::min(share, 1.0));
  if (share < 1) return;
  is_searched_ = true;
  tally_.epsilon = epsilon_;
}

double Row::first_pass_left() const {
  return done_ || is_searched() || (has_findings() && !is_narrowed()) ? 0 : 1 - tally_.first_pass;
}

void Row::note_failed_replay(float margin) {
  tally_.unconfirmed += margin >= 0 ? 1 : 0;
  best_unconfirmed_ = std::max(best_unconfirmed_, margin);
}

bool Row::wants_nonfinite() {
  constexpr std::uint32_t kFreeReplays = 4;
  ++nonfinite_points_;
  return !has_nonfinite_ && (nonfinite_points_ < kFreeReplays || std::has_single_bit(nonfinite_points_));
}

void Row::note_finding(std::uint64_t id, std::int64_t target, double epsilon) {
  const bool is_new = findings_.insert(id).second;
  if (!context_.options.smaller_epsilons.empty()) {
    narrow_below(epsilon > 0 ? epsilon : context_.options.epsilon.value());
  } else if (target != kNoTarget) {
    findings_by_target_[target] += is_new ? 1 : 0;
    if (is_open()) retire_reached_targets();
  } else if (!context_.options.keep_going && std::ssize(findings_) >= context_.options.per_spec) {
    close(Reason::kBroken);
  }
}

void Row::narrow_below(double broken) {
  if (broken > epsilon_ || done_) return;
  const std::vector<double>& radii = context_.options.smaller_epsilons;
  const auto reached = std::ranges::lower_bound(radii, broken);
  if (reached == radii.begin()) return close(Reason::kFinished);
  was_narrowed_ = was_narrowed_ || is_open();
  close(Reason::kSuspended);
  epsilon_ = reached[-1];
  if (is_searched_) tally_.epsilon = epsilon_;
  if (!is_searched_) tally_.first_pass = 0;
  narrowed_at_ = tally_.evaluations;
  turns_ = 0;
  priority_ = {};
  strategy_states_.clear();
  tally_.best_margin = best_unconfirmed_ = passing_margin_ = MarginFunction::kUnreachable;
}

std::int64_t Row::findings_for(std::int64_t target) const {
  const auto found = findings_by_target_.find(target);
  return found == findings_by_target_.end() ? 0 : found->second;
}

std::int64_t Row::missing_findings() const {
  if (!context_.options.smaller_epsilons.empty()) return 1;
  const auto missing = [&](std::int64_t found) {
    return std::max<std::int64_t>(context_.options.per_spec - found, 0);
  };
  if (!plan_->has_targets()) return missing(std::ssize(findings_));
  std::int64_t sum = 0;
  for (const std::int64_t target : plan_->targets()) sum += missing(findings_for(target));
  return sum;
}

void Row::retire_reached_targets() {
  const std::span<const std::int64_t> targets = plan_->targets();
  for (std::int64_t disjunct = 0; disjunct < std::ssize(targets); ++disjunct) {
    if (findings_for(targets[disjunct]) >= context_.options.per_spec && ranking_.retire(disjunct))
      goals_ = {};
  }
}

void Row::restore(std::span<const Seed> seeds, std::span<const float> margins) {
  for (std::int64_t i = 0; std::ssize(margins) == ranking_.size() && i < ranking_.size(); ++i) {
    if (!std::isnan(margins[i])) ranking_.record(i, margins[i]);
  }
  for (const Seed& seed : seeds) {
    if (seed.position->size() != plan_->spec().inputs || seed.disjunct < 0 ||
        seed.disjunct >= ranking_.size())
      continue;
    if (domain_ && !domain_->limits().admit(seed.transform)) continue;  // another strategy's
    if (!seed.novel) {
      ranking_.record(seed.disjunct, seed.margin);
      priority_.note(seed.margin);
    }
    corpus_.add(seed);
  }
}

}  // namespace harrow
