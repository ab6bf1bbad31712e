#include "problem/reading_check.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "data/frame.h"
#include "problem/confusion.h"
#include "problem/units.h"
#include "support/error.h"
#include "support/shuffle.h"
#include "support/text.h"

namespace harrow {
namespace {

/// Below this Confusion::skill(), a model does little better than chance.
constexpr double kLeastSkill = 0.15;
/// The samples that it takes to refuse a reading, with labels and without.
constexpr std::int64_t kFewestLabelled = 8;
constexpr std::int64_t kFewestUnlabelled = 16;

/// Another way in which models commonly take pixels.
struct Rival {
  std::string flags;
  /// Black is 0. Without it, the values keep their range.
  std::optional<double> white;
  std::vector<double> mean = {0};
  std::vector<double> deviation = {1};
  bool swaps = false;
};

std::vector<Rival> rivals_of(const Recipe& recipe, bool are_levels) {
  const bool has_colour = frame_of(recipe.shape, recipe.channels_last).channels == 3;
  const std::string order = recipe.is_bgr ? "--channels rgb" : "--channels bgr";
  std::vector<Rival> rivals;
  if (has_colour) rivals.push_back({order, std::nullopt, recipe.mean, recipe.deviation, /*swaps=*/true});
  const double white = recipe.range[1];
  const auto scaled = [&](const std::string& levels, const std::string& numbers) {
    return are_levels ? levels : numbers;
  };
  rivals.push_back({scaled("--range 0,1", fmt::format("--std {:g}", white)), 1});
  rivals.push_back({scaled("--range 0,255", fmt::format("--std {:g}/255", white)), Palette::kWhite});
  if (!are_levels && white != 1) return rivals;
  rivals.push_back({"--mean 0.5 --std 0.5", 1, {0.5}, {0.5}});
  if (!has_colour) return rivals;
  // ImageNet's, with which most pretrained models were made.
  rivals.push_back(
      {"--mean 0.485,0.456,0.406 --std 0.229,0.224,0.225", 1, {0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}});
  if (are_levels) {
    rivals.push_back({"--range 0,255 --channels bgr --mean 103.939,116.779,123.68",
                      Palette::kWhite,
                      {103.939, 116.779, 123.68},
                      {1},
                      !recipe.is_bgr});
  }
  return rivals;
}

/// Whether so many samples mended, and so many spoilt, are beyond luck. It takes fewer if all are then right.
bool is_clear_gain(std::int64_t mended, std::int64_t spoilt, const Confusion& before) {
  constexpr double kDeviations = 3;
  constexpr std::int64_t kSamplesPerGain = 10;
  constexpr std::int64_t kFewestMended = 4;
  const std::int64_t gain = mended - spoilt;
  return gain >= kFewestMended && gain * kSamplesPerGain >= before.tried() &&
         (before.right() + gain == before.tried() ||
          static_cast<double>(gain) >= kDeviations * std::sqrt(static_cast<double>(mended + spoilt)));
}

class ReadingCheck {
 public:
  ReadingCheck(const Plan& plan, const DataListing& data, const DataSource& source)
      : plan_(plan),
        data_(data),
        source_(source),

        classes_(std::max<std::int64_t>(data.recipe.classes, 2)) {}

  std::string run() && {
    try_samples();
    const std::int64_t tried = confusion_.tried();
    const std::string samples = count_of(tried, "sample");
    if (tried == 0) return "";
    if (!data_.dataset.has_labels) {
      const std::string seen = fmt::format("the model gives one class for all {} that were tried", samples);
      if (confusion_.answers() == 1 && tried >= kFewestUnlabelled) refuse(seen);
      return fmt::format("the model gives {} for {}",
                         confusion_.answers() == 1 ? "one class" : "different classes", samples);
    }
    const bool is_stuck = confusion_.answers() == 1 && confusion_.right() < tried;
    const std::string seen = fmt::format("the model gets {} of {} right{}", confusion_.right(), samples,
                                         is_stuck ? ", as it gives one class for all" : "");
    for (const Rival& rival :
         holds_pixels(plan_, data_) ? rivals_of(data_.recipe, data_.has_levels()) : std::vector<Rival>()) {
      if (const std::int64_t gain = gain_by(rival); gain > 0)
        refuse(fmt::format("{}, but {} with {}", seen, confusion_.right() + gain, rival.flags));
    }
    if (const std::int64_t gain = confusion_.gain_by_order(); is_clear_gain(gain, 0, confusion_))
      refuse(fmt::format("{}, but {} with the classes in another order", seen, confusion_.right() + gain));
    if (tried >= kFewestLabelled && confusion_.skill(classes_) < kLeastSkill) {
      refuse(is_stuck ? seen
                      : fmt::format("{}, and chance would get {:.0f}", seen, confusion_.chance(classes_)));
    }
    return seen;
  }

 private:
  /// Shuffled, and with the labels in turn, so that rare ones come early.
  [[nodiscard]] std::vector<const Sample*> order() const {
    std::vector<std::pair<std::int64_t, const Sample*>> turns;
    turns.reserve(data_.dataset.samples.size());
    for (const Sample& sample : data_.dataset.samples) turns.emplace_back(0, &sample);
    Random random(0);
    shuffle(turns, random);
    std::map<std::int64_t, std::int64_t> seen;
    for (auto& [turn, sample] : turns) turn = seen[sample->label]++;
    std::ranges::stable_sort(turns, {}, &decltype(turns)::value_type::first);
    std::vector<const Sample*> samples;
    samples.reserve(turns.size());
    for (const auto& [turn, sample] : turns) samples.push_back(sample);
    return samples;
  }

  /// It ends early once the model is well ahead of two right answers in three, and a costly one sooner. A
  /// sample that cannot be read is passed over, as its own row will say why.
  void try_samples() {
    const bool is_costly = data_.inputs >= 1 << 15 || data_.model->model().file_bytes() >= 1 << 23;
    const size_t most = is_costly ? 48 : 256;
    const std::int64_t enough = !is_costly ? 32 : classes_ < 10 ? 8 : 3;
    const std::vector<const Sample*> samples = order();
    for (const Sample* sample : std::span(samples).first(std::min(most, samples.size()))) {
      try {
        const Instance row = data_.bare_row(*sample);
        const std::int64_t answer = source_.class_at(row, source_.origin_of(row).point());
        confusion_.add(sample->label, answer);
        (answer == sample->label ? right_ : wrong_).push_back(sample);
      } catch (const ModelTooSlow&) {
        return;
      } catch (const InputError&) {
        continue;
      }
      const bool is_ahead =
          std::ssize(right_) - 2 * std::ssize(wrong_) >= enough && confusion_.skill(classes_) >= kLeastSkill;
      if (data_.dataset.has_labels ? is_ahead : confusion_.answers() > 1) return;
    }
  }

  [[nodiscard]] bool is_right_with(const Rival& rival, const Sample& sample) const {
    const Recipe& recipe = data_.recipe;
    const Instance row = data_.bare_row(sample);
    std::vector<double> values = source_.origin_of(row).sample;
    if (rival.swaps) swap_red_and_blue(values, recipe.channels_last);
    if (const std::optional<double> white = rival.white) {
      for (double& value : values)
        value = (value - recipe.range[0]) / (recipe.range[1] - recipe.range[0]) * *white;
    }
    const InputSpace space({.channels_last = recipe.channels_last}, values.size(), rival.mean,
                           rival.deviation);
    try {
      return source_.class_at(row, space.normalized(std::move(values))) == sample.label;
    } catch (const InputError&) {
      return false;
    }
  }

  /// How many more samples it gets right; 0 unless that is clear.
  [[nodiscard]] std::int64_t gain_by(const Rival& rival) const {
    constexpr std::int64_t kPatience = 4;
    if (!is_clear_gain(std::ssize(wrong_), 0, confusion_) || data_.is_whole || !data_.recipe.arrays.empty())
      return 0;
    std::int64_t mended = 0;
    for (std::int64_t tried = 0; const Sample* sample : wrong_) {
      mended += is_right_with(rival, *sample) ? 1 : 0;
      if (++tried - 3 * mended >= kPatience) return 0;
    }
    std::int64_t spoilt = 0;
    for (const Sample* sample : right_) {
      if (!is_clear_gain(mended, spoilt, confusion_)) return 0;
      spoilt += is_right_with(rival, *sample) ? 0 : 1;
    }
    return is_clear_gain(mended, spoilt, confusion_) ? mended - spoilt : 0;
  }

  [[noreturn]] void refuse(const std::string& seen) const {
    const Recipe& recipe = data_.recipe;
    std::vector<std::string> causes;
    const bool is_plain = recipe.medium != Recipe::Medium::kText && recipe.medium != Recipe::Medium::kSound;
    if (recipe.medium == Recipe::Medium::kText) causes.emplace_back("the tokenizer (--tokenizer)");
    if (recipe.medium == Recipe::Medium::kSound)
      causes.emplace_back("the clips' rate and level (--sample-rate, --standardize)");
    if (is_plain && recipe.medium != Recipe::Medium::kTable)
      causes.emplace_back("the values' range (--range)");
    if (is_plain) causes.emplace_back("their normalization (--mean, --std)");
    if (is_plain && recipe.medium != Recipe::Medium::kTable &&
        frame_of(recipe.shape, recipe.channels_last).channels == 3)
      causes.emplace_back("the channels' order (--channels, --layout)");
    if (recipe.medium == Recipe::Medium::kTable) causes.emplace_back("the columns' order");
    if (recipe.classes == 1) causes.emplace_back("where class 1 begins (--cutoff)");
    if (data_.dataset.has_labels) causes.emplace_back("the classes' order (--classes, --labels)");
    if (data_.table || !plan_.source.labels.empty())
      causes.emplace_back("the labels' column (--label-column)");
    reject(plan_.source.data.string(),
           "{}, so it may be given the data in the wrong way. Check {}. If all is as you mean it, give "
           "--no-check-reading",
           seen, fmt::join(causes, ", "));
  }

  const Plan& plan_;
  const DataListing& data_;
  const DataSource& source_;

  std::int64_t classes_;
  Confusion confusion_;
  std::vector<const Sample*> right_, wrong_;
};

}  // namespace

std::string check_reading(const Plan& plan, const DataListing& data, const DataSource& source) {
  return ReadingCheck(plan, data, source).run();
}

}  // namespace harrow
