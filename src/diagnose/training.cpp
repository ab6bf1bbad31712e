#include "diagnose/training.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <utility>

#include "support/text.h"

namespace harrow {
namespace {

/// A class is rare if the most frequent has this many times its samples.
constexpr std::int64_t kRareRatio = 4;
constexpr double kLeastScore = 3;
constexpr double kLeastGap = 0.05;
constexpr const char* kNeedsTraining = "It takes the training data; give it with --training.";

/// The label's score less the best other one.
float lead_of(Point scores, std::int64_t label) {
  const float own = std::exchange(scores.at(label), -INFINITY);
  const float lead = own - std::ranges::max(scores);
  return std::isnan(lead) ? -INFINITY : lead;
}

template <typename Wanted>
std::vector<float> leads_of(const Examples& examples, const Subject& subject, const Wanted& wanted) {
  const std::vector<Point> scores = subject.probe().outputs(examples.points);
  std::vector<float> leads;
  for (size_t i = 0; i < scores.size(); ++i) {
    if (wanted(examples.labels[i])) leads.push_back(lead_of(scores[i], examples.labels[i]));
  }
  return leads;
}

double accuracy(std::span<const float> leads) {
  return static_cast<double>(std::ranges::count_if(leads, [](float lead) { return lead > 0; })) /
         static_cast<double>(leads.size());
}

float median(std::vector<float> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

std::int64_t samples_of(const Examples& training, std::int64_t label) {
  const auto found = training.counts.find(label);
  return found == training.counts.end() ? 0 : found->second;
}

/// The intervention: scores that are corrected for the classes' frequencies.
std::string with_even_prior(const Subject& subject, const std::vector<Case>& cases, const Examples& training,
                            std::span<const std::int64_t> rare) {
  std::array<int, 2> failures{};
  std::array<int, 2> gone{};
  for (const Case& one : cases) {
    if (one.label == kNoLabel) continue;
    Point scores = subject.probe().outputs({&one.point, 1})[0];
    for (std::int64_t label = 0; label < std::ssize(scores); ++label)
      scores[label] -= std::log(static_cast<float>(std::max<std::int64_t>(samples_of(training, label), 1)));
    const size_t side = std::ranges::count(rare, one.label);
    ++failures[side];
    gone[side] += lead_of(scores, one.label) > 0 ? 1 : 0;
  }
  return fmt::format("With scores corrected for the frequencies, {} of their {} go, and {} of the {} others.",
                     gone[1], count_of(failures[1], "finding"), gone[0], failures[0]);
}

}  // namespace

double rank_score(std::span<const float> first, std::span<const float> second) {
  double wins = 0;
  for (const float one : first) {
    for (const float other : second) wins += (one > other ? 0.5 : 0) + (one >= other ? 0.5 : 0);
  }
  const auto pairs = static_cast<double>(first.size() * second.size());
  return pairs == 0 ? 0
                    : (wins - pairs / 2) /
                          std::sqrt(pairs * static_cast<double>(first.size() + second.size() + 1) / 12);
}

Weakness find_imbalance(const Subject& subject, const std::vector<Case>& cases, const Examples& originals,
                        const Examples* training) {
  if (training == nullptr) return {"imbalance", Weakness::kUnmeasured, kNeedsTraining};
  std::vector<std::int64_t> counts;
  counts.reserve(subject.ensemble.engine().dimensions().outputs);
  for (int label = 0; label < subject.ensemble.engine().dimensions().outputs; ++label)
    counts.push_back(samples_of(*training, label));
  const auto [least, most] = std::ranges::minmax(counts);
  std::vector<std::int64_t> rare;
  for (std::int64_t label = 0; label < std::ssize(counts); ++label) {
    if (kRareRatio * counts[label] <= most) rare.push_back(label);
  }
  if (rare.empty())
    return {"imbalance", Weakness::kUnsupported,
            fmt::format("The rarest class has {}, and the most frequent {}.",
                        count_of(least, "training sample"), most)};
  const std::string rarity =
      fmt::format("Class{} {} had as few as {}, against {}", rare.size() == 1 ? "" : "es",
                  fmt::join(rare, ", "), count_of(least, "training sample"), most);
  const auto is_rare = [&](std::int64_t label) { return std::ranges::count(rare, label) > 0; };
  const std::vector<float> weak = leads_of(originals, subject, is_rare);
  const std::vector<float> others = leads_of(originals, subject, std::not_fn(is_rare));
  if (weak.empty() || others.empty())
    return {"imbalance", Weakness::kUnmeasured,
            rarity + ", but the run lacks originals of rare or of frequent classes."};
  const double score = rank_score(others, weak);
  const std::string leads =
      fmt::format("Their originals lead by a median of {:.3g}, and the others by {:.3g} (z = {:.1f}).",
                  median(weak), median(others), score);
  if (score < kLeastScore)
    return {"imbalance", Weakness::kUnsupported, fmt::format("{}, but it does not show. {}", rarity, leads)};
  return {"imbalance", Weakness::kSupported,
          fmt::format("{}. {} {}", rarity, leads, with_even_prior(subject, cases, *training, rare)), rare};
}

Weakness find_overfitting(const Subject& subject, const Examples& originals, const Examples* training,
                          std::span<const std::int64_t> explained) {
  if (training == nullptr) return {"overfitting", Weakness::kUnmeasured, kNeedsTraining};
  const auto is_open = [&](std::int64_t label) { return std::ranges::count(explained, label) == 0; };
  const std::vector<float> seen = leads_of(*training, subject, is_open);
  const std::vector<float> unseen = leads_of(originals, subject, is_open);
  if (seen.empty() || unseen.empty())
    return {"overfitting", Weakness::kUnmeasured, "No class is left to compare."};
  const double score = rank_score(seen, unseen);
  const bool shows = accuracy(seen) - accuracy(unseen) >= kLeastGap && score >= kLeastScore;
  return {"overfitting", shows ? Weakness::kSupported : Weakness::kUnsupported,
          fmt::format("{} model gets {:.1f}% of the training data right, with a median lead of {:.3g}, and "
                      "{:.1f}% of the originals, "
                      "with {:.3g} (z = {:.1f}).",
                      explained.empty() ? "The" : "In the other classes, the", 100 * accuracy(seen),
                      median(seen), 100 * accuracy(unseen), median(unseen), score)};
}

}  // namespace harrow
