#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/text_engine.h"
#include "support/random.h"

namespace harrow {

/// The texts that lie one edit from a text, in the order of their promise. An edit puts in printable ASCII,
/// or a character that the text has nearby. Of those that give a word the same tokens, one stands for all.
///
/// A word's turn comes by what its edits have gained, and before that by the gradient at its tokens. Within
/// a word, the edits go by what the gradient makes of their new tokens.
class SingleEdits {
 public:
  /// `slopes` are those of TextEngine::slopes(), and `margin` is that of `text`. With `noise`, the order
  /// is partly random, so that other ranks and later attempts try other edits first.
  SingleEdits(std::u32string text, const Tokens& tokens, std::span<const float> slopes, float margin,
              float noise);

  struct Try {
    std::u32string text;
    size_t word;
  };
  /// Nothing once all have been given.
  std::optional<Try> next(const TextEngine& engine, Random& random);
  void note(size_t word, float margin);

  [[nodiscard]] std::int64_t given() const { return given_; }

 private:
  struct Edit {
    std::uint32_t at : 31;
    /// It takes the place of the character there. With a `put` of 0, nothing does.
    std::uint32_t replaces : 1;
    char32_t put;
  };
  /// With the spaces after it. A long one counts as several.
  struct Word {
    size_t begin = 0, end = 0;
    /// Summed over its tokens; and the sum of their lengths.
    std::vector<float> slope;
    float saliency = 0;
    float best_gain = 0;
    int given = 0, noted = 0;
    bool is_listed = false;
    /// The best last.
    std::vector<Edit> untried;
  };

  void cut_long_words();
  /// `edit` counts from `offset` before the start of `text`.
  static std::u32string edited(std::u32string text, const Edit& edit, size_t offset = 0);
  [[nodiscard]] std::vector<Edit> edits_of(const Word& word) const;
  void list(Word& word, const TextEngine& engine, Random& random) const;
  [[nodiscard]] float promise_of(const Word& word) const;

  std::u32string text_;
  float margin_, noise_;
  std::vector<Word> words_;
  float top_saliency_ = 0, top_gain_ = 0;
  std::int64_t given_ = 0;
};

}  // namespace harrow
