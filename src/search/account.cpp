#include "search/account.h"

#include <utility>

namespace harrow {

void Account::note_evaluations(std::int64_t count) {
  count += std::exchange(probes_, 0);
  tally.evaluations += count;
  total_ += count;
}

void Account::inherit(std::int64_t evaluations, bool the_first) {
  earlier_ = evaluations;
  inherited_ = the_first ? evaluations : 0;  // how they were shared among the radii is not known
}

void Account::note_first_pass(double share, double epsilon) {
  tally.first_pass = std::max(tally.first_pass, std::min(share, 1.0));
  if (share < 1) return;
  is_searched_ = true;
  tally.epsilon = epsilon;
}

void Account::narrow_to(double epsilon) {
  if (is_searched_) tally.epsilon = epsilon;
  if (!is_searched_) tally.first_pass = 0;
  narrowed_at_ = tally.evaluations;
  inherited_ = turns_ = 0;
  tally.best_margin = best_unconfirmed = passing_margin_ = MarginFunction::kUnreachable;
}

bool Account::has_spent(std::int64_t evaluations, std::int64_t recent) const {
  // A wide batch can spend a budget in one chunk, before any episode has come far.
  const std::int64_t spent =
      inherited_ + tally.evaluations - narrowed_at_ - (turns_ < kLeastChunks ? recent : 0);
  return is_searched() && spent >= evaluations;
}

}  // namespace harrow
