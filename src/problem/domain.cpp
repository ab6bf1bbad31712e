#include "problem/domain.h"

#include <algorithm>
#include <cmath>

#include "data/distances.h"
#include "problem/strategy_defaults.h"
#include "support/error.h"

namespace harrow {
namespace {

/// In levels: more than float32 takes off an 8-bit value.
constexpr double kLevelRounding = 1e-3;

Shape input_shape(const Model& model) {
  const Shape& first = model.networks[0].inputs[0].shape;
  return element_count(first) == model.input_count() ? first : Shape{};
}

/// Whole numbers are values of any real type too.
ElementType type_of(const Model& model) {
  const auto real = std::ranges::find_if(model.input_types, is_real);
  return real != model.input_types.end() ? *real : model.input_types.at(0);
}

/// A spec in normalized units lies outside the limits of a `.nnet` file, which would clip all of it to one
/// value.
void check_input_limits(const Box& box, const Model& model) {
  const std::vector<std::pair<double, double>>& limits = model.networks[0].file.input_limits;
  for (const Bound& bound : std::span(*box.exact).first(std::min(limits.size(), box.exact->size()))) {
    const auto [least, most] = limits[bound.input];
    if (bound.low > bound.high || (bound.low <= most && bound.high >= least)) continue;
    reject(model.name(),
           "it takes input {} from {} to {}, and the spec has it from {} to {}; if the spec is in normalized "
           "units, give --no-nnet-scaling",
           bound.input, least, most, bound.low, bound.high);
  }
}

std::pair<double, double> extent_of(const Box& box) {
  if (box.lower.empty()) return {0, 1};
  return {std::ranges::min(box.lower), std::ranges::max(box.upper)};
}

Palette palette_of_data(const Origin& origin, bool on_grid) {
  const Recipe& recipe = origin.recipe;
  const auto with_range = [&](double low, double high) {
    return Palette(low, high, recipe.mean, recipe.deviation, origin.sample.size(), recipe.channels_last);
  };
  if (!recipe.range.empty()) return with_range(recipe.range[0], recipe.range[1]);
  if (on_grid) return with_range(0, Palette::kWhite);
  const auto [low, high] = std::ranges::minmax(with_range(0, 1).shades(origin.sample));
  return with_range(low, high);
}

Palette palette_of(const SpecPlan& plan, const Model& model, const Options& options) {
  const bool on_grid = options.grid == "u8";
  if (plan.origin()) return palette_of_data(*plan.origin(), on_grid);
  auto [low, high] = extent_of(*plan.hull());
  if (!options.range.empty()) {
    std::tie(low, high) = std::pair(options.range[0], options.range[1]);
  } else if (!options.mean.empty() || !options.deviation.empty() ||
             (!runs_past_one(plan) && (on_grid || low >= 0))) {
    std::tie(low, high) = std::pair(0, 1);
  } else if (on_grid) {
    std::tie(low, high) = std::pair(0, Palette::kWhite);
  }
  const Shape shape = input_shape(model).empty() ? Shape{model.input_count()} : input_shape(model);
  const bool last = has_channels_last(shape, options.layout);
  return {low,
          high,
          for_channels(options.mean, 0, "--mean", shape, last),
          for_channels(options.deviation, 1, "--std", shape, last),
          plan.spec().inputs,
          last};
}

bool shows_picture(const SpecPlan& plan, const Model& model, const Frame& frame, const Options& options) {
  const bool is_stated = options.grid != "none" || options.layout != "auto" || !options.mean.empty() ||
                         !options.deviation.empty() || options.min_psnr || options.min_ssim;
  const auto [low, high] = extent_of(*plan.hull());
  return is_stated || (frame.channels == 3 && !is_flat(input_shape(model))) ||
         (plan.label() != kNoLabel && low >= 0 && high <= Palette::kWhite) ||
         (plan.origin() && plan.origin()->recipe.array.empty());
}

/// Whether `point` meets the bounds of a sample's spec at `radius`. Most findings lie right on them.
bool lies_in_box(std::span<const double> point, const Origin& origin, double radius) {
  const Recipe& recipe = origin.recipe;
  const double rounding = recipe.mean.empty() && recipe.deviation.empty() ? 0 : 1e-12;
  for (size_t i = 0; i < point.size(); ++i) {
    double reach = recipe.deviation.empty()
                       ? radius
                       : radius / entry_for(recipe.deviation, i, point.size(), recipe.channels_last);
    reach -= rounding * (1 + std::abs(origin.sample[i]) + reach);
    if (point[i] < origin.sample[i] - reach || point[i] > origin.sample[i] + reach) return false;
  }
  return true;
}

}  // namespace

bool runs_past_one(const SpecPlan& plan) {
  return extent_of(*plan.hull()).second > 1;
}

Domain::Domain(std::shared_ptr<const SpecPlan> plan, const Model& model, const Options& options)
    : plan_(std::move(plan)),
      type_(type_of(model)),
      frame_(options.layout == "flat" || !plan_->spec().input_names.empty()
                 ? Frame{}
                 : frame_of(input_shape(model), has_channels_last(input_shape(model), options.layout))),
      palette_(palette_of(*plan_, model, options)),
      on_grid_(options.grid == "u8"),
      min_psnr_(options.min_psnr),
      min_ssim_(options.min_ssim),
      hull_(on_grid_ ? finish(*plan_->hull()->exact, plan_->hull()->disjunct) : plan_->hull()) {
  check_input_limits(*plan_->hull(), model);
  const bool asked = options.transforms != "auto";
  const TransformLimits limits = TransformLimits::parse(asked                     ? options.transforms
                                                        : mutates_images(options) ? "all"
                                                                                  : "none");
  moves_box_ = asked && plan_->origin() && !limits.free().empty();
  if (!frame_.is_image() && (min_ssim_ || moves_box_))
    reject(model.name(), "{} needs an input that is an image; check --layout",
           min_ssim_ ? "--min-ssim" : "--transforms");
  if (frame_.is_image() && plan_->disjuncts().share_one_box() && hull_->constraints.empty()) limits_ = limits;
  has_transforms_ = !limits_.free().empty();
  is_picture_ = frame_.is_image() && (has_transforms_ || shows_picture(*plan_, model, frame_, options));
  if (const std::optional<Origin>& origin = plan_->origin()) hull_ = with_ball(hull_, origin->sample);
}

Floats Domain::centre() const {
  if (!hull_->ball) return plan_->centre();
  std::vector<float> position(hull_->lower.size());
  for (size_t i = 0; i < position.size(); ++i)
    position[i] = position_of(hull_->ball->centre[i], hull_->lower[i], hull_->upper[i]);
  return share(std::move(position));
}

Ball Domain::ball_around(std::span<const double> point, const Box& box, Norm norm, double radius) const {
  Ball ball{norm, radius, {point.begin(), point.end()}, std::vector<float>(point.size())};
  const std::optional<Origin>& origin = plan_->origin();
  for (size_t i = 0; i < point.size(); ++i) {
    const double weight =
        origin ? entry_for(origin->recipe.deviation, i, point.size(), origin->recipe.channels_last)
               : palette_.range() / palette_.span(i);
    ball.weights[i] = std::isnormal(weight) ? static_cast<float>(weight) : 1;
    if (norm == Norm::kLinf) continue;
    // The other norms add up, so an input that stays must lie at the centre exactly.
    double& centre = ball.centre[i];
    const double level = Palette::kWhite * palette_.shade(i, centre);
    if (on_grid_ && std::abs(level - std::round(level)) < kLevelRounding)
      centre = palette_.value_of_level(i, std::round(level));
    centre = nearest_value(type_, centre);
    const Bound& bound = (*box.exact)[i];
    if (centre < bound.low) centre = value_above(type_, bound.low);
    if (centre > bound.high) centre = value_below(type_, bound.high);
  }
  return ball;
}

std::shared_ptr<const Box> Domain::with_ball(std::shared_ptr<const Box> box,
                                             std::span<const double> centre) const {
  const Recipe& recipe = plan_->origin().value().recipe;
  if (recipe.norm == Norm::kLinf) return box;
  auto rounded = std::make_shared<Box>(*box);
  rounded->ball = std::make_shared<const Ball>(ball_around(centre, *box, recipe.norm, recipe.epsilon));
  return rounded;
}

double Domain::least_radius(std::span<const double> point, const Transform& transform,
                            std::span<const double> radii) const {
  const std::optional<Origin>& origin = plan_->origin();
  if (!origin) return 0;
  const Transform applied = moves_box_ ? transform : Transform{};
  for (const double radius : radii) {
    if (radius >= origin->recipe.epsilon) break;
    if (origin->recipe.norm == Norm::kLinf && applied.is_identity()) {
      if (lies_in_box(point, *origin, radius)) return radius;
      continue;
    }
    const Ball ball = ball_around(original(applied), *box({}, applied), origin->recipe.norm, radius);
    if (ball.distance_to(point) <= ball.inner_radius()) return radius;
  }
  return origin->recipe.epsilon;
}

std::vector<double> Domain::original(const Transform& transform) const {
  std::vector<double> point = plan_->origin() ? plan_->origin()->sample : inferred_original();
  if (transform.is_identity()) return point;
  const std::vector<double> shades = transformed(palette_.shades(point), frame_, transform);
  for (size_t i = 0; i < point.size(); ++i) {
    point[i] = on_grid_ ? palette_.value_of_level(i, std::round(Palette::kWhite * shades[i]))
                        : palette_.value(i, shades[i]);
    if (!moves_box_) point[i] = std::clamp<double>(point[i], hull_->lower[i], hull_->upper[i]);
  }
  return point;
}

/// The centre, except in an image whose box was cut off at black or white: a pixel there lies as far from its
/// other bound as those of its channel that were not cut off.
std::vector<double> Domain::inferred_original() const {
  const Box& box = *plan_->hull();
  const std::vector<float> centre = point_in(box, *plan_->centre());
  std::vector<double> point(centre.begin(), centre.end());
  if (!frame_.is_image() || !box.constraints.empty()) return point;
  struct Channel {
    double black = kInfinity, white = -kInfinity, radius = 0;
  };
  std::vector<Channel> channels(frame_.channels);
  for (size_t i = 0; i < point.size(); ++i) {
    Channel& channel = channels[frame_.channel_of(i)];
    channel = {std::min<double>(channel.black, box.lower[i]), std::max<double>(channel.white, box.upper[i]),
               std::max(channel.radius, box.upper[i] / 2.0 - box.lower[i] / 2.0)};
  }
  for (size_t i = 0; i < point.size(); ++i) {
    const Channel& channel = channels[frame_.channel_of(i)];
    if (box.lower[i] == channel.black) {
      point[i] = std::max<double>(box.lower[i], box.upper[i] - channel.radius);
    } else if (box.upper[i] == channel.white) {
      point[i] = std::min<double>(box.upper[i], box.lower[i] + channel.radius);
    }
  }
  return point;
}

std::shared_ptr<const Box> Domain::box(const Disjunct& disjunct, const Transform& transform) const {
  if (!transform.is_identity()) return box_around(original(transform));
  if (plan_->disjuncts().share_one_box()) return hull_;
  const std::shared_ptr<const Box> written = plan_->box(disjunct);
  return on_grid_ ? finish(*written->exact, disjunct) : written;
}

std::shared_ptr<const Box> Domain::box_around(std::span<const double> transformed) const {
  std::vector<Bound> bounds = *plan_->hull()->exact;
  if (!moves_box_) {  // the part of the box that is no farther from the new image than the box reaches
    const std::vector<double> before = original();
    for (Bound& bound : bounds) {
      const double reach = std::max(before[bound.input] - bound.low, bound.high - before[bound.input]);
      bound.low = std::max(bound.low, transformed[bound.input] - reach);
      bound.high = std::min(bound.high, transformed[bound.input] + reach);
    }
    Box part = *finish(std::move(bounds), hull_->disjunct);
    part.ball = hull_->ball;
    return std::make_shared<const Box>(std::move(part));
  }
  const Recipe& recipe = plan_->origin()->recipe;
  for (Bound& bound : bounds) {
    const size_t i = bound.input;
    const double reach = recipe.reach() / palette_.range() * palette_.span(i);
    bound.low = std::max(transformed[i] - reach, recipe.range.empty() ? -kInfinity : palette_.value(i, 0));
    bound.high = std::min(transformed[i] + reach, recipe.range.empty() ? kInfinity : palette_.value(i, 1));
  }
  return with_ball(finish(std::move(bounds), hull_->disjunct), transformed);
}

std::shared_ptr<const Box> Domain::own_box(const Transform& transform) const {
  if (moves_box_) return box({}, transform);
  return (on_grid_ && plan_->origin()) || hull_->ball ? hull_ : nullptr;
}

std::shared_ptr<const Box> Domain::finish(std::vector<Bound> bounds, const Disjunct& disjunct) const {
  for (size_t i = 0; i < bounds.size() && on_grid_; ++i) snap(bounds[i]);
  return std::make_shared<const Box>(box_with(std::move(bounds), disjunct));
}

/// Moves both ends inward to the grid. The bounds of a spec made from data are Harrow's own arithmetic, so a
/// level that misses them by a rounding error is inside.
void Domain::snap(Bound& bound) const {
  const auto level_at = [&](double value) { return Palette::kWhite * palette_.shade(bound.input, value); };
  const auto value_of = [&](double level) {
    return nearest_value(type_, palette_.value_of_level(bound.input, level));
  };
  const auto is_inside = [&](double level) {
    const double value = value_of(level);
    return plan_->origin() ||
           judge(Bound{0, bound.strict, bound.low, bound.high}, {{&value, 1}, {}, {&type_, 1}}).holds;
  };
  double first = std::max(std::ceil(level_at(bound.low) - kLevelRounding), 0.0);
  double last = std::min(std::floor(level_at(bound.high) + kLevelRounding), Palette::kWhite);
  if (first <= last && !is_inside(first)) ++first;
  if (first <= last && !is_inside(last)) --last;
  bound = first <= last ? Bound{bound.input, false, value_of(first), value_of(last)}
                        : Bound{bound.input, false, std::nextafter(bound.low, kInfinity), bound.low};
}

Levels Domain::nearest_levels(std::span<const double> point) const {
  Levels levels(point.size());
  for (size_t i = 0; i < point.size(); ++i)
    levels[i] = static_cast<std::uint8_t>(
        nearest_value(ElementType::kUint8, Palette::kWhite * palette_.shade(i, point[i])));
  return levels;
}

std::vector<double> Domain::point_of(const Levels& levels) const {
  std::vector<double> point(levels.size());
  for (size_t i = 0; i < point.size(); ++i)
    point[i] = nearest_value(type_, palette_.value_of_level(i, levels[i]));
  return point;
}

std::vector<double> Domain::exact_point(const Box& box, std::span<const float> position,
                                        std::span<const ElementType> types) const {
  std::vector<double> point = exact_point_in(box, position, types);
  if (!on_grid_) return point;
  const auto round = [&](const std::vector<double>& near) { return point_of(nearest_levels(near)); };
  return box.ball ? box.ball->fit(point, round) : round(point);
}

std::string Domain::shortfall(std::span<const double> point, std::span<const double> original) const {
  const std::vector<double> shades = palette_.shades(point);
  const std::vector<double> before = palette_.shades(original);
  if (const double psnr = distances_between(shades, before).psnr; min_psnr_ && psnr < *min_psnr_)
    return fmt::format("its PSNR of {:.4g} dB is below --min-psnr", psnr);
  if (const double similarity = min_ssim_ ? ssim(shades, before, frame_) : 1;
      similarity < min_ssim_.value_or(0))
    return fmt::format("its SSIM of {:.4g} is below --min-ssim", similarity);
  return "";
}

std::string Domain::vacancy() const {
  if (plan_->has_targets() && plan_->targets().empty()) return "it allows every class in --target";
  if (plan_->is_vacuous()) return "its bounds leave no input to try";
  if (!hull_->empty) return "";
  const Bound& bound = (*plan_->hull()->exact)[std::ranges::find_if(*hull_->exact, [](const Bound& snapped) {
                                                 return snapped.low > snapped.high;
                                               })->input];
  return fmt::format(
      "its box has no point of the 8-bit grid, which misses input {} from {} to {}; if the inputs "
      "are normalized, give --mean and --std",
      bound.input, bound.low, bound.high);
}

}  // namespace harrow
