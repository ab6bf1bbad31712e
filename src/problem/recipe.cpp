#include "problem/recipe.h"

#include "property/property.h"
#include "region/region.h"
#include "support/error.h"
#include "support/json.h"

namespace harrow {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SampleKey, index, label)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Recipe, array, shape, classes, channels_last, range, epsilon, mean,
                                   deviation, resize, cubic)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PropertyTerms, at_least, at_most, tolerance, increasing, decreasing,
                                   protected_columns, agrees, elements)
NLOHMANN_JSON_SERIALIZE_ENUM(Recipe::Medium, {{Recipe::Medium::kFile, "file"},
                                              {Recipe::Medium::kTable, "table"},
                                              {Recipe::Medium::kPixels, "pixels"},
                                              {Recipe::Medium::kValues, "values"},
                                              {Recipe::Medium::kBox, "box"}})
NLOHMANN_JSON_SERIALIZE_ENUM(DecimalMark, {{DecimalMark::kUnknown, "auto"},
                                           {DecimalMark::kPoint, "point"},
                                           {DecimalMark::kComma, "comma"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Recipe::Decider, {{Recipe::Decider::kScores, "scores"},
                                               {Recipe::Decider::kCutoff, "cutoff"},
                                               {Recipe::Decider::kLabel, "label"}})

namespace {

/// Shows `visit` the members that the text has only if they are set.
template <typename Visit>
void for_optional_members(const Visit& visit) {
  visit("source", &Recipe::medium);
  visit("label_column", &Recipe::label_column);
  visit("columns", &Recipe::columns);
  visit("arrays", &Recipe::arrays);
  visit("cutoff", &Recipe::cutoff);
  visit("property", &Recipe::terms);
  visit("decider", &Recipe::decider);
  visit("decimal", &Recipe::decimal);
  visit("one_hot", &Recipe::has_one_hot);
  visit("bgr", &Recipe::is_bgr);
  visit("keeps_bytes", &Recipe::keeps_bytes);
}

template <typename Read>
auto read_recipe(const Instance& row, const Read& read) {
  try {
    return read(parse_json(row.recipe));
  } catch (const nlohmann::json::exception& fault) {
    reject(row.vnnlib_path, "the store's recipe for this sample is damaged ({})", fault.what());
  }
}

}  // namespace

bool Recipe::needs_columns() const {
  return medium == Medium::kBox || has_one_hot || !columns.empty() || !arrays.empty() ||
         property_of(terms).rows() > 1;
}

std::string Recipe::text(const SampleKey& sample) const {
  nlohmann::json fields = *this;
  fields.update(sample);
  for_optional_members([&](const char* name, auto member) {
    if (this->*member != Recipe{}.*member) fields[name] = this->*member;
  });
  if (norm != Norm::kLinf) fields["norm"] = region_of(norm).name();
  if (!terms.task.empty()) fields["property"]["task"] = terms.task;
  return json_line(fields);
}

Recipe recipe_of(const Instance& row) {
  return read_recipe(row, [](const nlohmann::json& fields) {
    Recipe recipe = fields.get<Recipe>();
    recipe.norm = norm_named(fields.value("norm", "linf"));
    for_optional_members(
        [&](const char* name, auto member) { recipe.*member = fields.value(name, recipe.*member); });
    if (fields.contains("property")) recipe.terms.task = fields["property"].value("task", "");
    return recipe;
  });
}

SampleKey sample_of(const Instance& row) {
  return row.sample ? *row.sample
                    : read_recipe(row, [](const nlohmann::json& fields) { return fields.get<SampleKey>(); });
}

}  // namespace harrow
