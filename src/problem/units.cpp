#include "problem/units.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include "data/frame.h"
#include "data/palette.h"
#include "data/sound.h"
#include "support/error.h"
#include "support/text.h"

namespace harrow {
namespace {

using Medium = Recipe::Medium;

Frame frame_in(const Plan& plan, const Recipe& recipe) {
  return plan.region.layout == Layout::kFlat ? Frame{} : frame_of(recipe.shape, recipe.channels_last);
}

/// Whether the user speaks of the data as images.
bool is_called_image(const RegionRule& rule) {
  return rule.layout != Layout::kFlat &&
         (rule.layout != Layout::kAuto || rule.on_grid || rule.has_own_transforms || rule.is_bgr);
}

/// With an axis for its channels, or two long sides. A short series of a few readings is none.
bool is_picture_shape(Shape shape, size_t axes_with_channels) {
  constexpr std::int64_t kLeastSide = 8;
  const bool has_channels = shape.size() >= axes_with_channels;
  std::erase(shape, 1);
  return shape.size() > 1 && (has_channels || shape.size() > 2 || std::ranges::min(shape) >= kLeastSide);
}

bool is_image_shaped(const Plan& plan, const DataListing& data) {
  return is_called_image(plan.region) ||
         (plan.region.layout != Layout::kFlat &&
          (is_picture_shape(data.recipe.shape, 4) || is_picture_shape(data.dataset.shape, 3)));
}

bool is_bright(const Spread& spread) {
  return spread.high > Palette::kWhite / 2;
}

bool may_be_levels(const Spread& spread) {
  return spread.is_whole && spread.lies_within(0, Palette::kWhite) && spread.high > 1;
}

/// Whether the user's range is one that levels can only be spread over.
bool ends_at_one(const std::vector<double>& range) {
  return !range.empty() && range[1] <= 1;
}

/// A radius in levels says that whole numbers up to 255 are levels. So does one that could not change a whole
/// number, if they fill a frame and reach from black to white.
bool has_radius_for_pixels(const Plan& plan, const DataListing& data) {
  const Spread& spread = data.dataset.spread;
  const std::vector<double>& radii = plan.region.radii;
  return !plan.region.level_radii.empty() ||
         (frame_in(plan, data.recipe).is_image() && spread.low == 0 && spread.high == Palette::kWhite &&
          !radii.empty() && radii.front() < 1);
}

/// Whether the names of the inputs' fields differ only in their digits.
bool are_named_alike(const CsvTable& table, const TableLayout& layout) {
  std::set<std::string> stems;
  for (const size_t field : layout.fields) {
    std::string stem = table.fields()[field].name;
    std::erase_if(stem, [](unsigned char letter) { return std::isdigit(letter) != 0; });
    stems.insert(std::move(stem));
  }
  return stems.size() == 1;
}

[[noreturn]] void refuse_bytes(const Plan& plan) {
  reject(plan.source.data.string(),
         "its whole numbers up to 255 may be pixels or plain numbers; give the --range that the model takes "
         "pixels in, such as 0,1, or --layout flat to pass them as they are");
}

void settle_bytes(const Plan& plan, DataListing& data) {
  Recipe& recipe = data.recipe;
  const Spread& spread = data.dataset.spread;
  const bool is_array = !recipe.array.empty();
  if (data.is_whole && recipe.range.empty()) recipe.range = {0, Palette::kWhite};
  if (recipe.range == std::vector{0, Palette::kWhite}) return;
  const bool are_levels =
      !is_array ||
      (spread.high > 1 &&
       (is_called_image(plan.region) || (is_image_shaped(plan, data) && is_bright(spread)) ||
        ends_at_one(recipe.range) || (recipe.range.empty() && has_radius_for_pixels(plan, data))));
  if (!are_levels && spread.high > 1 && recipe.range.empty() && plan.region.layout != Layout::kFlat)
    refuse_bytes(plan);
  recipe.keeps_bytes = !are_levels;
  if (recipe.range.empty() && (are_levels || spread.high <= 1)) recipe.range = {0, 1};
}

/// Whether the values leave 0 to `white` by too little, or too seldom, to show that they have no such range.
bool nearly_keep_to(double white, const Plan& plan, const DataListing& data) {
  constexpr double kRounding = 1e-3;
  constexpr double kOvershoot = 0.25;  // as from bicubic scaling
  constexpr std::int64_t kSamplesPerStray = 10;
  const Dataset& dataset = data.dataset;
  const double slack = white * (is_image_shaped(plan, data) ? kOvershoot : kRounding);
  const bool has_strays = white == 1 && frame_in(plan, data.recipe).is_image() && dataset.past_unit > 0 &&
                          dataset.past_unit * kSamplesPerStray <= std::ssize(dataset.samples);
  return dataset.spread.lies_within(-slack, white + slack) ||
         (has_strays && std::isfinite(dataset.spread.high - dataset.spread.low));
}

void settle_numbers(const Plan& plan, DataListing& data) {
  const Spread& spread = data.dataset.spread;
  const bool may_count_levels = is_image_shaped(plan, data) && is_bright(spread);
  for (const double white : {1.0, Palette::kWhite}) {
    if (!data.recipe.range.empty() || (white > 1 && !may_count_levels)) return;
    if (spread.lies_within(0, white)) {
      data.recipe.range = {0, white};
    } else if (nearly_keep_to(white, plan, data)) {
      reject(plan.source.data.string(),
             "its values nearly keep to 0 to {}, but reach {}, so their range is not clear; clip them, or "
             "give --range={},{}",
             white, spread.high > white ? spread.high : spread.low, std::min(spread.low, 0.0),
             std::max(spread.high, white));
    }
  }
}

std::vector<double> radii_in_units(const Plan& plan, const DataListing& data) {
  const std::vector<double>& range = data.recipe.range;
  const Spread& spread = data.dataset.spread;
  const double span = range.empty() ? 0 : range[1] - range[0];
  const bool counts_levels =
      span == Palette::kWhite && data.recipe.medium != Medium::kTable && plan.region.layout != Layout::kFlat;
  std::vector<double> radii = plan.region.radii;
  for (double& radius : radii) {
    const bool in_levels = std::ranges::count(plan.region.level_radii, radius) > 0;
    const double levels = parse_number(fmt::format("{:.12g}", radius * Palette::kWhite)).value_or(0);
    if (in_levels && range.empty()) {
      reject("--epsilon",
             "{0}/255 means {0} grey levels, but the values of {1} reach from {2:.4g} to {3:.4g}, so a "
             "level's size is not known. Give their --range, such as 0,255; or images that are not yet "
             "normalized, with --mean and --std; or a decimal radius in the data's own units",
             levels, plan.source.data.string(), spread.low, spread.high);
    }
    if (!in_levels && counts_levels && radius < 0.5) {
      reject("--epsilon",
             "the pixels of {0} count grey levels, so {1:g} is a small part of one; write {1:g}/255 if that "
             "is meant, or {2:.3g}/255 for that share of their range",
             plan.source.data.string(), radius, levels);
    }
    if (in_levels && span != 1) radius = levels * (span / Palette::kWhite);
  }
  std::ranges::sort(radii);
  radii.erase(std::ranges::unique(radii).begin(), radii.end());
  return radii;
}

/// A region that holds the sample alone would pass any test.
void check_least_radius(double least, const Plan& plan, const DataListing& data) {
  if (plan.region.has_own_transforms || data.recipe.norm == Norm::kL0) return;
  if (data.is_whole && data.recipe.medium != Medium::kTable && plan.region.deviation.empty() && least < 1) {
    reject("--epsilon", "the model takes whole numbers, which {} cannot change; give it in those, such as 8",
           radius_text(least));
  }
  constexpr double kRounding = 1e-3;
  const std::vector<double>& range = data.recipe.range;
  const double level = range.empty() ? 1 : (range[1] - range[0]) / Palette::kWhite;
  if (plan.region.on_grid && least < level * (1 - kRounding)) {
    reject("--epsilon", "under --grid u8 no pixel can change by {}; one level is {}", radius_text(least),
           radius_text(level));
  }
}

}  // namespace

Medium medium_of(const CsvTable& table, const TableLayout& layout, const Plan& plan,
                 const DataListing& data) {
  if (data.network().inputs.size() > 1 || !frame_in(plan, data.recipe).is_image()) return Medium::kTable;
  const Spread& spread = data.dataset.spread;
  const std::vector<double>& range = plan.region.range;
  const bool may_be_pixels = may_be_levels(spread) && is_bright(spread);
  const bool are_alike = are_named_alike(table, layout);
  const bool has_rows = !is_flat(data.recipe.shape) || is_called_image(plan.region);
  if (may_be_levels(spread) && ends_at_one(range)) return Medium::kPixels;
  if (!has_rows && (!plan.region.columns.empty() || data.property().rows() > 1 || !are_alike))
    return Medium::kTable;
  if (may_be_pixels) {
    const bool is_sure = is_called_image(plan.region) || (is_image_shaped(plan, data) && are_alike) ||
                         range == std::vector{0, Palette::kWhite};
    if (is_sure || (range.empty() && has_radius_for_pixels(plan, data))) return Medium::kPixels;
    if (range.empty()) refuse_bytes(plan);
  }
  return has_rows || (!spread.is_whole && (!table.has_heading() || spread.lies_within(0, 1)))
             ? Medium::kValues
             : Medium::kTable;
}

std::vector<double> settle_units(const Plan& plan, DataListing& data) {
  Recipe& recipe = data.recipe;
  if (recipe.medium == Medium::kPixels && recipe.range.empty())
    recipe.range = {0, data.is_whole ? Palette::kWhite : 1};
  if (recipe.medium == Medium::kFile || recipe.medium == Medium::kValues)
    data.dataset.bytes ? settle_bytes(plan, data) : settle_numbers(plan, data);
  if (recipe.norm == Norm::kL0 && recipe.range.empty() && recipe.medium != Medium::kTable)
    reject("--norm l0", "a value that changes may go anywhere in its range, so give that with --range");
  if (recipe.is_bgr && (recipe.medium == Medium::kTable || frame_in(plan, recipe).channels != 3))
    reject("--channels", "the model's input {} is no colour image; check --layout", to_string(recipe.shape));
  if (recipe.medium == Medium::kSound && recipe.norm != Norm::kL0 && !plan.region.radii.empty() &&
      plan.region.radii[0] < Clip::kStep)
    reject("--epsilon", "no value of 16-bit sound can change by {}; one step is 1/32768",
           plan.region.radii[0]);
  const std::vector<double> radii = radii_in_units(plan, data);
  if (!radii.empty()) {
    if (!plan.source.is_surveyed) check_least_radius(radii.front(), plan, data);
    recipe.epsilon = radii.back();
  }
  return radii;
}

bool holds_pixels(const Plan& plan, const DataListing& data) {
  const Recipe& recipe = data.recipe;
  return !recipe.range.empty() && recipe.medium != Medium::kTable &&
         (data.has_levels() || (is_image_shaped(plan, data) && frame_in(plan, recipe).is_image()));
}

}  // namespace harrow
