#include "problem/domain.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "data/sound.h"
#include "model/text_input.h"
#include "region/distances.h"
#include "support/error.h"
#include "support/unicode.h"

namespace harrow {
namespace {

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
  if (limits.empty()) return;
  for (const Bound& bound : std::span(box.exact()).first(std::min(limits.size(), box.exact().size()))) {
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

std::shared_ptr<const Palette> palette_of_data(const Origin& origin, bool on_grid) {
  const InputSpace& space = *origin.space;
  if (space.is_bounded() && origin.rows == 1) return space.own_palette();
  auto [low, high] = std::pair(space.range().low, space.range().high);
  if (!space.is_bounded()) {
    std::vector<double> values = origin.sample;
    std::ranges::replace(values, kMissing, 0.0);
    const auto [least, most] = std::ranges::minmax(values);
    std::tie(low, high) = on_grid ? std::pair(0.0, Palette::kWhite) : std::pair(least, most);
  }
  return std::make_shared<const Palette>(space.palette(low, high, origin.rows));
}

std::shared_ptr<const Palette> palette_of(const Query& query, const Model& model, const RegionRule& rule) {
  const bool on_grid = rule.on_grid;
  if (query.origin()) return palette_of_data(*query.origin(), on_grid);
  auto [low, high] = extent_of(*query.hull());
  if (!rule.range.empty()) {
    std::tie(low, high) = std::pair(rule.range[0], rule.range[1]);
  } else if (!rule.mean.empty() || !rule.deviation.empty() ||
             (!runs_past_one(query) && (on_grid || low >= 0))) {
    std::tie(low, high) = std::pair(0, 1);
  } else if (on_grid) {
    std::tie(low, high) = std::pair(0, Palette::kWhite);
  }
  const Shape shape = input_shape(model).empty() ? Shape{model.input_count()} : input_shape(model);
  const bool last = has_channels_last(shape, rule.layout);
  return std::make_shared<const Palette>(low, high, for_channels(rule.mean, 0, "--mean", shape, last),
                                         for_channels(rule.deviation, 1, "--std", shape, last),
                                         query.spec().inputs, last);
}

bool shows_picture(const Query& query, const Model& model, const Frame& frame, const RegionRule& rule) {
  const bool is_stated = rule.on_grid || rule.layout != Layout::kAuto || !rule.mean.empty() ||
                         !rule.deviation.empty() || rule.quality.any();
  if (is_stated || (frame.channels == 3 && !is_flat(input_shape(model))) ||
      (query.origin() && query.origin()->is_image_file))
    return true;
  const auto [low, high] = extent_of(*query.hull());
  return query.label() != kNoLabel && low >= 0 && high <= Palette::kWhite;
}

/// Whether `point` meets the bounds of a sample's spec at `radius`. Most findings lie right on them.
bool lies_in_box(std::span<const double> point, const Origin& origin, double radius) {
  constexpr double kRounding = 1e-12;
  const std::vector<double> sample = origin.point();
  for (size_t i = 0; i < point.size(); ++i) {
    double reach = radius / origin.space->deviation_of(i);
    reach -= kRounding * (1 + std::abs(sample[i]) + reach);
    if (point[i] < sample[i] - reach || point[i] > sample[i] + reach) return false;
  }
  return true;
}

}  // namespace

bool runs_past_one(const Query& query) {
  return extent_of(*query.hull()).second > 1;
}

Domain::Domain(std::shared_ptr<const Query> query, const Model& model, const RegionRule& rule)
    : query_(std::move(query)),
      text_(model.networks[0].text),
      type_(type_of(model)),
      frame_(rule.layout == Layout::kFlat || is_sound() || is_text() || !query_->spec().input_names.empty()
                 ? Frame{}
                 : frame_of(input_shape(model), has_channels_last(input_shape(model), rule.layout),
                            rule.is_bgr)),
      palette_(palette_of(*query_, model, rule)),
      on_grid_(rule.on_grid || is_sound()),
      quality_(rule.quality),
      hull_(on_grid_ ? finish(query_->hull()->exact(), query_->hull()->disjunct) : query_->hull()) {
  check_input_limits(*query_->hull(), model);
  moves_box_ = rule.has_own_transforms && query_->origin() && !rule.transforms.free().empty();
  if (!frame_.is_image() && (quality_.min_ssim || moves_box_))
    reject(model.name(), "{} needs an input that is an image; check --layout",
           quality_.min_ssim ? "--min-ssim" : "--transforms");
  if (frame_.is_image() && query_->disjuncts().share_one_box() && hull_->constraints.empty())
    limits_ = rule.transforms;
  has_transforms_ = !limits_.free().empty();
  is_picture_ = frame_.is_image() && (has_transforms_ || shows_picture(*query_, model, frame_, rule));
  if (query_->origin() && query_->origin()->norm != Norm::kLinf) hull_ = with_ball(hull_, original());
}

Floats Domain::centre() const {
  if (!hull_->ball && !is_text()) return query_->centre();
  const std::vector<double>& point = is_text() ? query_->origin().value().sample : hull_->ball->centre;
  std::vector<float> position(point.size());
  for (size_t i = 0; i < position.size(); ++i)
    position[i] = position_of(point[i], hull_->lower[i], hull_->upper[i]);
  return share(std::move(position));
}

std::string Domain::encode(std::span<const double> point) const {
  if (!is_sound()) return encode_png(grid().nearest_levels(point), frame_);
  return encode_wav({query_->origin().value().sample_rate, {point.begin(), point.end()}});
}

std::vector<double> Domain::decode(const std::string& file) const {
  if (!is_sound()) return grid().point_of(decode_levels(file, frame_, query_->spec().inputs));
  return decode_sound(file, "a finding").values;
}

Ball Domain::ball_around(std::span<const double> point, const Box& box, Norm norm, double radius) const {
  Ball ball{norm, radius, {point.begin(), point.end()}, std::vector<float>(point.size())};
  const std::optional<Origin>& origin = query_->origin();
  for (size_t i = 0; i < point.size(); ++i) {
    const double weight = origin ? origin->space->deviation_of(i) : palette_->range() / palette_->span(i);
    ball.weights[i] = std::isnormal(weight) ? static_cast<float>(weight) : 1;
    if (norm == Norm::kLinf) continue;
    // The other norms add up, so an input that stays must lie at the centre exactly.
    double& centre = ball.centre[i];
    centre = nearest_value(type_, on_grid_ ? grid().settled(i, centre) : centre);
    const Bound& bound = box.exact()[i];
    if (centre < bound.low) centre = value_above(type_, bound.low);
    if (centre > bound.high) centre = value_below(type_, bound.high);
  }
  return ball;
}

std::shared_ptr<const Box> Domain::with_ball(std::shared_ptr<const Box> box,
                                             std::span<const double> centre) const {
  const Origin& origin = query_->origin().value();
  if (origin.norm == Norm::kLinf || has_host_ball()) return box;
  auto rounded = std::make_shared<Box>(*box);
  rounded->ball = std::make_shared<const Ball>(ball_around(centre, *box, origin.norm, origin.radius));
  return rounded;
}

Ball Domain::host_ball(std::span<const double> original) const {
  const Origin& origin = query_->origin().value();
  return ball_around(original, moves_box_ ? *box_around(original) : *hull_, origin.norm, origin.radius);
}

double Domain::least_radius(std::span<const double> point, const Transform& transform,
                            std::span<const double> radii) const {
  const std::optional<Origin>& origin = query_->origin();
  if (!origin) return 0;
  const Transform applied = moves_box_ ? transform : Transform{};
  for (const double radius : radii) {
    if (radius >= origin->radius) break;
    if (origin->norm == Norm::kLinf && applied.is_identity()) {
      if (lies_in_box(point, *origin, radius)) return radius;
      continue;
    }
    const Ball ball = ball_around(original(applied), *box({}, applied), origin->norm, radius);
    if (ball.distance_to(point) <= ball.inner_radius()) return radius;
  }
  return origin->radius;
}

std::vector<double> Domain::original(const Transform& transform) const {
  std::vector<double> point = query_->origin() ? query_->origin()->point() : inferred_original();
  if (transform.is_identity()) return point;
  const std::vector<double> shades = transformed(palette_->shades(point), frame_, transform);
  for (size_t i = 0; i < point.size(); ++i) {
    point[i] = on_grid_ ? palette_->value_of_level(i, std::round(Palette::kWhite * shades[i]))
                        : palette_->value(i, shades[i]);
    if (!moves_box_) point[i] = std::clamp<double>(point[i], hull_->lower[i], hull_->upper[i]);
  }
  return point;
}

/// The centre, except in an image whose box was cut off at black or white: a pixel there lies as far from its
/// other bound as those of its channel that were not cut off.
std::vector<double> Domain::inferred_original() const {
  const Box& box = *query_->hull();
  const std::vector<float> centre = point_in(box, *query_->centre());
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
  if (query_->disjuncts().share_one_box()) return hull_;
  const std::shared_ptr<const Box> written = query_->box(disjunct);
  return on_grid_ ? finish(written->exact(), disjunct) : written;
}

std::shared_ptr<const Box> Domain::box_around(std::span<const double> transformed) const {
  std::vector<Bound> bounds = query_->hull()->exact();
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
  const Origin& origin = query_->origin().value();
  const bool is_bounded = origin.space->is_bounded();
  for (Bound& bound : bounds) {
    const size_t i = bound.input;
    const double reach = origin.reach() / palette_->range() * palette_->span(i);
    bound.low = std::max(transformed[i] - reach, is_bounded ? palette_->value(i, 0) : -kInfinity);
    bound.high = std::min(transformed[i] + reach, is_bounded ? palette_->value(i, 1) : kInfinity);
  }
  return with_ball(finish(std::move(bounds), hull_->disjunct), transformed);
}

std::shared_ptr<const Box> Domain::own_box(const Transform& transform) const {
  if (moves_box_) return box({}, transform);
  return (on_grid_ && query_->origin()) || hull_->ball || query_->is_unbounded() ? hull_ : nullptr;
}

std::shared_ptr<const Box> Domain::finish(std::vector<Bound> bounds, const Disjunct& disjunct) const {
  for (size_t i = 0; i < bounds.size() && on_grid_; ++i)
    bounds[i] = grid().snapped(bounds[i], /*is_computed=*/query_->origin().has_value());
  return std::make_shared<const Box>(box_with(std::move(bounds), disjunct));
}

std::vector<double> Domain::exact_point(const Box& box, std::span<const float> position,
                                        std::span<const ElementType> types) const {
  std::vector<double> point = exact_point_in(box, position, types);
  if (!on_grid_) return point;
  const auto round = [&](const std::vector<double>& near) { return grid().nearest(near); };
  return box.ball ? box.ball->fit(point, round) : round(point);
}

std::string Domain::shortfall(std::span<const double> point, std::span<const double> original) const {
  if (std::string excess = has_host_ball() ? host_ball(original).excess_of(point) : ""; !excess.empty())
    return excess;
  if (is_text()) {
    const std::vector<Tokens> both = text_->tokens_of(std::array{text_at(point), text_at(original)});
    const Tokenizer& tokenizer = text_->tokenizer();
    return tokenizer.special_among(both[0].ids) == tokenizer.special_among(both[1].ids)
               ? ""
               : "it changes a special token";
  }
  return quality_.any() ? quality_.shortfall(palette_->shades(point), palette_->shades(original), frame_)
                        : "";
}

std::string Domain::vacancy() const {
  if (query_->has_targets() && query_->targets().empty()) return "it allows every class in --target";
  if (query_->is_vacuous()) return "its bounds leave no input to try";
  if (!hull_->empty) return "";
  const Bound& bound =
      (query_->hull()->exact())[std::ranges::find_if(hull_->exact(), [](const Bound& snapped) {
                                  return snapped.low > snapped.high;
                                })->input];
  if (is_sound()) return fmt::format("its box has no 16-bit value at place {}", bound.input);
  return fmt::format(
      "its box has no point of the 8-bit grid, which misses input {} from {} to {}; if the inputs are "
      "normalized, give --mean and --std",
      bound.input, bound.low, bound.high);
}

}  // namespace harrow
