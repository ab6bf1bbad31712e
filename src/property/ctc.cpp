#include "property/ctc.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "support/error.h"
#include "support/text.h"

namespace harrow {
std::string plain_words(std::string_view text) {
  std::vector<std::string> words = split(text, ' ');
  std::erase(words, "");
  return fmt::to_string(fmt::join(words, " "));
}

Ctc::Ctc(const Shape& output, const TaskTerms& terms)
    : grid_{element_count(output) / terms.tokens.size(), terms.tokens.size(), terms.classes_last},
      tokens_(terms.tokens),
      blank_(std::ranges::find(tokens_, "") - tokens_.begin()) {}

Ctc::Path Ctc::best_path(std::span<const double> scores) const {
  Path path(grid_.places);
  for (size_t frame = 0; frame < path.size(); ++frame) path[frame] = grid_.best(scores, frame);
  return path;
}

std::string Ctc::words_of(const Path& path) const {
  std::string text;
  for (size_t frame = 0; frame < path.size(); ++frame) {
    if (frame == 0 || path[frame] != path[frame - 1]) text += tokens_[path[frame]];
  }
  return plain_words(text);
}

Ctc::Path Ctc::spelling_of(const std::string& words) const {
  // Pieces of words carry the space before them.
  const bool has_pieces = std::ranges::any_of(
      tokens_, [](const std::string& token) { return token.size() > 1 && token[0] == ' '; });
  const std::string text = (has_pieces ? " " : "") + words;
  Path spelling;
  for (std::string_view rest = text; !rest.empty();) {
    const auto fitting = [&](const std::string& token) { return rest.starts_with(token) ? token.size() : 0; };
    const auto longest = std::ranges::max_element(tokens_, {}, fitting);
    if (fitting(*longest) == 0)
      reject("--target", "the model has no token for the start of {}", excerpt(rest));
    spelling.push_back(longest - tokens_.begin());
    rest.remove_prefix(longest->size());
  }
  return spelling;
}

size_t Ctc::frames_for(const Path& spelling) {
  size_t frames = spelling.size();
  for (size_t place = 1; place < spelling.size(); ++place)
    frames += spelling[place] == spelling[place - 1] ? 1 : 0;
  return frames;
}

/// By Viterbi's algorithm, whose states are the tokens with a blank around each.
Ctc::Path Ctc::alignment(std::span<const double> scores, const Path& spelling) const {
  Path states = {blank_};
  for (const size_t token : spelling) states.insert(states.end(), {token, blank_});
  std::vector<double> sums(states.size(), -kInfinity);
  sums[0] = 0;
  std::vector<std::uint8_t> strides(grid_.places * states.size());  // from the frame before
  for (size_t frame = 0; frame < grid_.places; ++frame) {
    for (size_t state = states.size(); state-- > 0;) {
      const size_t longest = state > 1 && states[state - 2] != states[state] ? 2 : std::min<size_t>(state, 1);
      std::uint8_t& stride = strides[frame * states.size() + state];
      for (size_t other = 1; other <= longest; ++other) {
        if (sums[state - other] > sums[state - stride]) stride = static_cast<std::uint8_t>(other);
      }
      sums[state] = sums[state - stride] + scores[grid_.index(frame, states[state])];
    }
  }
  Path path(grid_.places);
  size_t state = states.size() - (sums.back() >= sums[states.size() - 2] ? 1 : 2);
  for (size_t frame = path.size(); frame-- > 0; state -= strides[frame * states.size() + state])
    path[frame] = states[state];
  return path;
}

}  // namespace harrow
