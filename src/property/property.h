#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/ort/replayer.h"
#include "property/terms.h"
#include "region/input_space.h"
#include "spec/spec.h"

namespace harrow {

/// The outputs of one network.
struct Scores {
  std::uint32_t count = 0;
  /// A property that compares values speaks of these alone.
  std::vector<std::uint32_t> chosen;
  /// With one, the last score alone decides: class 1 lies above it. A single score must have one.
  std::optional<double> cutoff;

  [[nodiscard]] std::int64_t classes() const { return std::max<std::int64_t>(count, 2); }
  [[nodiscard]] std::int64_t class_of(std::span<const double> values) const;
};

/// What is known of a row before its property is. Its methods throw InputError.
struct Premise {
  const PropertyTerms& terms;
  const InputSpace& space;
  Scores scores;
  /// In the data's own units, and how far each value may move. Empty for a box.
  std::span<const double> sample;
  double reach = 0;
  /// The class that the sample must keep, for a property that keeps_label().
  std::int64_t label = -1;
  /// Loads the model, which not every property needs.
  std::function<const Replayer&()> model;
  /// For messages.
  std::string place;

  /// That of the model's input, where each sample has its own.
  Shape shape;
  /// Once it has been asked for.
  mutable std::shared_ptr<const Answer> answer;

  /// The sample as the model takes it, and the model's answer there, which is finite.
  [[nodiscard]] std::vector<double> point() const { return space.normalized({sample.begin(), sample.end()}); }
  [[nodiscard]] const Answer& own_answer() const;
  [[nodiscard]] Extent extent() const { return sample.empty() ? space.whole() : space.around(sample, reach); }
};

/// A kind of property: what counts as broken. It has no state, so all rows share it.
class Property {
 public:
  Property() = default;
  Property(const Property&) = delete;
  Property& operator=(const Property&) = delete;
  virtual ~Property() = default;

  /// See PropertyTerms::kind().
  [[nodiscard]] virtual std::string_view name() const = 0;

  /// Whether options of its own ask for it. If not, `--property` does, by its name.
  [[nodiscard]] virtual bool has_terms() const { return false; }
  /// Whether the outputs are one list of classes to it, and not just values.
  [[nodiscard]] virtual bool reads_classes(const PropertyTerms& /*terms*/) const { return false; }
  /// Whether each sample has a class to keep. One that the model gets wrong is then not searched.
  [[nodiscard]] virtual bool keeps_label() const { return false; }
  /// How many rows of inputs a finding has.
  [[nodiscard]] virtual size_t rows() const { return 1; }

  /// The formula that holds where the row is broken; see property/formulas.h. The search climbs its margin,
  /// and the oracle checks it exactly. Throws InputError.
  [[nodiscard]] virtual Spec unsafe(const Premise& premise) const = 0;
};

/// Throws InputError if there is no such kind.
const Property& property_of(const PropertyTerms& terms);

/// The values of `--property`.
std::vector<std::string> properties_without_terms();

/// Makes one more kind known, before any search begins.
void add_property(std::unique_ptr<const Property> property);

// Each of these is one file.
std::unique_ptr<const Property> make_robustness();
std::unique_ptr<const Property> make_output_bounds();
std::unique_ptr<const Property> make_agreement();
std::unique_ptr<const Property> make_fairness();
std::unique_ptr<const Property> make_monotonicity();

}  // namespace harrow
