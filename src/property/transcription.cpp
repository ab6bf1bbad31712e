#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "property/ctc.h"
#include "support/error.h"
#include "support/text.h"

namespace harrow {
namespace {

/// How far a frame's token is ahead of the best of the others.
struct Waver {
  double gap;
  size_t frame, token, rival;
};

/// The transcript differs from `words`; or, with a `spelling`, it is those.
struct TranscriptMargin {
  double operator()(std::span<const double> scores, std::span<float> slopes) const {
    constexpr double kWideGap = 1;
    constexpr double kBlend = 2;  // of scores; a frame that lags so far behind the nearest has the weight 1/e
    const Ctc::Path path = ctc.best_path(scores);
    const bool broken = is_broken(path);
    if (!broken && !spelling.empty()) return toward_phrase(scores, slopes);
    const std::vector<Waver> deciding = wavers_that_decide(scores, path);
    if (deciding.empty()) return broken ? kWideGap : -kWideGap;
    const auto weight_of = [&](const Waver& one) { return std::exp((deciding[0].gap - one.gap) / kBlend); };
    double total = 0;
    for (const Waver& one : deciding) total += weight_of(one);
    for (const Waver& one : slopes.empty() ? std::span<const Waver>() : deciding) {
      const auto weight = static_cast<float>((broken ? -1 : 1) * weight_of(one) / total);
      slopes[ctc.grid().index(one.frame, one.rival)] = weight;
      slopes[ctc.grid().index(one.frame, one.token)] = -weight;
    }
    return broken ? deciding[0].gap : TaskMargin::strictly(-deciding[0].gap);
  }

  /// What the frames lack, in sum, for the nearest path that writes the phrase. Those that only just have
  /// their token are held to it.
  [[nodiscard]] double toward_phrase(std::span<const double> scores, std::span<float> slopes) const {
    const ScoreGrid& grid = ctc.grid();
    const Ctc::Path path = ctc.alignment(scores, spelling);
    std::vector<Waver> all;
    double lack = 0;
    double lacking = 0;
    for (size_t frame = 0; frame < path.size(); ++frame) {
      const Waver& one = all.emplace_back(waver_at(scores, frame, path[frame]));
      lack -= std::min(one.gap, 0.0);
      lacking += one.gap <= 0 ? 1 : 0;
    }
    const double width = std::min(lack / std::max(lacking, 1.0), 1.0) + std::numeric_limits<float>::min();
    for (const Waver& one : slopes.empty() ? std::span<const Waver>() : all) {
      const auto weight = static_cast<float>(1 / (1 + std::exp(one.gap / width)));
      slopes[grid.index(one.frame, one.token)] = weight;
      slopes[grid.index(one.frame, one.rival)] = -weight;
    }
    return TaskMargin::strictly(-lack);
  }

  [[nodiscard]] Waver waver_at(std::span<const double> scores, size_t frame, size_t token) const {
    const ScoreGrid& grid = ctc.grid();
    const size_t rival = grid.best(scores, frame, token);
    return {scores[grid.index(frame, token)] - scores[grid.index(frame, rival)], frame, token, rival};
  }

  [[nodiscard]] bool is_broken(const Ctc::Path& path) const {
    return (ctc.words_of(path) == words) != spelling.empty();
  }

  /// The nearest few that alone would break the row, or mend it. Most only move a letter by a frame.
  [[nodiscard]] std::vector<Waver> wavers_that_decide(std::span<const double> scores, Ctc::Path path) const {
    constexpr size_t kFew = 4;
    constexpr size_t kMostTries = 512;
    std::vector<Waver> all;
    all.reserve(path.size());
    for (size_t frame = 0; frame < path.size(); ++frame) all.push_back(waver_at(scores, frame, path[frame]));
    std::ranges::stable_sort(all, {}, &Waver::gap);
    const bool broken = is_broken(path);
    std::vector<Waver> deciding;
    for (size_t tried = 0; tried < std::min(all.size(), kMostTries) && deciding.size() < kFew; ++tried) {
      const Waver& one = all[tried];
      path[one.frame] = one.rival;
      if (is_broken(path) != broken) deciding.push_back(one);
      path[one.frame] = one.token;
    }
    // Where no one frame does, several may.
    if (deciding.empty() && !broken) deciding.assign(all.begin(), all.end());
    return deciding;
  }

  Ctc ctc;
  std::string words;
  Ctc::Path spelling;
};

/// Most such models write in one case.
std::string in_case_of(std::string text, const std::vector<std::string>& tokens) {
  for (char& letter : text) {
    const auto own = static_cast<unsigned char>(letter);
    const auto other = static_cast<char>(std::isupper(own) != 0 ? std::tolower(own) : std::toupper(own));
    if (std::ranges::count(tokens, std::string{letter}) == 0 &&
        std::ranges::count(tokens, std::string{other}) > 0)
      letter = other;
  }
  return text;
}

/// The transcript of a CTC model keeps its words, and is not the phrase of `--target`.
class Transcription : public TaskProperty {
  [[nodiscard]] std::string_view name() const override { return "transcribe"; }

  [[nodiscard]] std::vector<size_t> settle(const OutputExample& example, TaskTerms& terms) const override {
    constexpr std::int64_t kMostAddedTokens = 2;  // as a tokenizer adds for a text's start and end
    std::vector<std::string>& tokens = terms.tokens;
    const bool has_blank = std::ranges::count(tokens, "") > 0;
    const auto counts_tokens = [&](std::int64_t size) {
      const std::int64_t more = size - std::ssize(tokens);
      return has_blank ? more >= 0 && more <= (example.named_classes > 0 ? 0 : kMostAddedTokens) : more == 1;
    };
    const std::string wanted =
        fmt::format("a score for each of {} in each frame{}", count_of(std::ssize(tokens), "token"),
                    has_blank ? "" : ", and a last one for the blank, as none is called <blank>");
    const size_t place = example.one_that(
        [&](const Shape& shape) { return shape.size() == 2 && std::ranges::any_of(shape, counts_tokens); },
        wanted.c_str());
    const Shape shape = squeezed(example.values[place].shape);
    terms.classes_last = std::ranges::all_of(shape, counts_tokens)
                             ? example.has_classes_last(place, shape[1] <= shape[0])
                             : counts_tokens(shape[1]);
    while (std::ssize(tokens) < shape[terms.classes_last ? 1 : 0])
      tokens.push_back(has_blank ? fmt::format("<{}>", tokens.size()) : "");
    const Ctc::Path path = Ctc(shape, terms).best_path(example.values[place].values());
    if (!has_blank && std::ranges::count(path, tokens.size() - 1) <= std::ranges::count(path, 0)) {
      reject(example.model,
             "it has one output more than its {} tokens, and the last does not look like the blank; list "
             "that among them as <blank>",
             tokens.size() - 1);
    }
    terms.phrase = in_case_of(plain_words(terms.phrase), tokens);
    if (!terms.phrase.empty()) std::ignore = Ctc(shape, terms).spelling_of(terms.phrase);
    return {place};
  }

  [[nodiscard]] std::string rule(const TaskTerms& terms) const override {
    return terms.phrase.empty() ? "a word of the transcript changes"
                                : "the transcript is " + excerpt(terms.phrase);
  }

  [[nodiscard]] Spec unsafe(const Premise& premise) const override {
    const std::string& phrase = premise.terms.of_task.phrase;
    const Tensor& own = premise.own_answer().outputs.at(0);
    const Ctc ctc(own.shape, premise.terms.of_task);
    if (phrase.empty())
      return spec_with(premise, TranscriptMargin{ctc, ctc.words_of(ctc.best_path(own.values()))});
    const Ctc::Path spelling = ctc.spelling_of(phrase);
    if (Ctc::frames_for(spelling) > ctc.grid().places) {
      reject(premise.place, "it has {}, and --target takes {}; give a shorter phrase",
             count_of(static_cast<std::int64_t>(ctc.grid().places), "frame"), Ctc::frames_for(spelling));
    }
    return spec_with(premise, TranscriptMargin{ctc, phrase, spelling});
  }

  [[nodiscard]] std::string blankness(std::span<const Tensor> outputs,
                                      const TaskTerms& terms) const override {
    const Ctc ctc(outputs[0].shape, terms);
    return ctc.words_of(ctc.best_path(flatten(outputs))).empty() ? "hears no word" : "";
  }

  [[nodiscard]] Explanation explain(const OutputChange& change) const override {
    const Ctc ctc(change.before[0].shape, change.terms);
    const std::string before = ctc.words_of(ctc.best_path(flatten(change.before)));
    const std::string after = ctc.words_of(ctc.best_path(flatten(change.after)));
    return {fmt::format("the transcript becomes \"{}\"", after), {{"before", before}, {"after", after}}};
  }
};

}  // namespace

std::unique_ptr<const Property> make_transcription() {
  return std::make_unique<Transcription>();
}

}  // namespace harrow
