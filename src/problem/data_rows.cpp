#include "problem/data_rows.h"

#include <algorithm>
#include <optional>

#include "data/frame.h"
#include "data/labels.h"
#include "problem/column_checks.h"
#include "problem/data_listing.h"
#include "problem/input_cache.h"
#include "problem/output_reading.h"
#include "problem/reading_check.h"
#include "problem/reading_text.h"
#include "problem/task_reading.h"
#include "problem/units.h"
#include "property/task_property.h"
#include "spec/expected.h"
#include "support/console.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/text.h"

namespace harrow {
namespace {

using Medium = Recipe::Medium;

/// Makes a row for each sample.
class RowMaker {
 public:
  RowMaker(const Plan& plan, InputCache& files)
      : plan_(plan), cache_(files), data_(list_data(plan, files)), file_(data_.network().file) {}

  Rows make() && {
    check_not_inverted(file_);
    rows_.radii = settle_units(plan_, data_);
    if (task_of(data_.recipe.terms) != nullptr || data_.recipe.medium == Medium::kText ||
        data_.recipe.has_own_sizes)
      take_first_sample();
    OutputReading reading(plan_, file_, cache_.wiring(), data_, [this] { return try_samples(); });
    ReadingFacts facts{rows_.radii, settle_classes(reading)};
    bool other_has_label = false;
    if (data_.recipe.terms.agrees) {
      const OnnxFile other = cache_.read_onnx(plan_.property.agrees_with);
      check_not_inverted(other);
      other_has_label = std::ranges::any_of(other.outputs, &Output::is_label);
    }
    reading.settle_property(other_has_label);
    settle_columns();
    if (!plan_.source.is_surveyed) check_columns(plan_, data_);
    const DataSource& source = cache_.expect(data_.recipe, data_.table, reading.known_answer());
    if (plan_.source.is_checked && data_.recipe.medium != Medium::kBox &&
        data_.property().reads_classes(data_.recipe.terms))
      facts.check = check_reading(plan_, data_, source);
    add_rows();
    rows_.reading = describe_reading(plan_, data_, facts);
    rows_.notes = std::move(data_.notes);
    cache_.await_hash();
    return std::move(rows_);
  }

 private:
  /// One that reads samples, and knows nothing of the property.
  [[nodiscard]] DataSource bare_source() const {
    Recipe bare = data_.recipe;
    bare.terms = {};
    bare.classes = std::max<std::int64_t>(bare.classes, 1);
    return {bare, cache_, data_.table};
  }

  void take_first_sample() {
    const DataSource source = bare_source();
    data_.first_sample = first_readable(data_.dataset, [&](const Sample& sample) {
      const Origin origin = source.origin_of(data_.bare_row(sample));
      if (!origin.shape.empty() && origin.shape != data_.recipe.shape)
        reject(sample.name, "it has changed while it was read");
      data_.first_name = sample.name;
      return origin.point();
    });
  }

  /// A sample that cannot be read is passed over, as its own row will say why.
  std::vector<Trial> try_samples() {
    constexpr size_t kMostTrials = 32;
    const std::vector<Sample>& samples = data_.dataset.samples;
    const size_t count = data_.recipe.medium == Medium::kBox ? 0 : std::min(samples.size(), kMostTrials);
    const DataSource source = bare_source();
    std::vector<Trial> trials;
    for (size_t number = 0; number < count; ++number) {
      const Sample& sample = samples[number * samples.size() / count];

      try {
        const Origin origin = source.origin_of(data_.bare_row(sample));
        trials.push_back({&sample, data_.model->answer_at(origin.point(), origin.shape)});
      } catch (const ModelTooSlow&) {
        break;
      } catch (const InputError&) {
        continue;
      }
    }
    return trials;
  }

  void check_not_inverted(const OnnxFile& file) const {
    if (!plan_.source.wiring.outputs.empty() || std::ranges::none_of(file.outputs, &Output::is_inverted))
      return;
    reject(file.path.string(),
           "ONNX Runtime gives a two-class SVC's scores under each other's labels; fit it with "
           "probability=True");
  }

  /// Returns Numbering::basis.
  std::string settle_classes(const OutputReading& reading) {
    const std::vector<std::string>& given = data_.given_classes;
    if (task_of(data_.recipe.terms) != nullptr) {
      if (data_.dataset.has_labels) number_tag_sets(data_.dataset, data_.recipe.classes);
      rows_.classes = given;
      return "a flag for each tag";
    }
    const std::int64_t classes = std::max<std::int64_t>(data_.recipe.classes, 2);
    // With a name too many, such as a heading, all others would be one place off.
    const bool places_labels = !data_.dataset.label_names.empty() && !data_.dataset.is_in_order;
    if (!plan_.source.classes.empty() &&
        (std::ssize(given) < classes || (places_labels && std::ssize(given) > classes))) {
      reject(plan_.source.classes.string(), "it has {}, but the model scores {} classes; give one a line",
             count_of(std::ssize(given), "name"), classes);
    }
    const Numbering numbering =
        number_labels(data_.dataset, classes, reading.own_classes(), given, plan_.source.data);
    rows_.classes = given.empty() ? numbering.names : given;
    return numbering.basis;
  }

  /// A list of values may have one-hot groups too, unless it is an image.
  void settle_columns() {
    Recipe& recipe = data_.recipe;
    if (recipe.medium != Medium::kTable) {
      const bool may_be_image =
          frame_of(recipe.shape, recipe.channels_last).is_image() && !recipe.range.empty();
      const bool is_list = recipe.medium == Medium::kFile && data_.dataset.shape.size() == 1 &&
                           recipe.arrays.empty() && !holds_pixels(plan_, data_);
      std::vector<OneHot> groups;
      if (is_list && (recipe.needs_columns() || !may_be_image))
        groups = cache_.one_hot(plan_.source.data, recipe.array);
      recipe.has_one_hot = !groups.empty();
      if (recipe.needs_columns()) data_.columns = plain_columns(recipe, data_.model->model(), groups);
    }
    recipe.has_one_hot = std::ranges::any_of(data_.columns, &InputColumn::is_found_one_hot);
  }

  void add_rows() {
    Instance row{plan_.source.model.string(), "", identify_input(plan_.source.model)};
    if (data_.recipe.terms.agrees) {
      row.onnx = to_string({{"f", plan_.source.model}, {"g", plan_.property.agrees_with}});
      row.onnx_path = to_string({{"f", row.onnx_path}, {"g", identify_input(plan_.property.agrees_with)}});
    }
    const std::int64_t all = std::ssize(data_.dataset.samples);
    const std::int64_t count = std::min(plan_.source.samples, all);
    const RecipeText recipe(data_.recipe);
    rows_.instances.reserve(count);
    for (std::int64_t number = 0; number < count; ++number) {
      const Sample& sample = data_.dataset.samples[number * all / count];
      row.vnnlib = sample.name;
      row.vnnlib_path = sample.file;
      row.sample = {sample.index, data_.dataset.has_labels ? sample.label : SampleKey::kOwnAnswer};
      row.recipe = recipe.of(*row.sample);
      rows_.instances.push_back(row);
    }
  }

  const Plan& plan_;
  InputCache& cache_;
  DataListing data_;
  const OnnxFile& file_;
  Rows rows_;
};

}  // namespace

Rows rows_of(const Plan& plan) {
  InputCache files(plan);
  return rows_of(plan, files);
}

Rows rows_of(const Plan& plan, InputCache& files) {
  if (!plan.source.model.empty()) return RowMaker(plan, files).make();
  Rows rows{read_instances(plan.source.inputs)};
  for (const std::filesystem::path& file : plan.source.expected) read_expected(file, rows.instances);
  if (!plan.source.classes.empty()) rows.classes = read_names(plan.source.classes);
  return rows;
}

Plan for_survey(Plan plan) {
  plan.source.is_checked = false;
  plan.source.is_surveyed = true;
  plan.region.radii = {1};  // any box will do
  plan.region.level_radii.clear();
  return plan;
}

void announce(const Rows& rows) {
  for (const std::string& line : rows.reading) console::line(line);
  for (const Notice& note : rows.notes) console::say(note);
}

}  // namespace harrow
