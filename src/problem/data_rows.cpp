#include "problem/data_rows.h"

#include <algorithm>
#include <optional>

#include "data/frame.h"
#include "data/labels.h"
#include "data/palette.h"
#include "problem/data_listing.h"
#include "problem/input_cache.h"
#include "problem/output_reading.h"
#include "problem/spec_maker.h"
#include "records/run_options.h"
#include "spec/expected.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/text.h"

namespace harrow {
namespace {

using Source = Recipe::Source;

Property property_of(const Options& options) {
  Property property{
      options.at_least,   options.at_most,           options.tolerance,           options.increasing,
      options.decreasing, options.protected_columns, !options.agrees_with.empty()};
  for (const std::int64_t element : Selection::parse(options.elements, 0).numbers)
    property.elements.push_back(static_cast<std::uint32_t>(std::min<std::int64_t>(element, UINT32_MAX)));
  return property;
}

Recipe recipe_of(const Options& options) {
  return {.range = options.range,
          .epsilon = options.epsilon.value_or(0),
          .resize = options.resize.value_or(0),
          .cubic = options.interpolation == "bicubic",
          .norm = norm_named(options.norm),
          .columns = options.columns,
          .property = property_of(options)};
}

/// Makes a row for each sample.
class RowMaker {
 public:
  RowMaker(const Options& options, InputCache& files)
      : options_(options),
        cache_(files),
        data_(list_data(options, files, recipe_of(options))),
        file_(data_.model->network().file) {}

  Rows make() && {
    check_not_inverted(file_);
    settle_values();
    OutputReading reading(options_, file_, cache_.wiring(), data_, [this] { return try_samples(); });
    settle_classes(reading);
    bool other_has_label = false;
    if (data_.recipe.property.agrees) {
      const OnnxFile other = cache_.read_onnx(options_.agrees_with);
      check_not_inverted(other);
      other_has_label = std::ranges::any_of(other.outputs, &Output::is_label);
    }
    reading.settle_property(other_has_label);
    check_columns();
    add_rows();
    rows_.notes = std::move(data_.notes);
    return std::move(rows_);
  }

 private:
  /// A sample that cannot be read is passed over, as its own row will say why.
  std::vector<Trial> try_samples() {
    constexpr size_t kMostTrials = 32;
    const std::vector<Sample>& samples = data_.dataset.samples;
    const size_t count = data_.recipe.source == Source::kBox ? 0 : std::min(samples.size(), kMostTrials);
    Recipe bare = data_.recipe;
    bare.property = {};
    bare.classes = std::max<std::int64_t>(bare.classes, 1);
    std::vector<Trial> trials;
    for (size_t number = 0; number < count; ++number) {
      const Sample& sample = samples[number * samples.size() / count];
      bare.index = sample.index;
      const Instance row{"", sample.name, identify_input(options_.model), sample.file, "", bare.text()};
      try {
        trials.push_back({&sample, data_.model->answer_at(cache_.spec_of(row)->origin().value().sample)});
      } catch (const ModelTooSlow&) {
        break;
      } catch (const InputError&) {
        continue;
      }
    }
    return trials;
  }

  void check_not_inverted(const OnnxFile& file) const {
    if (!options_.outputs.empty() || std::ranges::none_of(file.outputs, &Output::is_inverted)) return;
    reject(file.path.string(),
           "ONNX Runtime gives a two-class SVC's scores under each other's labels; fit it with "
           "probability=True");
  }

  void settle_values() {
    const bool takes_whole =
        data_.is_whole && data_.recipe.source != Source::kTable && data_.recipe.source != Source::kBox;
    if (data_.recipe.range.empty() && (data_.dataset.bytes || data_.dataset.unit))
      data_.recipe.range = {0, data_.dataset.bytes && takes_whole ? Palette::kWhite : 1.0};
    if (data_.recipe.norm == Norm::kL0 && data_.recipe.range.empty() && data_.recipe.source != Source::kTable)
      reject("--norm l0", "a value that changes may go anywhere in its range, so give that with --range");
    check_radius(takes_whole);
    data_.recipe.mean =
        for_channels(options_.mean, 0, "--mean", data_.recipe.shape, data_.recipe.channels_last);
    data_.recipe.deviation =
        for_channels(options_.deviation, 1, "--std", data_.recipe.shape, data_.recipe.channels_last);
  }

  /// A region that holds the sample alone would pass any test.
  void check_radius(bool takes_whole) const {
    if (!options_.epsilon || has_own_transforms(options_) || data_.recipe.norm == Norm::kL0) return;
    const double least = epsilons_of(options_).front();
    if (takes_whole && options_.deviation.empty() && least < 1) {
      reject("--epsilon",
             "the model takes whole numbers, which {} cannot change; give it in those, such as 8",
             radius_text(least));
    }
    constexpr double kRounding = 1e-3;
    const std::vector<double>& range = data_.recipe.range;
    const double level = range.empty() ? 1 : (range[1] - range[0]) / Palette::kWhite;
    if (options_.grid == "u8" && least < level * (1 - kRounding)) {
      reject("--epsilon", "under --grid u8 no pixel can change by {}; one level is {}", radius_text(least),
             radius_text(level));
    }
  }

  void settle_classes(const OutputReading& reading) {
    const Property& property = data_.recipe.property;
    const std::vector<std::string> given =
        options_.classes.empty() ? std::vector<std::string>() : read_names(options_.classes);
    const std::int64_t classes = std::max<std::int64_t>(data_.recipe.classes, 2);
    if (!options_.classes.empty() && std::ssize(given) < classes) {
      reject(options_.classes.string(), "it has {}, but the model scores {} classes; give one a line",
             count_of(std::ssize(given), "name"), classes);
    }
    rows_.classes = number_labels(data_.dataset, classes, reading.own_classes(), given, options_.data);
    if (!data_.dataset.array.empty() && !data_.dataset.label_names.empty() &&
        rows_.classes == data_.dataset.label_names && rows_.classes != file_.classes)
      data_.note(options_.data,
                 "its labels are numbered in sorted order, from {}; --classes gives the model's",
                 excerpt(rows_.classes[0]));
    if (!given.empty()) rows_.classes = given;
    if (property.is_robustness() && !data_.dataset.has_labels)
      data_.note(options_.data,
                 "it has no labels, so the model's own answer for each sample is taken as right");
  }

  /// What would fail in every row is refused before the run begins.
  void check_columns() {
    if (data_.recipe.source != Source::kTable && needs_columns(data_.recipe))
      data_.columns = plain_columns(data_.recipe, *data_.model);
    const bool are_all_fixed =
        !data_.columns.empty() &&
        std::ranges::all_of(data_.columns, [](const InputColumn& column) { return column.radius == 0; });
    if (are_all_fixed && data_.recipe.property.is_robustness() && !has_own_transforms(options_))
      reject("--column", "it leaves no input free to change");
    if (data_.recipe.source == Source::kBox) whole_region(data_.recipe, data_.columns);
    for (const auto& [flag, names] : {std::pair("--increasing", &options_.increasing),
                                      {"--decreasing", &options_.decreasing},
                                      {"--protected", &options_.protected_columns}}) {
      for (const std::string& name : *names) find_column(data_.columns, name, flag);
    }
  }

  void add_rows() {
    Instance row{options_.model.string(), "", identify_input(options_.model)};
    if (data_.recipe.property.agrees) {
      row.onnx = to_string({{"f", options_.model}, {"g", options_.agrees_with}});
      row.onnx_path = to_string({{"f", row.onnx_path}, {"g", identify_input(options_.agrees_with)}});
    }
    const std::int64_t all = std::ssize(data_.dataset.samples);
    const std::int64_t count = std::min(options_.samples.value_or(INT64_MAX), all);
    rows_.instances.reserve(count);
    for (std::int64_t number = 0; number < count; ++number) {
      const Sample& sample = data_.dataset.samples[number * all / count];
      data_.recipe.index = sample.index;
      data_.recipe.label = data_.dataset.has_labels ? sample.label : Recipe::kOwnAnswer;
      rows_.instances.push_back({row.onnx, sample.name, row.onnx_path, sample.file, "", data_.recipe.text()});
    }
  }

  const Options& options_;
  InputCache& cache_;
  DataListing data_;
  const OnnxFile& file_;
  Rows rows_;
};

}  // namespace

Rows rows_of(const Options& options) {
  InputCache files(options);
  return rows_of(options, files);
}

Rows rows_of(const Options& options, InputCache& files) {
  if (!options.model.empty()) return RowMaker(options, files).make();
  Rows rows{read_instances(options.inputs)};
  for (const std::filesystem::path& file : options.expected) read_expected(file, rows.instances);
  if (!options.classes.empty()) rows.classes = read_names(options.classes);
  return rows;
}

}  // namespace harrow
