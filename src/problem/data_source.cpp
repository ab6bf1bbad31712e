#include "problem/data_source.h"

#include <numeric>

#include "problem/input_cache.h"
#include "property/model_facts.h"
#include "property/property.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/text.h"

namespace harrow {
namespace {

/// Some encoders ignore a string that they do not know, and others fail on it.
void check_strings(const Replayer& replayer, const Columns& columns, const Origin& origin,
                   const std::string& place) {
  for (size_t input = 0; input < columns.size(); ++input) {
    if (!columns[input].is_text ||
        origin.sample[input] < static_cast<double>(replayer.model().strings.size()))
      continue;
    try {
      std::ignore = replayer.answer_at(origin.sample);
      return;
    } catch (const InputError& fault) {
      reject(place, "column {} has {}, which the model does not know ({})", excerpt(name_of(columns, input)),
             excerpt(origin.cells[input]), fault.what());
    }
  }
}

Scores scores_of(const Recipe& recipe) {
  Scores scores{static_cast<std::uint32_t>(recipe.classes), recipe.terms.elements};
  if (scores.chosen.empty()) {
    scores.chosen.resize(scores.count);
    std::iota(scores.chosen.begin(), scores.chosen.end(), 0);
  }
  if (recipe.classes == 1 || recipe.decider == Recipe::Decider::kCutoff) scores.cutoff = recipe.cutoff;
  return scores;
}

bool is_csv(const Recipe& recipe) {
  return recipe.medium != Recipe::Medium::kFile && recipe.medium != Recipe::Medium::kBox;
}

}  // namespace

Columns plain_columns(const Recipe& recipe, const Model& model) {
  Columns columns = columns_of(model);
  for (size_t input = 0, position = 0; const Port& port : model.networks[0].inputs) {
    const bool stays = !recipe.arrays.empty() && recipe.arrays.at(position++) != recipe.array;
    for (InputColumn& column : std::span(columns).subspan(input, element_count(port.shape))) {
      if (stays) column.radius = 0;
      if (!stays && column.range.values.empty() && !column.is_text && !recipe.range.empty())
        column.range = {recipe.range.at(0), recipe.range.at(1)};
      ++input;
    }
  }
  apply_rules(parse_rules(recipe.columns), columns, model.strings,
              [](size_t) { return std::vector<double>(); });
  return columns;
}

const Replayer& DataSource::model_of(const Instance& row, std::int64_t inputs) const {
  return *model_.get([&] {
    return files_.reference_model(row.models().at(0).path, inputs, recipe_.classes,
                                  recipe_.decider == Recipe::Decider::kLabel);
  });
}

const DataSource::OpenTable& DataSource::table_of(const Instance& row) const {
  return *table_.get([&] {
    const Model& model = model_of(row, element_count(recipe_.shape)).model();
    auto open = std::make_unique<OpenTable>(
        OpenTable{{files_.read(row.vnnlib_path), row.vnnlib_path}, {}, columns_of(model)});
    const std::vector<ColumnRule> rules = parse_rules(recipe_.columns);
    open->layout = TableLayout::of(open->table, open->columns, rules, recipe_.label_column, 0);
    if (recipe_.medium == Recipe::Medium::kTable)
      open->layout.fill(open->table, open->columns, rules, recipe_.range, model.strings);
    return open;
  });
}

std::string DataSource::place_of(const Instance& row) const {
  return is_csv(recipe_) ? table_of(row).table.place(sample_of(row).index) : row.vnnlib;
}

std::vector<double> DataSource::read_file(const Instance& row) const {
  const std::string& path = row.vnnlib_path;
  if (recipe_.array.empty()) return image_sample(recipe_, decode_image(files_.read(path), path), path);
  ArrayFile& file = *arrays_.get([&] {
    auto opened = std::make_unique<ArrayFile>(path);
    files_.note(path, hash_input(path));
    return opened;
  });
  const std::int64_t index = sample_of(row).index;
  if (recipe_.arrays.empty()) return array_sample(recipe_, file.sample(recipe_.array, index), path);
  std::vector<double> values;
  for (const std::string& array : recipe_.arrays) {
    const Tensor sample = file.sample(array, index);
    std::ranges::copy(array == recipe_.array ? array_sample(recipe_, sample, path) : sample.values(),
                      std::back_inserter(values));
  }
  return values;
}

void DataSource::read_line(const Instance& row, Origin& origin) const {
  const auto& [table, layout, columns] = table_of(row);
  const Replayer& replayer = model_of(row, element_count(recipe_.shape));
  const std::int64_t index = sample_of(row).index;
  origin.sample = layout.sample(table, index, columns, replayer.model().strings);
  if (recipe_.medium == Recipe::Medium::kPixels) {
    origin.sample = array_sample(
        recipe_, make_tensor("", ElementType::kUint8, {std::ssize(origin.sample)}, origin.sample),
        row.vnnlib_path);
  }
  if (recipe_.medium != Recipe::Medium::kTable) return;
  const std::vector<std::string> line = table.cells(index);
  for (const size_t field : layout.fields) origin.cells.push_back(line[field]);
  check_strings(replayer, columns, origin, table.place(index));
}

InputSpace DataSource::make_space(const Instance& row, std::int64_t inputs) const {
  Columns columns;
  if (recipe_.medium == Recipe::Medium::kTable) {
    columns = table_of(row).columns;
  } else if (recipe_.needs_columns()) {
    columns = plain_columns(recipe_, model_of(row, inputs).model());
  }
  return {recipe_, static_cast<size_t>(inputs), recipe_.mean, recipe_.deviation, std::move(columns)};
}

Origin DataSource::origin_of(const Instance& row) const {
  Origin origin{.norm = recipe_.norm, .radius = recipe_.epsilon, .is_image_file = recipe_.array.empty()};
  if (recipe_.medium == Recipe::Medium::kFile) origin.sample = read_file(row);
  if (is_csv(recipe_)) read_line(row, origin);
  const std::int64_t inputs =
      origin.sample.empty() ? element_count(recipe_.shape) : std::ssize(origin.sample);
  origin.space = space_.get([&] { return std::make_shared<const InputSpace>(make_space(row, inputs)); });
  origin.space->check(origin.sample, place_of(row));
  return origin;
}

std::shared_ptr<const Query> DataSource::query_of(const Instance& row, double radius,
                                                  const Targeting& targeting) const {
  const Property& property = property_of(recipe_.terms);
  Origin origin = origin_of(row);
  if (radius > 0) origin.radius = radius;
  origin.rows = property.rows();
  const auto inputs = static_cast<std::int64_t>(origin.space->inputs());
  Premise premise{.terms = recipe_.terms,
                  .space = *origin.space,
                  .scores = scores_of(recipe_),
                  .sample = origin.sample,
                  .reach = origin.reach(),
                  .model = [&]() -> const Replayer& { return model_of(row, inputs); },
                  .place = place_of(row)};
  if (property.keeps_label()) {
    const std::int64_t label = sample_of(row).label;
    origin.is_labelled = label != SampleKey::kOwnAnswer;
    origin.label = premise.label =
        origin.is_labelled ? label : premise.scores.class_of(premise.own_answer().ranking());
  }
  Spec spec = property.unsafe(premise);
  spec.heeds_labels = recipe_.decider == Recipe::Decider::kLabel;
  return std::make_shared<const Query>(
      std::move(spec), row.vnnlib_path, targeting,
      origin.sample.empty() ? std::nullopt : std::optional(std::move(origin)));
}

}  // namespace harrow
