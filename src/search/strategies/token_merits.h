#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/text_engine.h"

namespace harrow {

/// How much each token is likely to raise a margin, for all texts that have one aim.
///
/// One text's gradient says little of a whole new token, but the sum over many points to the words that the
/// model takes for the other class. A token that works only with its neighbours, as a negation does, shows
/// itself by what its edits gain.
class TokenMerits {
 public:
  /// `slopes` are those of TextEngine::slopes() for a text of so many `tokens`.
  void add_slopes(std::span<const float> slopes, size_t tokens, const TextEngine& engine);
  /// An edit that has brought the tokens `ids` has closed this share of its gap, beyond what its word gives.
  void note(std::span<const std::int32_t> ids, float share);

  /// In standard deviations of the gradient's verdict on all tokens.
  [[nodiscard]] float of(std::int32_t id) const;
  /// In bytes.
  [[nodiscard]] size_t memory() const { return records_.size() * sizeof(Record); }

 private:
  struct Record {
    float pull = 0, gain = 0, tries = 0;
  };

  std::vector<float> direction_;
  std::uint64_t texts_ = 0;
  std::vector<Record> records_;  // by id
};

}  // namespace harrow
