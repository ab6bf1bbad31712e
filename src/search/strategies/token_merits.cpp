#include "search/strategies/token_merits.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

namespace harrow {

void TokenMerits::add_slopes(std::span<const float> slopes, size_t tokens, const TextEngine& engine) {
  const float length = std::sqrt(std::inner_product(slopes.begin(), slopes.end(), slopes.begin(), 0.0F));
  if (!std::isnormal(length)) return;
  const size_t width = slopes.size() / tokens;
  direction_.resize(width);
  for (size_t i = 0; i < slopes.size(); ++i) direction_[i % width] += slopes[i] / length;
  if (!std::has_single_bit(++texts_)) return;
  std::vector<float> pulls;
  for (std::span<const float> row; !(row = engine.embedding(std::ssize(pulls))).empty();)
    pulls.push_back(std::transform_reduce(row.begin(), row.end(), direction_.begin(), 0.0F));
  const auto count = static_cast<float>(pulls.size());
  const float mean = std::reduce(pulls.begin(), pulls.end()) / count;
  for (float& pull : pulls) pull -= mean;
  const float deviation =
      std::sqrt(std::transform_reduce(pulls.begin(), pulls.end(), pulls.begin(), 0.0F) / count);
  records_.resize(std::max(records_.size(), pulls.size()));
  for (size_t id = 0; id < pulls.size() && std::isnormal(deviation); ++id)
    records_[id].pull = pulls[id] / deviation;
}

void TokenMerits::note(std::span<const std::int32_t> ids, float share) {
  for (const std::int32_t id : ids) {
    records_.resize(std::max<size_t>(records_.size(), id + 1));
    records_[id].gain += share / static_cast<float>(ids.size());
    ++records_[id].tries;
  }
}

float TokenMerits::of(std::int32_t id) const {
  constexpr float kMostBonus = 4;
  constexpr float kHalfwayGain = 0.02F;  // the mean that earns half of it
  constexpr float kDoubt = 4;            // tries without a gain that each token begins with
  if (std::cmp_greater_equal(id, records_.size())) return 0;
  const Record& record = records_[id];
  const float gain = std::max(record.gain, 0.0F) / (record.tries + kDoubt);
  return record.pull + kMostBonus * gain / (gain + kHalfwayGain);
}

}  // namespace harrow
