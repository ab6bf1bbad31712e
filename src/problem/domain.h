#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "data/palette.h"
#include "data/raster.h"
#include "model/model.h"
#include "plan/plan.h"
#include "problem/query.h"
#include "region/grid.h"
#include "region/transform.h"

namespace harrow {

/// The inputs that may be tried for one spec on one model: its boxes, within its ball if its norm has one, as
/// the rule moves, rounds and limits them. It is immutable, so threads may share it.
class Domain {
 public:
  /// Throws InputError if the rule does not suit the spec or the model.
  Domain(std::shared_ptr<const Query> query, const Model& model, const RegionRule& rule);

  [[nodiscard]] const Query& query() const { return *query_; }
  [[nodiscard]] bool is_sound() const { return query_->origin() && query_->origin()->sample_rate > 0; }
  [[nodiscard]] bool is_text() const { return text_ != nullptr; }
  [[nodiscard]] const Frame& frame() const { return frame_; }
  /// Whether that frame is worth drawing. A table of sensor readings can have the shape of an image.
  [[nodiscard]] bool is_picture() const { return is_picture_; }
  [[nodiscard]] const Palette& palette() const { return *palette_; }

  /// The sample that the spec was made from; or else the point that its box lies around. Then transformed.
  [[nodiscard]] std::vector<double> original(const Transform& transform = {}) const;

  /// The position where a search begins: that of the ball's centre, or else the middle of any box.
  [[nodiscard]] Floats centre() const;
  /// The ball around `point`, which original() gave and `box` holds.
  [[nodiscard]] Ball ball_around(std::span<const double> point, const Box& box, Norm norm,
                                 double radius) const;
  /// For a spec from data, the first of these rising `radii` that surely holds `point`, or else its own.
  [[nodiscard]] double least_radius(std::span<const double> point, const Transform& transform,
                                    std::span<const double> radii) const;

  /// Of the image mutations. All are 0 where there are none.
  [[nodiscard]] const TransformLimits& limits() const { return limits_; }
  [[nodiscard]] bool has_transforms() const { return has_transforms_; }
  /// Whether a transform takes the box along. If not, its mutants stay in the spec's own.
  [[nodiscard]] bool moves_box() const { return moves_box_; }

  [[nodiscard]] const std::shared_ptr<const Box>& hull() const { return hull_; }
  [[nodiscard]] std::shared_ptr<const Box> box(const Disjunct& disjunct,
                                               const Transform& transform = {}) const;
  /// The box of the residuals around what original() gave for some transform.
  [[nodiscard]] std::shared_ptr<const Box> box_around(std::span<const double> transformed) const;
  /// What a finding must lie in, if that is not just the bounds that the spec writes.
  [[nodiscard]] std::shared_ptr<const Box> own_box(const Transform& transform) const;

  [[nodiscard]] bool on_grid() const { return on_grid_; }
  [[nodiscard]] Grid grid() const { return {*palette_, type_, is_sound() ? UINT16_MAX : Palette::kWhite}; }
  /// The WAV or PNG file of the nearest point of the grid; and the point that such a file holds.
  [[nodiscard]] std::string encode(std::span<const double> point) const;
  [[nodiscard]] std::vector<double> decode(const std::string& file) const;
  /// The point at `position`, in the model's own `types`, and on the grid if there is one.
  [[nodiscard]] std::vector<double> exact_point(const Box& box, std::span<const float> position,
                                                std::span<const ElementType> types) const;

  /// Whether its norm is one that the steppers do not know; and that ball, around what original() gave.
  [[nodiscard]] bool has_host_ball() const { return query_->origin() && !is_stepped(query_->origin()->norm); }
  [[nodiscard]] Ball host_ball(std::span<const double> original) const;
  /// Whether it has that or quality limits, so that a point of a box may lie outside. A text
  /// is made by edits, and so does not.
  [[nodiscard]] bool is_checked_on_host() const { return quality_.any() || (has_host_ball() && !is_text()); }
  /// How `point` does, against what original() gave; empty if it does not.
  [[nodiscard]] std::string shortfall(std::span<const double> point, std::span<const double> original) const;

  /// Why there is nothing to try; empty if there is.
  [[nodiscard]] std::string vacancy() const;

 private:
  [[nodiscard]] std::vector<double> inferred_original() const;
  [[nodiscard]] std::shared_ptr<const Box> finish(std::vector<Bound> bounds, const Disjunct& disjunct) const;
  [[nodiscard]] std::shared_ptr<const Box> with_ball(std::shared_ptr<const Box> box,
                                                     std::span<const double> centre) const;

  std::shared_ptr<const Query> query_;
  std::shared_ptr<const TextInput> text_;
  ElementType type_;
  Frame frame_;
  std::shared_ptr<const Palette> palette_;
  TransformLimits limits_;
  bool is_picture_ = false;
  bool has_transforms_ = false;
  bool moves_box_ = false;
  bool on_grid_;
  QualityLimits quality_;
  std::shared_ptr<const Box> hull_;
};

/// Whether a bound of the spec runs past 1, so that its 8-bit grid is by default the integers.
bool runs_past_one(const Query& query);

}  // namespace harrow
