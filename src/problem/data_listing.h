#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/dataset.h"
#include "data/table_columns.h"
#include "plan/plan.h"
#include "problem/input_cache.h"
#include "problem/recipe.h"
#include "property/property.h"
#include "support/notice.h"

namespace harrow {

/// The samples of `--data`, or the one of a box, and how they enter the model.
struct DataListing {
  Dataset dataset;
  /// What all samples share.
  Recipe recipe;
  /// With the sizes that the data settles, which give it `inputs` elements.
  std::shared_ptr<const Replayer> model;
  std::int64_t inputs = 0;
  /// Whether the input that a sample's values are for takes whole numbers.
  bool is_whole = false;
  /// None if the inputs are just values.
  Columns columns;
  /// Only for a CSV file.
  std::optional<TableColumns> table;
  /// Where the model may refuse a made-up sample, or its outputs for one would say too little.
  std::vector<double> first_sample;
  /// Its name, if no made-up one may stand in for it.
  std::string first_name;
  /// For the user: the column of a table of texts.
  std::string text_column;
  /// The lines of `--classes`.
  std::vector<std::string> given_classes;
  /// See Rows::notes.
  std::vector<Notice> notes;

  [[nodiscard]] const Network& network() const { return model->model().networks[0]; }
  [[nodiscard]] const Property& property() const { return property_of(recipe.terms); }

  /// Whether its values are 8-bit levels, which the recipe spreads over its range.
  [[nodiscard]] bool has_levels() const {
    return recipe.medium == Recipe::Medium::kPixels || (dataset.bytes && !recipe.keeps_bytes);
  }
  /// Just enough of a row for a DataSource to read the sample.
  [[nodiscard]] Instance bare_row(const Sample& sample) const {
    return {.vnnlib = sample.name,
            .onnx_path = network().file.path,
            .vnnlib_path = sample.file,
            .sample = SampleKey{sample.index}};
  }

  template <typename... Args>
  void note(const std::filesystem::path& file, fmt::format_string<Args...> text, Args&&... args) {
    notes.push_back(Notice::note(file.string(), fmt::format(text, std::forward<Args>(args)...)));
  }
};

/// Throws InputError.
DataListing list_data(const Plan& plan, InputCache& files);

/// Leaves the plan's model in `files` as list_data() most likely will on another rank, without looking at the
/// data. A fault of the model is left for that rank to report.
void load_model_ahead(const Plan& plan, InputCache& files);

}  // namespace harrow
