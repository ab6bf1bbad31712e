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
                                              {Recipe::Medium::kBox, "box"},
                                              {Recipe::Medium::kSound, "sound"},
                                              {Recipe::Medium::kText, "text"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TaskTerms, cutoff, pixel_share, min_iou, min_cosine, nms_iou,
                                                objects, events, detector, phrase, tokens, classes_last)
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
  visit("text_column", &Recipe::text_column);
  visit("sample_rate", &Recipe::sample_rate);
  visit("standardizes", &Recipe::standardizes);
  visit("own_sizes", &Recipe::has_own_sizes);
  visit("outputs", &Recipe::outputs);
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

RecipeText::RecipeText(const Recipe& recipe) {
  nlohmann::json fields = recipe;
  fields.update(SampleKey{});
  for_optional_members([&](const char* name, auto member) {
    if (recipe.*member != Recipe{}.*member) fields[name] = recipe.*member;
  });
  if (recipe.norm != Norm::kLinf) fields["norm"] = region_of(recipe.norm).name();
  if (!recipe.terms.task.empty()) fields["property"]["task"] = recipe.terms.task;
  const nlohmann::json unset = TaskTerms();
  for (const nlohmann::json given = recipe.terms.of_task; const auto& [name, value] : given.items()) {
    if (value != unset[name]) fields["property"][name] = value;
  }
  // The keys are sorted, and a string holds no quote that is not escaped.
  const std::string text = json_line(fields);
  const size_t index = text.find('0', text.find(R"(,"index":0)"));
  const size_t label = text.find('0', text.find(R"(,"label":0)", index));
  start_ = text.substr(0, index);
  middle_ = text.substr(index + 1, label - index - 1);
  end_ = text.substr(label + 1);
}

std::string RecipeText::of(const SampleKey& sample) const {
  return fmt::format("{}{}{}{}{}", start_, sample.index, middle_, sample.label, end_);
}

Recipe recipe_of(const Instance& row) {
  return read_recipe(row, [](const nlohmann::json& fields) {
    Recipe recipe = fields.get<Recipe>();
    recipe.norm = norm_named(fields.value("norm", "linf"));
    for_optional_members(
        [&](const char* name, auto member) { recipe.*member = fields.value(name, recipe.*member); });
    if (!fields.contains("property")) return recipe;
    recipe.terms.task = fields["property"].value("task", "");
    fields["property"].get_to(recipe.terms.of_task);
    return recipe;
  });
}

SampleKey sample_of(const Instance& row) {
  return row.sample ? *row.sample
                    : read_recipe(row, [](const nlohmann::json& fields) { return fields.get<SampleKey>(); });
}

}  // namespace harrow
