#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "property/task_property.h"
#include "support/error.h"
#include "support/text.h"

namespace harrow {
namespace {

using PixelClasses = std::vector<std::int32_t>;

/// How an output gives each pixel its class: by the highest of its scores, or by its only one and a cutoff.
class MaskReader {
 public:
  MaskReader(const Shape& output, const TaskTerms& terms) : sides_(squeezed(output)), cutoff_(terms.cutoff) {
    const auto classes = sides_.begin() + (terms.classes_last ? std::ssize(sides_) - 1 : 0);
    const std::int64_t count = cutoff_ ? 1 : *classes;
    if (!cutoff_) sides_.erase(classes);
    grid_ = {static_cast<size_t>(element_count(sides_)), static_cast<size_t>(count), terms.classes_last};
  }

  [[nodiscard]] const Shape& sides() const { return sides_; }
  [[nodiscard]] size_t classes() const { return std::max<size_t>(grid_.classes, 2); }
  [[nodiscard]] bool has_background() const { return cutoff_.has_value(); }

  [[nodiscard]] PixelClasses mask(std::span<const double> scores) const {
    PixelClasses mask(grid_.places);
    for (size_t pixel = 0; pixel < mask.size(); ++pixel)
      mask[pixel] = static_cast<std::int32_t>(cutoff_ ? scores[pixel] > *cutoff_ : grid_.best(scores, pixel));
    return mask;
  }

  /// How far a pixel has gone over to the nearest other class.
  struct Defection {
    double lead;
    std::uint32_t pixel;
    std::int32_t own, rival;
  };
  [[nodiscard]] Defection defection(std::span<const double> scores, std::uint32_t pixel,
                                    std::int32_t own) const {
    if (cutoff_) return {own == 0 ? scores[pixel] - *cutoff_ : *cutoff_ - scores[pixel], pixel, own, 1 - own};
    const size_t rival = grid_.best(scores, pixel, own);
    return {scores[grid_.index(pixel, rival)] - scores[grid_.index(pixel, own)], pixel, own,
            static_cast<std::int32_t>(rival)};
  }
  void push(const Defection& one, float weight, std::span<float> slopes) const {
    if (!cutoff_) slopes[grid_.index(one.pixel, one.own)] = -weight;
    slopes[cutoff_ ? one.pixel : grid_.index(one.pixel, one.rival)] =
        cutoff_ && one.own == 1 ? -weight : weight;
  }

 private:
  Shape sides_;
  std::optional<double> cutoff_;
  ScoreGrid grid_;
};

/// The IoU of a mask with its original, as pixels leave their classes. It is the mean over the original's
/// classes, or that of the foreground where there is a background.
class Overlap {
 public:
  Overlap(const PixelClasses& original, const MaskReader& reader)
      : shared_(reader.classes()), counts_(reader.classes()) {
    for (const std::int32_t label : original) ++shared_[label];
    joined_ = shared_;
    for (size_t label = 0; label < counts_.size(); ++label)
      counts_[label] = reader.has_background() ? label == 1 : shared_[label] > 0;
    sum_ = counted_ = static_cast<double>(std::ranges::count(counts_, true));
  }

  void move(std::int32_t from, std::int32_t to) {
    sum_ -= share_of(from) + share_of(to);
    --shared_[from];
    ++joined_[to];
    sum_ += share_of(from) + share_of(to);
  }
  [[nodiscard]] double iou() const { return sum_ / counted_; }

 private:
  [[nodiscard]] double share_of(size_t label) const {
    return !counts_[label] ? 0 : joined_[label] == 0 ? 1 : shared_[label] / joined_[label];
  }

  std::vector<double> shared_, joined_;
  std::vector<bool> counts_;
  double sum_, counted_;
};

/// Orders the pixels by how far they have gone over. The margin is that of the one which breaks the rule.
struct MaskMargin {
  double operator()(std::span<const double> scores, std::span<float> slopes) const {
    std::vector<MaskReader::Defection> all(original.size());
    for (std::uint32_t pixel = 0; pixel < all.size(); ++pixel)
      all[pixel] = reader.defection(scores, pixel, original[pixel]);
    const auto divide_at = [&](size_t place, size_t end) {
      std::ranges::nth_element(all.data(), all.data() + place, all.data() + end, std::greater(),
                               &MaskReader::Defection::lead);
    };
    const size_t needed = min_iou ? pixels_for_iou(all) : pixels_for_share;
    // Those that are far ahead or far behind decide nothing, so a step is spent on their neighbours in rank.
    const size_t first = needed / 2;
    const size_t end = std::min(2 * needed, all.size());
    divide_at(end - 1, all.size());
    divide_at(needed - 1, end);
    const double margin = all[needed - 1].lead;
    if (slopes.empty()) return TaskMargin::strictly(margin);
    if (first + 1 < needed) divide_at(first, needed);
    for (const MaskReader::Defection& one : std::span(all).first(end).subspan(std::min(first, needed - 1)))
      reader.push(one, 1 / static_cast<float>(end - first), slopes);
    return TaskMargin::strictly(margin);
  }

  [[nodiscard]] size_t pixels_for_iou(std::vector<MaskReader::Defection>& all) const {
    constexpr double kSumRounding = 1e-9;
    std::ranges::sort(all, std::greater(), &MaskReader::Defection::lead);
    Overlap overlap(original, reader);
    size_t count = 0;
    for (; count < pixels_for_share && overlap.iou() >= min_iou.value() - kSumRounding; ++count)
      overlap.move(all[count].own, all[count].rival);
    return count;
  }

  MaskReader reader;
  PixelClasses original;
  /// All of them, where only the IoU counts. That is then 0.
  size_t pixels_for_share;
  std::optional<double> min_iou;
};

/// Most pixels keep their class.
class Segmentation : public TaskProperty {
  [[nodiscard]] std::string_view name() const override { return "segment"; }
  [[nodiscard]] bool sees_whole_images() const override { return true; }

  [[nodiscard]] std::vector<size_t> settle(const OutputExample& example, TaskTerms& terms) const override {
    constexpr double kUsualShare = 0.05;
    if (!terms.min_iou) terms.pixel_share = terms.pixel_share.value_or(kUsualShare);
    const size_t place =
        example.one_that([](const Shape& shape) { return shape.size() > 1; }, "the scores of each pixel");
    const Shape shape = squeezed(example.values[place].shape);
    const std::vector<double> values = example.values[place].values();
    if (std::ranges::all_of(values, [](double value) { return value == std::floor(value); }) &&
        std::ranges::min(values) >= 0 && std::ranges::max(values) > 1)
      reject(example.model,
             "its output {} looks like each pixel's class, which cannot guide a search; export its scores",
             excerpt(example.outputs[place].name));
    const Shape& sides = example.input_sides;
    const bool is_flattened = shape.size() == 2 && sides.size() == 2 && !are_proportional(shape, sides);
    if (is_flattened && std::ranges::count(shape, element_count(sides)) == 0)
      example.refuse("the scores of each pixel, in the image's proportions");
    if (!is_flattened && shape.size() == std::max<size_t>(sides.size(), 2) && sides.size() != 1) {
      terms.cutoff = example.cutoff_of(place, terms);
      return {place};
    }
    if (terms.cutoff || example.outputs[place].is_sigmoid) {
      reject(example.model,
             "a sigmoid or a --cutoff gives one mask, and its output {} has the shape {}; for masks that may "
             "overlap, give --task tags --outputs {}",
             excerpt(example.outputs[place].name), to_string(shape), shell_word(example.outputs[place].name));
    }

    const bool may_be_first = is_flattened ? shape[1] == element_count(sides)
                                           : are_proportional({shape.begin() + 1, shape.end()}, sides);
    const bool may_be_last = is_flattened ? shape[0] == element_count(sides)
                                          : are_proportional({shape.begin(), shape.end() - 1}, sides);
    terms.classes_last = may_be_first != may_be_last
                             ? may_be_last
                             : example.has_classes_last(place, example.frame.channels_last);
    return {place};
  }

  /// Up to the rounding of a smaller side.
  static bool are_proportional(const Shape& mask, const Shape& image) {
    if (mask.size() != image.size()) return false;
    const double scale = static_cast<double>(mask[0]) / static_cast<double>(image[0]);
    return std::ranges::equal(mask, image, [&](std::int64_t own, std::int64_t theirs) {
      return std::abs(static_cast<double>(own) - scale * static_cast<double>(theirs)) < 2;
    });
  }

  [[nodiscard]] std::string rule(const TaskTerms& terms) const override {
    const std::string share =
        terms.pixel_share ? fmt::format("{:g}% of the pixels change class", 100 * *terms.pixel_share) : "";
    const std::string iou = terms.min_iou ? fmt::format("the masks' IoU is below {:g}", *terms.min_iou) : "";
    return share + (terms.pixel_share && terms.min_iou ? ", or " : "") + iou +
           (terms.cutoff ? fmt::format("; a pixel is in the mask above {:g}", *terms.cutoff) : "");
  }

  [[nodiscard]] Spec unsafe(const Premise& premise) const override {
    constexpr double kProductRounding = 1e-9;
    const TaskTerms& terms = premise.terms.of_task;
    const Tensor& own = premise.own_answer().outputs.at(0);
    MaskReader reader(own.shape, terms);
    PixelClasses mask = reader.mask(own.values());
    const double needed =
        std::ceil(terms.pixel_share.value_or(1) * static_cast<double>(mask.size()) - kProductRounding);
    return spec_with(premise, MaskMargin{std::move(reader), std::move(mask),
                                         static_cast<size_t>(std::max(needed, 1.0)), terms.min_iou});
  }

  [[nodiscard]] std::string blankness(std::span<const Tensor> outputs,
                                      const TaskTerms& terms) const override {
    const PixelClasses mask = MaskReader(outputs[0].shape, terms).mask(flatten(outputs));
    return std::ranges::count(mask, mask[0]) == std::ssize(mask)
               ? fmt::format("gives every pixel class {}", mask[0])
               : "";
  }

  [[nodiscard]] Explanation explain(const OutputChange& change) const override {
    const MaskReader reader(change.before[0].shape, change.terms);
    const PixelClasses before = reader.mask(flatten(change.before));
    const PixelClasses after = reader.mask(flatten(change.after));
    Overlap overlap(before, reader);
    double changed = 0;
    for (size_t pixel = 0; pixel < before.size(); ++pixel) {
      if (before[pixel] == after[pixel]) continue;
      overlap.move(before[pixel], after[pixel]);
      ++changed;
    }
    const double share = changed / static_cast<double>(before.size());
    const Shape sides = {change.frame.height, change.frame.width};
    const auto tensor = [&](const char* name, const PixelClasses& mask) {
      return make_tensor(name, reader.classes() > UINT8_MAX ? ElementType::kInt32 : ElementType::kUint8,
                         element_count(sides) == element_count(reader.sides()) ? sides : reader.sides(),
                         std::vector<double>(mask.begin(), mask.end()));
    };
    return {
        fmt::format("{:.3g}% of the pixels change class, and the IoU is {:.3g}", 100 * share, overlap.iou()),
        {{"share", share}, {"iou", overlap.iou()}},
        {tensor("mask_before", before), tensor("mask_after", after)}};
  }
};

}  // namespace

std::unique_ptr<const Property> make_segmentation() {
  return std::make_unique<Segmentation>();
}

}  // namespace harrow
