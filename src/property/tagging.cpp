#include <fmt/ranges.h>

#include "property/formulas.h"
#include "property/task_property.h"

namespace harrow {
namespace {

/// Each output is a tag of its own, which holds above the cutoff. None may change.
class Tagging : public TaskProperty {
  [[nodiscard]] std::string_view name() const override { return "tags"; }

  [[nodiscard]] std::vector<size_t> settle(const OutputExample& example, TaskTerms& terms) const override {
    const auto is_list = [](const Shape& shape) { return shape.size() <= 1; };
    const size_t place = example.one_that(example.are_named ? [](const Shape&) { return true; } : +is_list,
                                          "one list of scores");
    terms.cutoff = example.cutoff_of(place, terms);
    return {place};
  }

  [[nodiscard]] std::string rule(const TaskTerms& terms) const override {
    return fmt::format("any tag changes; one holds above {:g}", terms.cutoff.value());
  }

  [[nodiscard]] Spec unsafe(const Premise& premise) const override {
    using namespace formulas;
    const double cutoff = premise.terms.of_task.cutoff.value();
    const std::vector<double> own = flatten(premise.own_answer().outputs);
    Spec spec = blank_spec(premise);
    spec.outputs = static_cast<std::uint32_t>(own.size());
    Alternatives any;
    for (std::uint32_t tag = 0; tag < own.size(); ++tag) {
      own[tag] > cutoff ? add_case(any, number(cutoff), output(tag), /*strict=*/false)
                        : add_case(any, output(tag), number(cutoff));
    }
    std::move(any).add_to(spec.formula);
    return spec;
  }

  [[nodiscard]] Explanation explain(const OutputChange& change) const override {
    const std::vector<std::int64_t> before = tags_in(flatten(change.before), change.terms);
    const std::vector<std::int64_t> after = tags_in(flatten(change.after), change.terms);
    return {fmt::format("the tags {} become {}", before, after), {{"before", before}, {"after", after}}};
  }
};

}  // namespace

std::vector<std::int64_t> tags_in(std::span<const double> scores, const TaskTerms& terms) {
  std::vector<std::int64_t> tags;
  for (std::int64_t tag = 0; tag < std::ssize(scores); ++tag) {
    if (scores[tag] > terms.cutoff.value()) tags.push_back(tag);
  }
  return tags;
}

std::unique_ptr<const Property> make_tagging() {
  return std::make_unique<Tagging>();
}

}  // namespace harrow
