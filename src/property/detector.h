#pragma once

#include <array>
#include <span>
#include <vector>

#include "property/task_property.h"

// How a detector's outputs become objects, as its makers' own code has it.
namespace harrow {

/// A box that a detector proposes, with its likeliest class.
struct Proposal {
  /// Its place among all.
  size_t index = 0;
  size_t label = 0;
  double score = 0;
  /// Left, top, right and bottom, in the model's own units.
  std::array<double, 4> box{};

  [[nodiscard]] double iou_with(const Proposal& other) const;
};

class Detector {
 public:
  /// The values of `--detector`, beside `auto`.
  static std::vector<std::string> names();
  /// See TaskProperty::settle().
  static std::vector<size_t> settle(const OutputExample& example, TaskTerms& terms);

  /// For outputs of these shapes, and `terms` that are settled.
  Detector(std::span<const Tensor> outputs, const TaskTerms& terms);

  /// Whether a box is given in shares of the image's sides, and not in pixels.
  [[nodiscard]] bool has_unit_boxes() const { return kind_ == Kind::kDetr; }

  [[nodiscard]] std::vector<Proposal> proposals(std::span<const double> outputs) const;
  /// Those that pass the cutoff and any suppression, the most confident first.
  [[nodiscard]] std::vector<Proposal> objects_among(std::vector<Proposal> proposals) const;

  [[nodiscard]] double score(std::span<const double> outputs, size_t index, size_t label) const;
  /// The likeliest after the proposal's own; that one where the outputs tell of no other.
  [[nodiscard]] size_t second_class(std::span<const double> outputs, const Proposal& one) const {
    return classes_ > 1 ? best_class(outputs, one.index, one.label) : one.label;
  }
  /// How far a score lies above the cutoff, in log odds.
  [[nodiscard]] double lead(double score) const;
  /// Adds `weight` times the gradient of that lead to `slopes`.
  void push(std::span<const double> outputs, size_t index, size_t label, double weight,
            std::span<float> slopes) const;

 private:
  enum class Kind : std::uint8_t { kDetr, kYolo5, kYolo8, kYolo10 };

  /// Of DETR: the softmax's divisor without the class `other_than`, as its logarithm.
  [[nodiscard]] double log_total(std::span<const double> outputs, size_t index, size_t other_than) const;
  [[nodiscard]] size_t best_class(std::span<const double> outputs, size_t index,
                                  size_t other_than = SIZE_MAX) const;
  /// Where a class's score lies among the outputs.
  [[nodiscard]] size_t place_of(size_t index, size_t label) const;

  Kind kind_;
  double cutoff_;
  std::optional<double> nms_iou_;
  /// Of the first output. DETR has its boxes in a second.
  ScoreGrid grid_;
  /// Those of objects that have a score of their own.
  size_t classes_ = 0;
};

}  // namespace harrow
