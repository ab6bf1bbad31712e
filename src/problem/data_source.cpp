#include "problem/data_source.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "problem/input_cache.h"
#include "problem/sound_reading.h"
#include "problem/task_reading.h"
#include "property/model_facts.h"
#include "property/property.h"
#include "property/task_property.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/limits.h"
#include "support/text.h"
#include "support/unicode.h"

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

/// A model may deal with missing numbers in only some of its inputs.
void check_gaps(const Replayer& replayer, const Origin& origin, const std::string& place) {
  const std::vector<Tensor> inputs = replayer.shape_inputs(origin.point());
  const std::vector<double> taken = point_of(inputs);
  const bool arrive = std::ranges::count(taken, kMissing) == std::ranges::count(origin.sample, kMissing);
  if (arrive && all_finite(flatten(replayer.run(inputs)))) return;
  const auto input = static_cast<size_t>(std::ranges::find(origin.sample, kMissing) - origin.sample.begin());
  const Columns& columns = origin.space->columns();
  reject(place,
         "column {} has no value, and the model cannot answer with this row's gaps; fill them in, or leave "
         "the row out",
         excerpt(columns.empty() ? fmt::format("X_{}", input) : name_of(columns, input)));
}

Scores scores_of(const Recipe& recipe) {
  Scores scores{static_cast<std::uint32_t>(recipe.classes), recipe.terms.elements};
  if (scores.chosen.empty() && task_of(recipe.terms) == nullptr) {
    scores.chosen.resize(scores.count);
    std::iota(scores.chosen.begin(), scores.chosen.end(), 0);
  }
  if (recipe.classes == 1 || recipe.decider == Recipe::Decider::kCutoff) scores.cutoff = recipe.cutoff;
  return scores;
}

}  // namespace

TableColumns table_columns(const Recipe& recipe, const Model& model, const CsvTable& table,
                           std::optional<TableSurvey> survey) {
  const std::vector<ColumnRule> rules = parse_rules(recipe.columns);
  Columns inputs = columns_of(model);
  TableLayout layout = TableLayout::of(table, inputs, rules, recipe.label_column);
  const bool are_images = recipe.medium != Recipe::Medium::kTable;
  return {
      table,
      std::move(layout),
      std::move(inputs),
      {are_images ? std::span<const ColumnRule>() : rules, recipe.range, model.strings, recipe.has_one_hot},
      std::move(survey)};
}

Columns plain_columns(const Recipe& recipe, const Model& model, std::vector<OneHot> groups) {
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
  join_groups(std::move(groups), columns);
  apply_rules(parse_rules(recipe.columns), columns, model.strings,
              [](size_t) { return std::vector<double>(); });
  return columns;
}

DataSource::DataSource(const Recipe& recipe, InputCache& files, const std::optional<TableColumns>& table,
                       KnownAnswer known)
    : recipe_(recipe), files_(files), known_(std::move(known)) {
  if (task_of(recipe.terms) != nullptr) task_terms_ = std::make_shared<const PropertyTerms>(recipe.terms);
  if (table) table_.get([&] { return *table; });
}

const Replayer& DataSource::model_of(const Instance& row, std::int64_t inputs) const {
  return *model_.get([&] {
    return files_.reference_model(
        row.models().at(0).path,
        {.inputs = static_cast<std::uint32_t>(recipe_.has_own_sizes ? element_count(recipe_.shape) : inputs),
         .outputs = static_cast<std::uint32_t>(recipe_.classes),
         .heeds_labels = recipe_.decider == Recipe::Decider::kLabel,
         .use = recipe_.use(recipe_.shape)});
  });
}

const TableColumns& DataSource::table_of(const Instance& row) const {
  return table_.get([&] {
    return table_columns(recipe_, model_of(row, element_count(recipe_.shape)).model(),
                         files_.table(row.vnnlib_path, recipe_.decimal), files_.table_survey());
  });
}

std::string DataSource::place_of(const Instance& row) const {
  if (recipe_.medium == Recipe::Medium::kText)
    return files_.sentences(row.vnnlib_path, recipe_.text_column).place(sample_of(row).index);
  return recipe_.is_csv() ? table_of(row).table().place(sample_of(row).index) : row.vnnlib;
}

Shape DataSource::shape_of_clip(size_t values) const {
  Shape shape = recipe_.has_own_sizes ? recipe_.shape : Shape();
  if (!shape.empty()) *std::ranges::max_element(shape) = static_cast<std::int64_t>(values);
  return shape;
}

void DataSource::read_file(const Instance& row, Origin& origin) const {
  const std::string& path = row.vnnlib_path;
  if (recipe_.medium == Recipe::Medium::kText) {
    origin.sample = point_of_text(files_.sentences(path, recipe_.text_column).text(sample_of(row).index),
                                  element_count(recipe_.shape));
  } else if (recipe_.medium == Recipe::Medium::kSound) {
    origin.sample = sound_sample(recipe_, decode_sound(files_.read(path), path), path);
    origin.shape = shape_of_clip(origin.sample.size());
    origin.sample_rate = recipe_.sample_rate;
  } else if (recipe_.array.empty()) {
    const Image image = decode_image(files_.read(path), path);
    SampleFormat format = recipe_;
    if (recipe_.has_own_sizes) format.shape = origin.shape = own_shape(format, image);
    if (element_count(format.shape) > limits::kVariables)
      reject(path, "it has more values than the limit of {}; scale it with --resize", limits::kVariables);
    origin.sample = image_sample(format, image, path);
    origin.is_image_file = true;
  } else {
    origin.sample = read_arrays(row);
  }
}

std::vector<double> DataSource::read_arrays(const Instance& row) const {
  const std::string& path = row.vnnlib_path;
  ArrayFile& file = files_.arrays(path);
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
  const TableColumns& table = table_of(row);
  const Replayer& replayer = model_of(row, element_count(recipe_.shape));
  const std::int64_t index = sample_of(row).index;
  CsvTable::Cells cells = table.cells(index);
  origin.sample = table.values(cells, index, replayer.model().takes_gaps());
  if (recipe_.medium == Recipe::Medium::kTable) {
    origin.cells = std::move(cells);
    return check_strings(replayer, table.columns(), origin, table.table().place(index));
  }
  const ElementType type =
      recipe_.medium == Recipe::Medium::kPixels ? ElementType::kUint8 : ElementType::kFloat64;
  origin.sample = array_sample(recipe_, make_tensor("", type, {std::ssize(origin.sample)}, origin.sample),
                               row.vnnlib_path);
}

InputSpace DataSource::make_space(const Instance& row, std::int64_t inputs) const {
  Columns columns;
  if (recipe_.medium == Recipe::Medium::kTable) {
    columns = table_of(row).columns();
  } else if (recipe_.needs_columns()) {
    columns = plain_columns(
        recipe_, model_of(row, inputs).model(),
        recipe_.has_one_hot ? files_.one_hot(row.vnnlib_path, recipe_.array) : std::vector<OneHot>());
  }
  return {recipe_, static_cast<size_t>(inputs), recipe_.mean, recipe_.deviation, std::move(columns)};
}

Origin DataSource::origin_of(const Instance& row) const {
  Origin origin{.norm = recipe_.norm, .radius = recipe_.epsilon};
  if (recipe_.medium != Recipe::Medium::kBox)
    recipe_.is_csv() ? read_line(row, origin) : read_file(row, origin);
  const std::int64_t inputs =
      origin.sample.empty() ? element_count(recipe_.shape) : std::ssize(origin.sample);
  const auto is_nan = [](double value) { return std::isnan(value); };
  if (!origin.is_image_file && std::ranges::any_of(origin.sample, is_nan) &&
      model_of(row, inputs).model().takes_gaps())
    std::ranges::replace_if(origin.sample, is_nan, kMissing);
  const auto new_space = [&] { return std::make_shared<const InputSpace>(make_space(row, inputs)); };
  origin.space =
      inputs == element_count(recipe_.shape) || !recipe_.has_own_sizes ? space_.get(new_space) : new_space();
  origin.space->check(origin.sample, place_of(row));
  if (!origin.is_image_file && std::ranges::count(origin.sample, kMissing) > 0)
    check_gaps(model_of(row, inputs), origin, place_of(row));
  return origin;
}

std::int64_t DataSource::class_at(const Instance& row, std::span<const double> point) const {
  const std::vector<double> ranking =
      model_of(row, std::ssize(point)).answer_at(point, shape_of_clip(point.size())).ranking();
  if (std::ssize(ranking) < recipe_.classes) reject(row.vnnlib, "the model gives too few scores");
  return scores_of(recipe_).class_of(ranking);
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
                  .place = place_of(row),
                  .shape = origin.shape};
  if (known_.answer && known_.point == premise.point()) premise.answer = known_.answer;
  if (property.keeps_label()) {
    const std::int64_t label = sample_of(row).label;
    origin.is_labelled = label != SampleKey::kOwnAnswer;
    origin.label = premise.label =
        origin.is_labelled ? label : premise.scores.class_of(premise.own_answer().ranking());
  }
  Spec spec = property.unsafe(premise);
  origin.terms = task_terms_;
  if (task_terms_ && premise.answer) {
    origin.outputs = {premise.answer, &premise.answer->outputs};
    const std::int64_t label = sample_of(row).label;
    origin.is_mistaken = label != SampleKey::kOwnAnswer &&
                         label != label_of_tags(tags_in(flatten(*origin.outputs), recipe_.terms.of_task));
  }
  spec.use = recipe_.use(origin.shape);
  spec.heeds_labels = recipe_.decider == Recipe::Decider::kLabel;
  spec.has_gaps = std::ranges::count(origin.sample, kMissing) > 0;
  return std::make_shared<const Query>(
      std::move(spec), row.vnnlib_path, targeting,
      origin.sample.empty() ? std::nullopt : std::optional(std::move(origin)));
}

}  // namespace harrow
