#include "search/strategies/elite_moves.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace harrow {
namespace {

/// The first and the end of `share` of so many places. It may hang over an edge, or those would seldom move.
std::pair<std::int64_t, std::int64_t> stretch_of(std::int64_t places, float share, Random& random) {
  const auto length = static_cast<std::int64_t>(share * static_cast<float>(places)) + 1;
  const std::int64_t first = static_cast<std::int64_t>(random.below(places)) - length / 2;
  return {std::max<std::int64_t>(first, 0), std::min(first + length, places)};
}

}  // namespace

bool can_splice(const Domain& domain) {
  constexpr size_t kLeastInputs = 32;
  return domain.hull()->lower.size() >= kLeastInputs && domain.query().disjuncts().share_one_box();
}

std::vector<float> spliced(const Seed& elite, const Corpus& corpus, const Frame& frame, Random& random) {
  constexpr float kCrossingShare = 0.7F;
  const Seed& other = corpus.seeds()[random.below(corpus.seeds().size())];
  const bool crosses =
      &other != &elite && !other.novel && other.disjunct == elite.disjunct && random.chance(kCrossingShare);
  // Of an image's side. Another elite's part is a good one already, and so may be larger.
  const float share = crosses ? random.log_uniform(0.2F, 0.7F) : random.log_uniform(0.07F, 0.3F);
  const size_t kind = random.below(3);
  std::vector<float> position = *elite.position;
  const auto replace = [&](size_t input) {
    float& own = position[input];
    const std::array fresh = {1 - own, 0.5F, kind == 2 && random.chance(0.5F) ? 1.0F : 0.0F};
    own = crosses ? (*other.position)[input] : fresh.at(kind);
  };
  if (!frame.is_image()) {
    const auto [first, end] = stretch_of(std::ssize(position), share * share, random);
    for (std::int64_t input = first; input < end; ++input) replace(input);
    return position;
  }
  const auto [top, bottom] = stretch_of(frame.height, share, random);
  const auto [left, right] = stretch_of(frame.width, share, random);
  for (std::int64_t channel = 0; channel < frame.channels; ++channel) {
    for (std::int64_t row = top; row < bottom; ++row) {
      for (std::int64_t column = left; column < right; ++column) replace(frame.index(channel, row, column));
    }
  }
  return position;
}

bool can_widen(const Domain& domain) {
  return domain.query().ranks_at_one_point() && !domain.hull()->ball && domain.hull()->constraints.empty() &&
         !domain.has_transforms() && !domain.is_checked_on_host();
}

std::shared_ptr<const Box> widened(const Box& box) {
  constexpr float kMargin = 0.15F;  // of an input's range, on each side
  const float least = std::ranges::min(box.lower);
  const float most = std::ranges::max(box.upper);
  auto wider = std::make_shared<Box>(box);
  for (size_t input = 0; input < box.lower.size(); ++input) {
    const float margin = kMargin * box.upper[input] - kMargin * box.lower[input];
    wider->lower[input] = std::max(box.lower[input] - margin, least);
    wider->upper[input] = std::min(box.upper[input] + margin, most);
  }
  return wider;
}

}  // namespace harrow
