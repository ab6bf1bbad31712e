#include "search/account.h"

#include <utility>

namespace harrow {

void Account::note_evaluations(std::int64_t count) {
  count += std::exchange(probes_, 0);
  tally.evaluations += count;
  total_ += count;
  whole_.evaluations += static_cast<double>(count) / part;
  whole_.spent += static_cast<double>(count) / part;
}

void Account::inherit(std::int64_t evaluations, bool the_first) {
  whole_.evaluations = static_cast<double>(evaluations);
  whole_.spent = the_first ? whole_.evaluations : 0;  // how they were shared among the radii is not known
  was_searched_before_ = whole_.spent > 0;
}

void Account::note_seconds(double seconds) {
  tally.seconds += seconds;
  whole_.seconds_left -= seconds / part;
}

void Account::join(const Whole& other, double share) {
  whole_.evaluations = std::lerp(whole_.evaluations, other.evaluations, share);
  whole_.spent = std::lerp(whole_.spent, other.spent, share);
  whole_.turns = std::max(whole_.turns, other.turns);
  if (std::isfinite(other.seconds_left))
    whole_.seconds_left = std::lerp(whole_.seconds_left, other.seconds_left, share);
  whole_.is_searched = whole_.is_searched || other.is_searched;
}

void Account::note_first_pass(double share, double epsilon) {
  tally.first_pass = std::max(tally.first_pass, std::min(share, 1.0));
  if (share < 1) return;
  whole_.is_searched = true;
  tally.epsilon = epsilon;
}

void Account::narrow_to(double epsilon) {
  if (whole_.is_searched) tally.epsilon = epsilon;
  if (!whole_.is_searched) tally.first_pass = 0;
  whole_.spent = 0;
  whole_.turns = 0;
  was_searched_before_ = false;
  tally.best_margin = best_unconfirmed = passing_margin_ = MarginFunction::kUnreachable;
}

bool Account::has_spent(std::int64_t evaluations, std::int64_t recent) const {
  // A wide batch can spend a budget in one chunk, before any episode has come far.
  const bool is_early = whole_.turns < kLeastChunks && part == 1;
  const double spent = whole_.spent - (is_early ? static_cast<double>(recent) : 0);
  return !owes_first_pass() && spent >= static_cast<double>(evaluations);
}

}  // namespace harrow
