#include "problem/data_reader.h"

#include <fmt/ranges.h>

#include "problem/input_cache.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/text.h"

namespace harrow {

namespace {

using Source = Recipe::Source;

/// Some encoders ignore a string that they do not know, and others fail on it.
void check_strings(const ReferenceModel& model, const Columns& columns, std::span<const double> sample,
                   std::span<const std::string> cells, const std::string& place) {
  for (size_t input = 0; input < columns.size(); ++input) {
    if (!columns[input].is_text || sample[input] < static_cast<double>(model.strings().size())) continue;
    try {
      std::ignore = model.answer_at(sample);
      return;
    } catch (const InputError& fault) {
      reject(place, "column {} has {}, which the model does not know ({})", excerpt(name_of(columns, input)),
             excerpt(cells[input]), fault.what());
    }
  }
}

}  // namespace

std::shared_ptr<const ReferenceModel> DataReader::model_of(const Instance& instance, const Recipe& recipe,
                                                           std::int64_t inputs) {
  const std::filesystem::path path = instance.models().at(0).path;
  return model_.get(
      fmt::format("{} {} {} {}", inputs, recipe.classes, fmt::underlying(recipe.decider), path.string()),
      [&] {
        return files_.reference_model(path, inputs, recipe.classes,
                                      recipe.decider == Recipe::Decider::kLabel);
      });
}

std::vector<double> DataReader::sample_of(const Instance& instance, const Recipe& recipe) {
  const std::string& path = instance.vnnlib_path;
  if (recipe.source == Source::kBox) return {};
  if (recipe.array.empty()) return image_sample(recipe, decode_image(files_.read(path), path), path);
  const std::shared_ptr<ArrayFile> file = arrays_.get(path, [&] {
    auto opened = std::make_shared<ArrayFile>(path);
    files_.note(path, hash_input(path));
    return opened;
  });
  std::vector<double> values;
  for (const std::string& array : recipe.arrays.empty() ? std::vector{recipe.array} : recipe.arrays) {
    const Tensor sample = file->sample(array, recipe.index);
    std::ranges::copy(array == recipe.array ? array_sample(recipe, sample, path) : sample.values(),
                      std::back_inserter(values));
  }
  return values;
}

MadeSpec DataReader::spec_from_table(const Instance& instance, const Recipe& recipe) {
  const std::string& path = instance.vnnlib_path;
  const std::shared_ptr<const ReferenceModel> model = model_of(instance, recipe, element_count(recipe.shape));
  const std::string key = fmt::format("{:?} {:?} {:?} {} {}", path, instance.onnx_path, recipe.label_column,
                                      recipe.columns, recipe.range);
  const std::shared_ptr<const OpenTable> open = table_.get(key, [&] {
    auto made = std::make_shared<OpenTable>(OpenTable{{files_.read(path), path}, {}, model->columns()});
    const std::vector<ColumnRule> rules = parse_rules(recipe.columns);
    made->layout = TableLayout::of(made->table, made->columns, rules, recipe.label_column, 0);
    if (recipe.source == Source::kTable)
      made->layout.fill(made->table, made->columns, rules, recipe.range, model->strings());
    return made;
  });
  std::vector<double> sample =
      open->layout.sample(open->table, recipe.index, open->columns, model->strings());
  const auto make = [&](const Columns& columns) {
    return make_spec({recipe, sample, columns, [&]() -> const ReferenceModel& { return *model; },
                      open->table.place(recipe.index)});
  };
  if (recipe.source == Source::kPixels)
    sample = array_sample(recipe, make_tensor("", ElementType::kUint8, {std::ssize(sample)}, sample), path);
  if (recipe.source != Source::kTable)
    return make(needs_columns(recipe) ? plain_columns(recipe, *model) : Columns());
  const std::vector<std::string> line = open->table.cells(recipe.index);
  std::vector<std::string> cells;
  cells.reserve(sample.size());
  for (const size_t field : open->layout.fields) cells.push_back(line[field]);
  check_strings(*model, open->columns, sample, cells, open->table.place(recipe.index));
  MadeSpec made = make(open->columns);
  made.origin.value().cells = std::move(cells);
  return made;
}

MadeSpec DataReader::spec_of(const Instance& instance, const Recipe& recipe) {
  if (recipe.source != Source::kFile && recipe.source != Source::kBox)
    return spec_from_table(instance, recipe);
  std::vector<double> sample = sample_of(instance, recipe);
  const std::int64_t inputs = sample.empty() ? element_count(recipe.shape) : std::ssize(sample);
  std::shared_ptr<const ReferenceModel> model;
  const auto loaded = [&]() -> const ReferenceModel& {
    return *(model = model ? model : model_of(instance, recipe, inputs));
  };
  const Columns columns = needs_columns(recipe) ? plain_columns(recipe, loaded()) : Columns();
  return make_spec({recipe, std::move(sample), columns, loaded, instance.vnnlib});
}

}  // namespace harrow
