#include "search/strategies/single_edits.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>

namespace harrow {
namespace {

/// The most characters of a word, and those to either side from which an edit may take its own.
constexpr size_t kLongestWord = 16;
constexpr size_t kNearby = 32;

/// Letters come first, as they stand for the others that give the same tokens.
std::u32string alphabet_for(const std::u32string& text) {
  std::u32string alphabet = U"abcdefghijklmnopqrstuvwxyz";
  const auto add = [&](char32_t letter) {
    if (letter >= U' ' && alphabet.find(letter) == std::u32string::npos) alphabet += letter;
  };
  for (char32_t letter = U' '; letter <= U'~'; ++letter) add(letter);
  std::ranges::for_each(text, add);
  return alphabet;
}

/// A spreadsheet would run such a text, so a CSV file has a quote before it. It is tried last.
bool starts_formula(const std::u32string& text) {
  return text.find_first_of(U"=+-@") == 0;
}

}  // namespace

SingleEdits::SingleEdits(std::u32string text, const Tokens& tokens, std::span<const float> slopes,
                         float margin, float noise, std::shared_ptr<TokenMerits> merits)
    : text_(std::move(text)), margin_(margin), noise_(noise), merits_(std::move(merits)) {
  const size_t width = slopes.size() / std::max<size_t>(tokens.ids.size(), 1);
  for (size_t token = 0; token < tokens.ids.size(); ++token) {
    if (tokens.starts[token] < 0 || std::cmp_greater_equal(tokens.starts[token], text_.size())) continue;
    // Some tokens hold the space before their word.
    const size_t start = std::min(text_.find_first_not_of(U' ', tokens.starts[token]), text_.size() - 1);
    if (words_.empty() || (start > words_.back().begin &&
                           (text_[start - 1] == U' ' || start >= words_.back().begin + kLongestWord)))
      words_.push_back({.begin = start});
    Word& word = words_.back();
    const std::span<const float> own = slopes.subspan(token * width, width);
    const float length = std::sqrt(std::inner_product(own.begin(), own.end(), own.begin(), 0.0F));
    if (!std::isfinite(length)) continue;

    top_saliency_ = std::max(top_saliency_, word.saliency += length);
  }
  if (words_.empty()) words_.emplace_back();
  words_[0].begin = 0;
  for (size_t word = 0; word < words_.size(); ++word)
    words_[word].end = word + 1 < words_.size() ? words_[word + 1].begin : text_.size();
  cut_long_words();
}

/// Such as one unknown token, or the part of a text that the tokenizer cuts off.
void SingleEdits::cut_long_words() {
  for (Word word : std::exchange(words_, {})) {
    for (; word.end - word.begin >= 2 * kLongestWord; word = {word.begin + kLongestWord, word.end})
      words_.emplace_back(word).end = word.begin + kLongestWord;
    words_.push_back(std::move(word));
  }
}

std::u32string SingleEdits::edited(std::u32string text, const Edit& edit, size_t offset) {
  return text.replace(edit.at - offset, edit.replaces, edit.put == 0 ? 0 : 1, edit.put);
}

std::vector<SingleEdits::Edit> SingleEdits::edits_of(const Word& word) const {
  const size_t first = word.begin - std::min(word.begin, kNearby);
  const std::u32string alphabet = alphabet_for(text_.substr(first, word.end + kNearby - first));
  std::vector<Edit> edits;
  const size_t end = word.end + (word.end == text_.size() ? 1 : 0);
  for (auto at = static_cast<std::uint32_t>(word.begin); at < end; ++at) {
    if (at < text_.size() && text_.size() > 1) edits.push_back({at, 1, 0});
    for (const char32_t letter : alphabet) {
      if (at < text_.size()) edits.push_back({at, 1, letter});
      edits.push_back({at, 0, letter});
    }
  }
  return edits;
}

/// Only the word and its neighbours are tokenized, which an edit may join to it.
void SingleEdits::list(Word& word, const Tokenizer& tokenizer, Random& random) const {
  const size_t place = &word - words_.data();
  const bool follows_space = word.begin > 0 && text_[word.begin - 1] == U' ';
  const size_t begin = follows_space ? word.begin - 1 : words_[place > 0 ? place - 1 : 0].begin;
  const std::u32string part = text_.substr(begin, words_[std::min(place + 1, words_.size() - 1)].end - begin);
  constexpr float kCostOfToken = 0.15F;
  constexpr float kLeastNoise = 0.05F;
  constexpr float kLast = 100;
  std::vector<Edit> edits = edits_of(word);
  std::vector<std::u32string> parts = {part};
  for (const Edit& edit : edits) parts.push_back(edited(part, edit, begin));

  const std::vector<std::vector<std::int64_t>> pieces = tokenizer.pieces(parts);

  std::set<std::vector<std::int64_t>> seen = {pieces[0]};

  for (size_t number = 0; number < edits.size(); ++number) {
    const std::vector<std::int64_t>& ids = pieces[number + 1];
    if (!seen.insert(ids).second || tokenizer.special_among(ids) != tokenizer.special_among(pieces[0]))
      continue;
    const auto first = std::ranges::mismatch(ids, pieces[0]).in1;
    const auto last = std::max(
        first, std::mismatch(ids.rbegin(), ids.rend(), pieces[0].rbegin(), pieces[0].rend()).first.base());
    Edit& edit = word.untried.emplace_back(std::move(edits[number]));
    edit.tokens.assign(first, first + std::min<std::ptrdiff_t>(last - first, NewTokens::static_capacity));
    edit.bias = (noise_ + kLeastNoise) * random.normal() - kCostOfToken * static_cast<float>(last - first);
    if (edit.at == 0 && starts_formula(edited(text_, edit))) edit.bias -= kLast;
  }
  word.is_listed = true;
  word.top_merit.reset();
}

size_t SingleEdits::memory() const {
  size_t bytes = 0;
  for (const Word& word : words_) bytes += sizeof word + word.untried.capacity() * sizeof(Edit);
  return bytes;
}

float SingleEdits::promise_of(const Word& word) const {
  constexpr float kLeastShare = 0.05F;
  const float hoped = top_saliency_ > 0 ? word.saliency / top_saliency_ : 1;
  const float seen = top_gain_ > 0 ? word.best_gain / top_gain_ : 0;
  return (kLeastShare + seen + hoped / std::sqrt(static_cast<float>(1 + word.noted))) /
         static_cast<float>(1 + word.given);
}

/// A token is worth less in a word that has had it.
float SingleEdits::top_merit_of(Word& word) const {
  if (word.top_merit) return *word.top_merit;
  word.top_merit = std::numeric_limits<float>::lowest();
  Edit* best = nullptr;
  for (Edit& edit : word.untried) {
    float merit = edit.tokens.empty() ? 0 : std::numeric_limits<float>::lowest();
    for (const std::int32_t id : edit.tokens) {
      const auto before = word.brought.find(id);
      merit = std::max(merit, merits_->of(id) - (before == word.brought.end()
                                                     ? 0
                                                     : std::log2(1.0F + static_cast<float>(before->second))));
    }
    if (merit + edit.bias > *word.top_merit)
      std::tie(word.top_merit, best) = std::pair(merit + edit.bias, &edit);
  }
  if (best != nullptr) std::swap(*best, word.untried.back());
  return *word.top_merit;
}

std::optional<SingleEdits::Try> SingleEdits::next(const Tokenizer& tokenizer, Random& random) {
  // Most texts fall to their first few, which spares listing all words. Of a long text, each turn lists some.
  constexpr std::int64_t kFirstTurns = 16;
  constexpr std::int64_t kTurnsPerRanking = 16;
  constexpr size_t kWordsPerTurn = 4;
  const bool goes_by_merit = given_ >= kFirstTurns && given_ % 2 == 1;
  for (size_t listed = 0; Word& word : words_) {
    if (goes_by_merit && !word.is_listed && listed++ < kWordsPerTurn) list(word, tokenizer, random);
    if (given_ % kTurnsPerRanking == 0) word.top_merit.reset();
  }
  while (true) {
    const auto is_spent = [](const Word& word) { return word.is_listed && word.untried.empty(); };
    Word& word = *std::ranges::max_element(words_, {}, [&](Word& one) {
      return std::pair(!is_spent(one), goes_by_merit ? top_merit_of(one) : promise_of(one));
    });
    if (is_spent(word)) return std::nullopt;
    if (!word.is_listed) list(word, tokenizer, random);
    if (word.untried.empty()) continue;
    top_merit_of(word);
    Try one{edited(text_, word.untried.back()), static_cast<size_t>(&word - words_.data()),
            word.untried.back().tokens};
    word.untried.pop_back();
    word.top_merit.reset();
    for (const std::int32_t id : one.tokens) ++word.brought[id];
    word.given += goes_by_merit ? 0 : 1;
    ++given_;
    return one;
  }
}

void SingleEdits::note(const Try& one, float margin) {
  constexpr int kFewestForMean = 2;
  Word& word = words_.at(one.word);
  if (!(margin_ < 0) || !std::isfinite(margin - margin_)) return;
  const float gain = std::clamp(1 - margin / margin_, 0.0F, 1.0F);
  // Before its word's mean is known, a token is credited only where the word itself hardly counts.
  const float hoped = top_saliency_ > 0 ? word.saliency / top_saliency_ : 1;
  merits_->note(one.tokens, word.noted >= kFewestForMean
                                ? gain - word.total_gain / static_cast<float>(word.noted)
                                : gain * (1 - hoped) * (1 - hoped));
  ++word.noted;
  word.total_gain += gain;
  word.best_gain = std::max(word.best_gain, gain);
  top_gain_ = std::max(top_gain_, gain);
}

}  // namespace harrow
