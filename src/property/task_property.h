#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "data/frame.h"
#include "property/property.h"
#include "support/json.h"

namespace harrow {

/// What a model gives for one sample, from which a task learns how to read it. Its methods throw InputError.
struct OutputExample {
  /// For messages.
  std::string model;
  std::span<const Output> outputs;
  std::span<const Tensor> values;
  /// The user has chosen them, with `--outputs`.
  bool are_named = false;
  /// Of the input, if that is an image. And its sizes without the channels, of which a volume has three.
  Frame frame;
  Shape input_sides;
  /// How many classes the user has named.
  size_t named_classes = 0;
  /// Whether an output lies from 0 to 1 for other samples too.
  std::function<bool(size_t place)> stays_within_unit;

  /// Its shape for a sample of another size, if there is any such.
  std::function<Shape(size_t place)> other_shape;

  /// Where either end of its shape may have the classes: whether the last has. Those stay as sizes change.
  [[nodiscard]] bool has_classes_last(size_t place, bool usually) const;
  /// The places of the outputs with scores whose shape `fits`, without its axes of size 1.
  [[nodiscard]] std::vector<size_t> all_that(const std::function<bool(const Shape&)>& fits) const;
  /// The only such. It is to hold what `wanted` says.
  [[nodiscard]] size_t one_that(const std::function<bool(const Shape&)>& fits, const char* wanted) const;
  [[noreturn]] void refuse(const char* wanted) const;
  /// Above which an output of independent scores says yes.
  [[nodiscard]] double cutoff_of(size_t place, const TaskTerms& terms) const;
};

/// The model's outputs for a sample, and for a finding.
struct OutputChange {
  const TaskTerms& terms;
  std::span<const Tensor> before, after;
  Frame frame;
};

struct Explanation {
  /// See Finding::answer.
  std::string answer;
  /// The detail `task`, and further ones; see docs/store.md.
  nlohmann::json facts;
  std::vector<Tensor> details;
};

/// The property that `--task` names: the model's answer stays what it is for the sample.
class TaskProperty : public Property {
 public:
  [[nodiscard]] bool has_terms() const final { return true; }

  /// Completes `terms`, and returns the places of the outputs that it reads. Throws InputError.
  [[nodiscard]] virtual std::vector<size_t> settle(const OutputExample& example, TaskTerms& terms) const = 0;
  /// For the user: when a row is broken.
  [[nodiscard]] virtual std::string rule(const TaskTerms& terms) const = 0;
  [[nodiscard]] virtual Explanation explain(const OutputChange& change) const = 0;

  /// If `outputs` hold no answer, as those for misread data often do: what the model does. Else empty.
  [[nodiscard]] virtual std::string blankness(std::span<const Tensor> /*outputs*/,
                                              const TaskTerms& /*terms*/) const {
    return "";
  }
  /// Whether an image keeps its own size and proportions, where the model leaves them open.
  [[nodiscard]] virtual bool sees_whole_images() const { return false; }

 protected:
  /// For unsafe().
  static Spec spec_with(const Premise& premise, TaskMargin::Function margin);
};

/// Null for a property that is no task.
const TaskProperty* task_of(const PropertyTerms& terms);

/// The values of `--task`, beside `auto`.
std::vector<std::string> task_names();

/// The values of `--events`.
std::vector<std::string> detection_events();

/// The places of the tags that hold.
std::vector<std::int64_t> tags_in(std::span<const double> scores, const TaskTerms& terms);

/// An output with a score for each class at each place, such as a pixel or a frame of sound.
struct ScoreGrid {
  size_t places = 0;
  size_t classes = 0;
  bool classes_last = false;

  [[nodiscard]] size_t index(size_t place, size_t label) const {
    return classes_last ? place * classes + label : label * places + place;
  }
  /// The first class with the highest score there, apart from `other_than`.
  [[nodiscard]] size_t best(std::span<const double> scores, size_t place, size_t other_than = SIZE_MAX) const;
};

// Each of these is one file.
std::unique_ptr<const Property> make_tagging();
std::unique_ptr<const Property> make_segmentation();
std::unique_ptr<const Property> make_embedding();
std::unique_ptr<const Property> make_detection();
std::unique_ptr<const Property> make_transcription();
std::unique_ptr<const Property> make_own_margin();

}  // namespace harrow
