#include "problem/data_rows.h"

#include <algorithm>
#include <optional>

#include "data/frame.h"
#include "data/labels.h"
#include "data/palette.h"
#include "problem/data_listing.h"
#include "problem/input_cache.h"
#include "problem/output_reading.h"

#include "spec/expected.h"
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
    settle_values();
    OutputReading reading(plan_, file_, cache_.wiring(), data_, [this] { return try_samples(); });
    settle_classes(reading);
    bool other_has_label = false;
    if (data_.recipe.terms.agrees) {
      const OnnxFile other = cache_.read_onnx(plan_.property.agrees_with);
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
    const size_t count = data_.recipe.medium == Medium::kBox ? 0 : std::min(samples.size(), kMostTrials);
    Recipe bare = data_.recipe;
    bare.terms = {};
    bare.classes = std::max<std::int64_t>(bare.classes, 1);
    const DataSource source(bare, cache_);
    std::vector<Trial> trials;
    for (size_t number = 0; number < count; ++number) {
      const Sample& sample = samples[number * samples.size() / count];
      const Instance row{.vnnlib = sample.name,
                         .onnx_path = identify_input(plan_.source.model),
                         .vnnlib_path = sample.file,
                         .sample = SampleKey{sample.index}};
      try {
        trials.push_back({&sample, data_.model->answer_at(source.origin_of(row).point())});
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

  void settle_values() {
    const bool takes_whole =
        data_.is_whole && data_.recipe.medium != Medium::kTable && data_.recipe.medium != Medium::kBox;
    if (data_.recipe.range.empty() && (data_.dataset.bytes || data_.dataset.unit))
      data_.recipe.range = {0, data_.dataset.bytes && takes_whole ? Palette::kWhite : 1.0};
    if (data_.recipe.norm == Norm::kL0 && data_.recipe.range.empty() && data_.recipe.medium != Medium::kTable)
      reject("--norm l0", "a value that changes may go anywhere in its range, so give that with --range");
    check_radius(takes_whole);
    data_.recipe.mean =
        for_channels(plan_.region.mean, 0, "--mean", data_.recipe.shape, data_.recipe.channels_last);
    data_.recipe.deviation =
        for_channels(plan_.region.deviation, 1, "--std", data_.recipe.shape, data_.recipe.channels_last);
  }

  /// A region that holds the sample alone would pass any test.
  void check_radius(bool takes_whole) const {
    if (plan_.region.radii.empty() || plan_.region.has_own_transforms || data_.recipe.norm == Norm::kL0)
      return;
    const double least = plan_.region.radii.front();
    if (takes_whole && plan_.region.deviation.empty() && least < 1) {
      reject("--epsilon",
             "the model takes whole numbers, which {} cannot change; give it in those, such as 8",
             radius_text(least));
    }
    constexpr double kRounding = 1e-3;
    const std::vector<double>& range = data_.recipe.range;
    const double level = range.empty() ? 1 : (range[1] - range[0]) / Palette::kWhite;
    if (plan_.region.on_grid && least < level * (1 - kRounding)) {
      reject("--epsilon", "under --grid u8 no pixel can change by {}; one level is {}", radius_text(least),
             radius_text(level));
    }
  }

  void settle_classes(const OutputReading& reading) {
    const std::vector<std::string> given =
        plan_.source.classes.empty() ? std::vector<std::string>() : read_names(plan_.source.classes);
    const std::int64_t classes = std::max<std::int64_t>(data_.recipe.classes, 2);
    if (!plan_.source.classes.empty() && std::ssize(given) < classes) {
      reject(plan_.source.classes.string(), "it has {}, but the model scores {} classes; give one a line",
             count_of(std::ssize(given), "name"), classes);
    }
    rows_.classes = number_labels(data_.dataset, classes, reading.own_classes(), given, plan_.source.data);
    if (!data_.dataset.array.empty() && !data_.dataset.label_names.empty() &&
        rows_.classes == data_.dataset.label_names && rows_.classes != file_.classes)
      data_.note(plan_.source.data,
                 "its labels are numbered in sorted order, from {}; --classes gives the model's",
                 excerpt(rows_.classes[0]));
    if (!given.empty()) rows_.classes = given;
    if (data_.property().keeps_label() && !data_.dataset.has_labels)
      data_.note(plan_.source.data,
                 "it has no labels, so the model's own answer for each sample is taken as right");
  }

  /// What would fail in every row is refused before the run begins.
  void check_columns() {
    if (data_.recipe.medium != Medium::kTable && data_.recipe.needs_columns())
      data_.columns = plain_columns(data_.recipe, data_.model->model());
    const bool are_all_fixed =
        !data_.columns.empty() &&
        std::ranges::all_of(data_.columns, [](const InputColumn& column) { return column.radius == 0; });
    if (are_all_fixed && data_.property().keeps_label() && !plan_.region.has_own_transforms)
      reject("--column", "it leaves no input free to change");
    if (data_.recipe.medium == Medium::kBox)
      std::ignore = InputSpace(data_.recipe, data_.columns.size(), data_.recipe.mean, data_.recipe.deviation,
                               data_.columns)
                        .whole();
    for (const auto& [flag, names] : {std::pair("--increasing", &plan_.property.terms.increasing),
                                      {"--decreasing", &plan_.property.terms.decreasing},
                                      {"--protected", &plan_.property.terms.protected_columns}}) {
      for (const std::string& name : *names) find_column(data_.columns, name, flag);
    }
  }

  void add_rows() {
    Instance row{plan_.source.model.string(), "", identify_input(plan_.source.model)};
    if (data_.recipe.terms.agrees) {
      row.onnx = to_string({{"f", plan_.source.model}, {"g", plan_.property.agrees_with}});
      row.onnx_path = to_string({{"f", row.onnx_path}, {"g", identify_input(plan_.property.agrees_with)}});
    }
    const std::int64_t all = std::ssize(data_.dataset.samples);
    const std::int64_t count = std::min(plan_.source.samples, all);
    rows_.instances.reserve(count);
    for (std::int64_t number = 0; number < count; ++number) {
      const Sample& sample = data_.dataset.samples[number * all / count];
      row.vnnlib = sample.name;
      row.vnnlib_path = sample.file;
      row.sample = {sample.index, data_.dataset.has_labels ? sample.label : SampleKey::kOwnAnswer};
      row.recipe = data_.recipe.text(*row.sample);
      rows_.instances.push_back(row);
    }
    cache_.expect(data_.recipe);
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

}  // namespace harrow
