#include "search/strategies/elites.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace harrow {
namespace {

constexpr int kElites = 32;
constexpr float kNoveltyEnergy = 0.1F;
/// Margins that differ by less than this share come from one peak.
constexpr float kSameMargin = 1e-3F;
/// A child that closes this share of its parent's gap starts afresh, with no tries.
constexpr float kLeastGain = 0.02F;

Contender contender_of(const Seed& seed) {
  return {seed.margin, seed.disjunct, seed.lineage};
}

bool on_one_peak(const Contender& a, const Contender& b) {
  return a.lineage == b.lineage ||
         (a.disjunct == b.disjunct && std::abs(a.margin - b.margin) <= kSameMargin * std::abs(a.margin));
}

auto elites_of(const Corpus& corpus) {
  return corpus.seeds() | std::views::take_while([](const Seed& seed) { return !seed.novel; });
}

}  // namespace

Elites::Elites(const StrategyRule& rule)
    : Elites(rule.techniques.elites ? kElites : 1,
             static_cast<float>(rule.novelty.value_or(kNoveltyEnergy))) {}

Elites Elites::after(std::int64_t steps) const {
  constexpr int kFewest = 2;
  constexpr double kStepsForOne = 256;  // and four times as many for twice as many
  const auto count = static_cast<int>(std::sqrt(static_cast<double>(steps) / kStepsForOne));
  return {std::min(std::max(count, kFewest), count_), novelty_};
}

bool Elites::wants(const Corpus& corpus, std::span<const Contender> pending,
                   const Contender& contender) const {
  int room = count_;
  const auto keeps_out = [&](const Contender& other) {
    return other.margin >= contender.margin && (on_one_peak(other, contender) || --room == 0);
  };
  return contender.margin > -INFINITY && std::ranges::none_of(elites_of(corpus), keeps_out, contender_of) &&
         std::ranges::none_of(pending, keeps_out);
}

void Elites::add(Corpus& corpus, Seed seed) const {
  if (!seed.novel) {
    if (!wants(corpus, {}, contender_of(seed))) return;
    const auto is_replaced = [&](const Seed& other) {
      return other.novel ? other.disjunct == seed.disjunct && *other.position == *seed.position
                         : on_one_peak(contender_of(other), contender_of(seed));
    };
    for (const Seed& elite : elites_of(corpus)) {
      if (is_replaced(elite) && seed.margin - elite.margin < kLeastGain * std::abs(elite.margin))
        seed.tries = elite.tries;
    }
    corpus.remove_if(is_replaced);
  }
  if (corpus.is_full() && !corpus.empty()) {  // the oldest novel seed makes room, or else the last elite
    const auto elites = static_cast<size_t>(std::ranges::distance(elites_of(corpus)));
    const bool has_novel = elites < corpus.seeds().size();
    if (!has_novel && (seed.novel || seed.margin < corpus.seeds().back().margin)) return;
    const Seed* const last = &corpus.seeds()[has_novel ? elites : elites - 1];
    corpus.rearrange([&](std::vector<Seed>& seeds) { seeds.erase(seeds.begin() + (last - seeds.data())); });
  }
  corpus.add(std::move(seed));
  corpus.rearrange([&](std::vector<Seed>& seeds) {
    std::ranges::stable_sort(
        seeds, {}, [](const Seed& one) { return std::pair(one.novel, one.novel ? 0 : -one.margin); });
    const std::ptrdiff_t novel = std::ranges::count_if(seeds, &Seed::novel);
    if (std::ssize(seeds) - novel > count_) seeds.erase(seeds.begin() + count_, seeds.end() - novel);
    for (int rank = 1; Seed& one : seeds)
      one.energy = one.novel ? novelty_ / static_cast<float>(novel)
                             : 1 / std::sqrt(static_cast<float>(rank++ * (1 + one.tries)));
  });
}

}  // namespace harrow
