#pragma once

#include <span>
#include <string>
#include <vector>

#include "property/task_property.h"

namespace harrow {

/// The outputs of a model that is trained by connectionist temporal classification: a token for each frame,
/// of which repeats and blanks are dropped.
class Ctc {
 public:
  using Path = std::vector<size_t>;

  /// For an output of this shape, and `terms` that are settled.
  Ctc(const Shape& output, const TaskTerms& terms);

  [[nodiscard]] const ScoreGrid& grid() const { return grid_; }

  /// The likeliest token of each frame; and the words of such a path, with single spaces between them.
  [[nodiscard]] Path best_path(std::span<const double> scores) const;
  [[nodiscard]] std::string words_of(const Path& path) const;

  /// The tokens of `words`, each the longest that fits. Throws InputError if none does.
  [[nodiscard]] Path spelling_of(const std::string& words) const;
  /// How many frames a path to those tokens takes at least.
  [[nodiscard]] static size_t frames_for(const Path& spelling);

  /// Of the paths that write those tokens, the one with the greatest sum of scores. There must be one.
  [[nodiscard]] Path alignment(std::span<const double> scores, const Path& spelling) const;

 private:
  ScoreGrid grid_;
  std::vector<std::string> tokens_;
  size_t blank_;
};

/// With single spaces between them, and none around.
std::string plain_words(std::string_view text);

}  // namespace harrow
