#include "diagnose/training_data.h"

#include "diagnose/diagnose.h"
#include "problem/data_rows.h"
#include "problem/input_cache.h"
#include "support/error.h"

namespace harrow {

Examples read_training_data(const std::filesystem::path& data, const std::filesystem::path& labels,
                            const Instance& row, const Domain& domain, Plan rules) {
  rules.source.model = row.onnx_path;
  rules.source.data = data;
  rules.source.labels = labels;
  rules.property.classes = rules.property.disjuncts = {};
  RegionRule& region = rules.region;

  if (!row.recipe.empty()) {
    const Recipe recipe = recipe_of(row);
    if (recipe.resize > 0) rules.source.resize = recipe.resize;
    if (recipe.cubic) rules.source.cubic = true;
    if (region.range.empty() && recipe.medium != Recipe::Medium::kTable) region.range = recipe.range;
    rules.source.decimal = recipe.decimal;
    if (labels.empty() && is_table(data) && recipe.label_column != TableLayout::kNoLabels)
      rules.source.label_column = recipe.label_column;
  } else if (region.range.empty() && region.mean.empty() && region.deviation.empty() &&
             runs_past_one(domain.query())) {
    region.range = {0, Palette::kWhite};
  }
  std::map<std::int64_t, std::vector<Instance>> classes;
  for (Instance& sample : rows_of(for_survey(rules)).instances)
    classes[sample_of(sample).label].push_back(std::move(sample));
  if (classes.contains(SampleKey::kOwnAnswer)) reject(data.string(), "training data needs labels");
  const size_t each = std::max<size_t>(affordable_examples(domain.query().spec().inputs) / classes.size(), 1);
  InputCache cache(rules);
  Examples examples;
  for (const auto& [label, samples] : classes) {
    examples.counts[label] = std::ssize(samples);
    for (const Instance& sample : thinned(samples, each))
      examples.add(cache.query_of(sample)->origin().value().point(), label);
  }
  return examples;
}

}  // namespace harrow
