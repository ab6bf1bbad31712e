#include "property/ctc.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "support/error.h"
#include "support/text.h"

namespace harrow {
namespace {

double log_sum(double left, double right) {
  const auto [low, high] = std::minmax(left, right);
  return low == -kInfinity ? high : high + std::log1p(std::exp(low - high));
}

/// [frame][state]: the logarithm of the probability of all paths that reach a state, before its own token's.
/// `states` are the tokens with a blank around each, and `chance(frame, token)` is a logarithm too.
template <typename Chance>
std::vector<double> arrivals(const Ctc::Path& states, size_t frames, const Chance& chance) {
  const size_t width = states.size();
  std::vector<double> sums(frames * width, -kInfinity);
  sums[0] = sums[1] = 0;
  for (size_t frame = 0; frame + 1 < frames; ++frame) {
    for (size_t state = 0; state < width; ++state) {
      const double here = sums[frame * width + state] + chance(frame, states[state]);
      const bool may_skip = state + 2 < width && states[state + 2] != states[state];
      for (size_t next = state; next < std::min(state + (may_skip ? 3 : 2), width); ++next)
        sums[(frame + 1) * width + next] = log_sum(sums[(frame + 1) * width + next], here);
    }
  }
  return sums;
}

}  // namespace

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

double Ctc::log_likelihood(std::span<const double> scores, const Path& spelling,
                           std::span<float> slopes) const {
  const size_t frames = grid_.places;
  std::vector<double> totals(frames, -kInfinity);
  for (size_t frame = 0; frame < frames; ++frame) {
    for (size_t token = 0; token < grid_.classes; ++token)
      totals[frame] = log_sum(totals[frame], scores[grid_.index(frame, token)]);
  }
  const auto chance = [&](size_t frame, size_t token) {
    return scores[grid_.index(frame, token)] - totals[frame];
  };
  Path states = {blank_};
  for (const size_t token : spelling) states.insert(states.end(), {token, blank_});
  const std::vector<double> before = arrivals(states, frames, chance);
  const double likelihood = log_sum(before.back() + chance(frames - 1, blank_),
                                    before[before.size() - 2] + chance(frames - 1, spelling.back()));
  if (slopes.empty()) return likelihood;
  const std::vector<double> after =
      arrivals({states.rbegin(), states.rend()}, frames,
               [&](size_t frame, size_t token) { return chance(frames - 1 - frame, token); });
  for (size_t frame = 0, cell = 0; frame < frames; ++frame) {
    for (size_t token = 0; token < grid_.classes; ++token)
      slopes[grid_.index(frame, token)] = static_cast<float>(-std::exp(chance(frame, token)));
    for (const size_t token : states) {
      const double through = before[cell] + chance(frame, token) + after[after.size() - 1 - cell];
      slopes[grid_.index(frame, token)] += static_cast<float>(std::exp(through - likelihood));
      ++cell;
    }
  }
  return likelihood;
}

}  // namespace harrow
