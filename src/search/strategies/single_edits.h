#pragma once

#include <boost/container/static_vector.hpp>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "search/strategies/token_merits.h"
#include "support/random.h"

namespace harrow {

/// The texts that lie one edit from a text, in the order of their promise. An edit puts in printable ASCII,
/// or a character that the text has nearby. Of those that give a word the same tokens, one stands for all.
///
/// Two orders take turns. One goes to the word whose edits have gained most, or at first to that with the
/// largest gradient. The other goes to the edit whose new tokens have the most merit, in any word.
class SingleEdits {
 public:
  /// `slopes` are those of TextEngine::slopes(), and `margin` is that of `text`. With `noise`, the order
  /// is partly random, so that other ranks and later attempts try other edits first.
  SingleEdits(std::u32string text, const Tokens& tokens, std::span<const float> slopes, float margin,
              float noise, std::shared_ptr<TokenMerits> merits);

  /// The first few of those that an edit brings.
  using NewTokens = boost::container::static_vector<std::int32_t, 4>;
  struct Try {
    std::u32string text;
    size_t word;
    NewTokens tokens;
  };
  /// Nothing once all have been given.
  std::optional<Try> next(const Tokenizer& tokenizer, Random& random);
  void note(const Try& one, float margin);

  [[nodiscard]] std::int64_t given() const { return given_; }
  /// An estimate in bytes.
  [[nodiscard]] size_t memory() const;

 private:
  struct Edit {
    std::uint32_t at : 31;
    /// It takes the place of the character there. With a `put` of 0, nothing does.
    std::uint32_t replaces : 1;
    char32_t put;
    NewTokens tokens;
    /// What its merit has beside that of its tokens.
    float bias = 0;
  };
  /// With the spaces after it. A long one counts as several.
  struct Word {
    size_t begin = 0, end = 0;
    /// The sum of the lengths of its tokens' gradients.
    float saliency = 0;
    /// In shares of the gap.
    float best_gain = 0, total_gain = 0;
    int given = 0, noted = 0;
    bool is_listed = false;
    std::vector<Edit> untried;
    /// By token: the edits that have brought it.
    std::unordered_map<std::int32_t, int> brought;
    /// That of the last of `untried`, once that is the best.
    std::optional<float> top_merit;
  };

  void cut_long_words();
  /// `edit` counts from `offset` before the start of `text`.
  static std::u32string edited(std::u32string text, const Edit& edit, size_t offset = 0);
  [[nodiscard]] std::vector<Edit> edits_of(const Word& word) const;
  void list(Word& word, const Tokenizer& tokenizer, Random& random) const;
  [[nodiscard]] float promise_of(const Word& word) const;
  /// Puts its best edit last.
  float top_merit_of(Word& word) const;

  std::u32string text_;
  float margin_, noise_;
  std::shared_ptr<TokenMerits> merits_;
  std::vector<Word> words_;
  float top_saliency_ = 0, top_gain_ = 0;
  std::int64_t given_ = 0;
};

}  // namespace harrow
