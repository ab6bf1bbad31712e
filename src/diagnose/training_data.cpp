#include "diagnose/training_data.h"

#include "diagnose/diagnose.h"
#include "problem/data_rows.h"
#include "problem/input_cache.h"
#include "support/error.h"

namespace harrow {

Examples read_training_data(const std::filesystem::path& data, const std::filesystem::path& labels,
                            const Instance& row, const Domain& domain, Options rules) {
  rules.model = row.onnx_path;
  rules.data = data;
  rules.target = rules.disjuncts = "";
  rules.labels = labels;
  rules.epsilon = 1;  // only the samples are used, so any box will do
  if (const std::optional<Origin>& origin = domain.plan().origin()) {
    if (origin->recipe.resize > 0) rules.resize = origin->recipe.resize;
    if (origin->recipe.cubic) rules.interpolation = "bicubic";
  } else if (rules.range.empty() && rules.mean.empty() && rules.deviation.empty() &&
             runs_past_one(domain.plan())) {
    rules.range = {0, Palette::kWhite};
  }
  std::map<std::int64_t, std::vector<Instance>> classes;
  Rows rows = rows_of(rules);
  for (Instance& sample : rows.instances)
    classes[Recipe::parse(sample.recipe, sample.vnnlib).label].push_back(std::move(sample));
  if (classes.contains(Recipe::kOwnAnswer)) reject(data.string(), "training data needs labels");
  const size_t each = std::max<size_t>(affordable_examples(domain.plan().spec().inputs) / classes.size(), 1);
  InputCache cache(rules);
  Examples examples;
  for (const auto& [label, samples] : classes) {
    examples.counts[label] = std::ssize(samples);
    for (const Instance& sample : thinned(samples, each))
      examples.add(cache.spec_of(sample)->origin().value().sample, label);
  }
  return examples;
}

}  // namespace harrow
