#pragma once

#include <any>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "problem/domain.h"
#include "search/corpus.h"
#include "search/disjunct_ranking.h"
#include "search/goals.h"

namespace harrow {

class Descent;

/// What exists of a row only while it is open: what strategies work with.
struct RowSearch {
  /// In a seed that was found for another row.
  static constexpr std::int64_t kNoDisjunct = -1;

  /// The corpus holds up to `most_seeds`, and the ranking goes round from `turn`.
  RowSearch(std::shared_ptr<const Query> own, size_t most_seeds, size_t turn);

  /// Puts a seed from another rank or row into the inbox, which keeps those of most energy. Returns false if
  /// it does not fit.
  bool receive(const Seed& seed);
  /// Whether the next in the inbox is a hit.
  [[nodiscard]] bool has_urgent_mail() const { return !inbox.empty() && inbox.back().margin >= 0; }

  /// A row *rests* while the oracle replays hits that should end its search. It gets no lanes meanwhile, and
  /// loses its episodes, so once it has been woken it does not rest again.
  void rest() { is_resting = !has_rested; }
  void wake() { has_rested = std::exchange(is_resting, false) || has_rested; }

  /// An estimate in bytes. Rows share that of a common query.
  [[nodiscard]] double memory() const;

  std::shared_ptr<const Query> query;
  /// Null until the row has met its model.
  std::shared_ptr<const Domain> domain;
  /// Under StopRule::shrinking.
  std::shared_ptr<Descent> descent;
  Corpus corpus;
  DisjunctRanking ranking;
  GoalCache goals;
  /// See measure_spreads(). Null until an episode needs them.
  Floats spreads;
  /// Seeds to try as they are, from the back.
  std::vector<Seed> inbox;
  /// For each box, its best point whose margin comes from a coarse chunk and is too thin to trust, until that
  /// gets a lane. The key is a disjunct's number, or 0 where all share one box.
  std::map<std::int64_t, Seed> doubts;
  /// See Admission. Until its answer is noted, the row counts as one that has not met its model.
  Floats unchecked_sample;
  std::string engine;
  /// Its next episode is to evaluate its centre, or its unchecked sample.
  bool owes_probe = false;
  bool is_resting = false, has_rested = false;
  /// The row's evaluations when it was opened.
  std::int64_t opened_at = 0;
  /// What a strategy keeps that is too large to outlast a suspension, and an estimate of its bytes.
  std::any scratch;
  size_t scratch_bytes = 0;
  /// Its entry in SearchContext::rows_of_spec; null for a row from data.
  int* sharers = nullptr;
};

}  // namespace harrow
