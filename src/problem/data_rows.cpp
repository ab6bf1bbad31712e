#include "problem/data_rows.h"

#include <algorithm>
#include <optional>

#include "data/frame.h"
#include "data/labels.h"
#include "data/palette.h"
#include "data/table_layout.h"
#include "problem/input_cache.h"
#include "problem/spec_maker.h"
#include "spec/expected.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/text.h"

namespace harrow {
namespace {

namespace fs = std::filesystem;
using Source = Recipe::Source;

Property property_of(const Options& options) {
  Property property{
      options.at_least,   options.at_most,           options.tolerance,           options.increasing,
      options.decreasing, options.protected_columns, !options.agrees_with.empty()};
  for (const std::int64_t element : Selection::parse(options.elements, 0).numbers)
    property.elements.push_back(static_cast<std::uint32_t>(std::min<std::int64_t>(element, UINT32_MAX)));
  return property;
}

bool is_table(const fs::path& file) {
  return has_extension(file, ".csv") || has_extension(file, ".tsv") || has_extension(file, ".txt") ||
         has_extension(file, ".data");
}

/// Decides, step by step, what all rows of a run share.
class Lister {
 public:
  explicit Lister(const Options& options)
      : options_(options),
        cache_(options),
        file_(cache_.read_onnx(options.model)),
        ports_(searched_inputs(file_, cache_.wiring())),
        recipe_{.range = options.range,
                .epsilon = options.epsilon.value_or(0),
                .resize = options.resize.value_or(0),
                .cubic = options.interpolation == "bicubic",
                .norm = norm_named(options.norm),
                .columns = options.columns,
                .property = property_of(options)} {
    const auto real = std::ranges::find_if(ports_, [](const Port& port) { return is_real(port.type); });
    moving_ = real == ports_.end() ? 0 : real - ports_.begin();
  }

  Rows list() && {
    if (options_.data.empty()) {
      list_box();
    } else if (std::error_code ignored; fs::is_directory(options_.data, ignored)) {
      list_folder();
    } else {
      is_table(options_.data) ? list_table() : list_array_file();
    }
    check_not_inverted(file_);
    if (recipe_.property.agrees) check_not_inverted(cache_.read_onnx(options_.agrees_with));
    choose_scores();
    settle_values();
    settle_classes();
    check_columns();
    add_rows();
    return std::move(rows_);
  }

 private:
  template <typename... Args>
  void note(const fs::path& file, fmt::format_string<Args...> text, Args&&... args) {
    rows_.notes.push_back(
        fmt::format("{}: note: {}", file.string(), fmt::format(text, std::forward<Args>(args)...)));
  }

  [[nodiscard]] DataRequest request() const {
    DataRequest wanted{
        options_.data, options_.labels, recipe_.property.is_robustness(), {ports_[moving_].name}};
    for (const Port& port : ports_) {
      if (port.name != wanted.inputs[0]) wanted.inputs.push_back(port.name);
    }
    return wanted;
  }

  /// The elements of one sample, if all open sizes are `side`. The first of three axes may be an image's
  /// channels.
  [[nodiscard]] std::int64_t elements_with(std::int64_t side, bool three_are_image = true) const {
    std::int64_t elements = 0;
    for (const Port& port : ports_) {
      Shape shape = port.shape;
      if (shape.size() > 1 && (shape[0] == Port::kSymbolic ||
                               (fixed_batch(ports_) > 1 && (shape.size() != 3 || !three_are_image))))
        shape[0] = 1;
      std::ranges::replace(shape, Port::kSymbolic, side);
      elements += std::min(element_count(shape), limits::kElements);
    }
    return elements;
  }

  void load(std::int64_t inputs) {
    model_.reset();
    model_ = std::make_unique<ReferenceModel>(plain_network(file_, inputs, 0, cache_.wiring()));
    const std::vector<Port>& settled = model_->network().inputs;
    inputs_ = 0;
    for (const Port& port : settled) inputs_ += element_count(port.shape);
    const bool is_one_row = recipe_.source != Source::kFile && settled.size() > 1;
    recipe_.shape = is_one_row ? Shape{inputs_} : settled.at(moving_).shape;
    recipe_.channels_last = has_channels_last(recipe_.shape, options_.layout);
  }

  void list_box() {
    recipe_.source = Source::kBox;
    load(elements_with(1));
    dataset_ = {.samples = {{"box", identify_input(options_.model)}}, .bytes = false, .unit = false};
  }

  void check_all_inputs_given() const {
    for (const Port& port : ports_) {
      if (&port == &ports_[moving_] || dataset_.named_inputs.contains(port.name)) continue;
      reject(
          options_.model.string(),
          "the data has nothing for input {}; add an array of that name to an .npz file, or give --hold {}",
          excerpt(port.name), shell_word(port.name + "=NUMBER"));
    }
  }

  /// Where the model leaves sizes open, images become squares.
  void list_folder() {
    dataset_ = list_images(request());
    check_all_inputs_given();
    std::int64_t side = options_.resize.value_or(1);
    const Shape& shape = ports_[0].shape;
    if (!options_.resize && shape.size() > 2 &&
        std::find(shape.begin() + 1, shape.end(), Port::kSymbolic) != shape.end()) {
      const Image image = decode_image(read_input(dataset_.samples[0].file), dataset_.samples[0].file);
      side = std::min(image.height, image.width);
    }
    load(elements_with(shape.size() > 2 ? side : 1));
  }

  void list_array_file() {
    dataset_ = list_arrays(request());
    check_all_inputs_given();
    std::int64_t inputs = dataset_.elements;
    for (const auto& [name, elements] : dataset_.named_inputs) inputs += elements;
    load(inputs);
    recipe_.array = dataset_.array;
    for (const Port& port : model_->network().inputs) {
      const bool moves = !dataset_.named_inputs.contains(port.name);
      const std::int64_t given = moves ? dataset_.elements : dataset_.named_inputs.at(port.name);
      if (given != element_count(port.shape)) {
        reject(
            options_.data.string(),
            "a sample has {}, but the model takes {}; the first axis must count the samples, and sizes that "
            "the model leaves open must be equal",
            count_of(given, "value"), to_string(port.shape));
      }
      if (ports_.size() > 1) recipe_.arrays.push_back(moves ? dataset_.array : port.name);
    }
    if (ports_.size() > 1 && (!options_.mean.empty() || !options_.deviation.empty()))
      reject("--mean and --std",
             "they do not go with arrays for several inputs; normalize the samples, or use --hold");
  }

  void list_table() {
    const CsvTable table(read_input(options_.data), options_.data);
    recipe_.source = Source::kTable;
    recipe_.array = "table";
    load(elements_with(1, /*three_are_image=*/elements_with(1) <= std::ssize(table.fields())));
    const std::vector<ColumnRule> rules = parse_rules(options_.columns);
    const bool wants_labels = recipe_.property.is_robustness();
    std::int64_t classes = 2;
    for (const Output& output : file_.outputs)
      classes = std::max(classes, output.size.value_or(limits::kVariables));
    Columns columns = model_->columns();
    const TableLayout layout = TableLayout::of(table, columns, rules, options_.label_column,
                                               wants_labels || !table.has_heading() ? classes : 0);
    recipe_.label_column = layout.label ? fmt::format("#{}", *layout.label + 1) : TableLayout::kNoLabels;
    const CsvTable::Field all = layout.extent(table);
    dataset_ = {.array = recipe_.array,
                .bytes = all.is_whole && all.low >= 0 && all.high > Palette::kWhite / 2 &&
                         all.high <= Palette::kWhite,
                .unit = all.low >= 0 && all.high <= 1};
    const fs::path file = identify_input(options_.data);
    for (std::int64_t row = 0; row < table.rows(); ++row)
      dataset_.samples.push_back({fmt::format("{}#{}", table.file(), row), file, row});
    if (wants_labels && !options_.labels.empty()) read_labels(options_.labels, dataset_);
    if (wants_labels && options_.labels.empty() && layout.label)
      set_labels(table.cells_of(*layout.label), dataset_);
    if (layout.label && options_.label_column.empty()) {
      const std::string& name = table.fields()[*layout.label].name;
      note(options_.data, "column {} is taken for the labels; --label-column names another",
           name.empty() ? std::to_string(*layout.label + 1) : excerpt(name));
    }
    if (holds_images(table, all.is_whole)) {
      recipe_.source = dataset_.bytes ? Source::kPixels : Source::kValues;
      note(options_.data, "its rows are taken for {}images; if they are none, give --layout flat",
           dataset_.bytes ? "8-bit " : "");
      return;
    }
    dataset_.bytes = false;
    if (recipe_.range.empty() && dataset_.unit) recipe_.range = {0, 1};
    layout.fill(table, columns, rules, recipe_.range, model_->strings());
    note(options_.data, "its columns are {}; --column changes that", describe(columns));
    check_something_moves(columns);
    for (std::int64_t row = 0; row < table.rows() && first_sample_.empty(); ++row) {
      try {
        first_sample_ = layout.sample(table, row, columns, model_->strings());
      } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): its own row will say so
      }
    }
    columns_ = std::move(columns);
  }

  [[nodiscard]] bool holds_images(const CsvTable& table, bool all_whole) const {
    if (options_.layout == "flat" || ports_.size() > 1 ||
        !frame_of(recipe_.shape, recipe_.channels_last).is_image())
      return false;
    if (!is_flat(recipe_.shape)) return true;
    if (!options_.columns.empty() || recipe_.property.has_two_rows()) return false;
    return dataset_.bytes || !table.has_heading() || (dataset_.unit && !all_whole);
  }

  void check_something_moves(const Columns& columns) const {
    const auto moves = [&](const InputColumn& column) {
      const Range near = column.around(column.range.low, recipe_.reach());
      return near.low < near.high;
    };
    const Property& property = recipe_.property;
    const bool must_move = property.is_robustness() || (!property.has_two_rows() && options_.epsilon) ||
                           (property.tolerance && !property.has_two_rows() && !property.agrees);
    if (must_move && std::ranges::none_of(columns, moves))
      reject(options_.data.string(),
             "no column can change by --epsilon {}; raise that, or give a radius or a range with --column",
             recipe_.epsilon);
  }

  /// Without `--outputs`, the first tensor of scores; or a later one, if only that has a score for each
  /// label.
  void choose_scores() {
    const std::vector<Tensor> tensors = model_->outputs(first_sample_);
    scores_ = model_->network().outputs;
    recipe_.classes = std::ssize(flatten(tensors));
    if (!options_.outputs.empty()) return;
    std::int64_t labels = std::ssize(dataset_.label_names);
    for (const Sample& sample : dataset_.samples)
      labels = std::max(labels, dataset_.has_labels ? sample.label + 1 : 0);
    const auto merit = [&](const Tensor& tensor) {
      const std::int64_t size = element_count(tensor.shape);
      return std::pair(is_real(tensor.type) || size > 1, std::max<std::int64_t>(size, 2) == labels);
    };
    const auto best = std::ranges::max_element(tensors, {}, merit);
    scores_ = {scores_[best - tensors.begin()]};
    recipe_.classes = element_count(best->shape);
    if (plain_network(file_, inputs_, recipe_.classes, cache_.wiring()).outputs[0].name != scores_[0].name ||
        recipe_.classes == 0)
      reject(options_.model.string(),
             "it is not clear which of its outputs has the scores; name it with --outputs");
  }

  void check_not_inverted(const OnnxFile& file) const {
    if (!options_.outputs.empty() || std::ranges::none_of(file.outputs, &Output::is_inverted)) return;
    reject(file.path.string(),
           "ONNX Runtime gives a two-class SVC's scores under each other's labels; fit it with "
           "probability=True");
  }

  void settle_values() {
    const bool takes_whole =
        !is_real(ports_[moving_].type) && recipe_.source != Source::kTable && recipe_.source != Source::kBox;
    if (recipe_.range.empty() && (dataset_.bytes || dataset_.unit))
      recipe_.range = {0, dataset_.bytes && takes_whole ? Palette::kWhite : 1.0};
    if (recipe_.norm == Norm::kL0 && recipe_.range.empty() && recipe_.source != Source::kTable)
      reject("--norm l0", "a value that changes may go anywhere in its range, so give that with --range");
    if (takes_whole && options_.deviation.empty() && options_.epsilon < 1 && options_.epsilon) {
      reject("--epsilon",
             "the model takes whole numbers, which {} cannot change; give it in those, such as 8",
             recipe_.epsilon);
    }
    recipe_.mean = for_channels(options_.mean, 0, "--mean", recipe_.shape, recipe_.channels_last);
    recipe_.deviation = for_channels(options_.deviation, 1, "--std", recipe_.shape, recipe_.channels_last);
  }

  void settle_classes() {
    Property& property = recipe_.property;
    if (!property.elements.empty() && property.elements.back() >= recipe_.classes)
      reject("--elements", "the model has only {}, counted from 0", count_of(recipe_.classes, "output"));
    if (property.is_monotonicity() && property.elements.empty() && recipe_.classes > 1) {
      if (recipe_.classes > 2)
        reject("--elements", "the model has {} outputs; say which must be monotonic, counted from 0",
               recipe_.classes);
      property.elements = {1};
      note(options_.model, "the second of its two outputs is to be monotonic; --elements chooses another");
    }
    if (property.is_of_classes() && recipe_.classes == 1) settle_cutoff();
    const std::vector<std::string> given =
        options_.classes.empty() ? std::vector<std::string>() : read_names(options_.classes);
    const std::int64_t classes = std::max<std::int64_t>(recipe_.classes, 2);
    if (!options_.classes.empty() && std::ssize(given) < classes) {
      reject(options_.classes.string(), "it has {}, but the model scores {} classes; give one a line",
             count_of(std::ssize(given), "name"), classes);
    }
    rows_.classes = number_labels(dataset_, classes, file_.classes, given, options_.data);
    if (!dataset_.array.empty() && !dataset_.label_names.empty() && rows_.classes == dataset_.label_names &&
        rows_.classes != file_.classes)
      note(options_.data, "its labels are numbered in sorted order, from {}; --classes gives the model's",
           excerpt(rows_.classes[0]));
    if (!given.empty()) rows_.classes = given;
    if (property.is_robustness() && !dataset_.has_labels)
      note(options_.data, "it has no labels, so the model's own answer for each sample is taken as right");
  }

  void settle_cutoff() {
    constexpr double kHalf = 0.5;
    const bool is_sigmoid = scores_.at(0).is_sigmoid || !scores_[0].has_scores();
    recipe_.cutoff = options_.cutoff.value_or(is_sigmoid ? kHalf : 0);
    if (options_.cutoff) return;
    if (!scores_[0].is_sigmoid && !dataset_.has_labels) {
      reject(options_.model.string(),
             "it has one output and no sigmoid; for a classifier, give the --cutoff above which class 1 "
             "lies; {}",
             kForRegression);
    }
    note(options_.model, "its one output is taken for class 1 above {}; --cutoff changes that",
         recipe_.cutoff);
  }

  /// What would fail in every row is refused before the run begins.
  void check_columns() {
    if (recipe_.source != Source::kTable && needs_columns(recipe_))
      columns_ = plain_columns(recipe_, *model_);
    if (recipe_.source == Source::kBox) whole_region(recipe_, columns_);
    for (const auto& [flag, names] : {std::pair("--increasing", &options_.increasing),
                                      {"--decreasing", &options_.decreasing},
                                      {"--protected", &options_.protected_columns}}) {
      for (const std::string& name : *names) find_column(columns_, name, flag);
    }
  }

  void add_rows() {
    Instance row{options_.model.string(), "", identify_input(options_.model)};
    if (recipe_.property.agrees) {
      row.onnx = to_string({{"f", options_.model}, {"g", options_.agrees_with}});
      row.onnx_path = to_string({{"f", row.onnx_path}, {"g", identify_input(options_.agrees_with)}});
    }
    const std::int64_t all = std::ssize(dataset_.samples);
    const std::int64_t count = std::min(options_.samples.value_or(INT64_MAX), all);
    rows_.instances.reserve(count);
    for (std::int64_t number = 0; number < count; ++number) {
      const Sample& sample = dataset_.samples[number * all / count];
      recipe_.index = sample.index;
      recipe_.label = dataset_.has_labels ? sample.label : Recipe::kOwnAnswer;
      rows_.instances.push_back({row.onnx, sample.name, row.onnx_path, sample.file, "", recipe_.text()});
    }
  }

  const Options& options_;
  InputCache cache_;
  OnnxFile file_;
  std::vector<Port> ports_;
  size_t moving_ = 0;  // the port that a sample's values are for
  Recipe recipe_;
  Dataset dataset_;
  Columns columns_;
  std::vector<double> first_sample_;  // of a table, whose model may refuse made-up ones
  std::unique_ptr<ReferenceModel> model_;
  std::int64_t inputs_ = 0;
  std::vector<Output> scores_;
  Rows rows_;
};

}  // namespace

Rows rows_of(const Options& options) {
  if (!options.model.empty()) return Lister(options).list();
  Rows rows{read_instances(options.inputs)};
  for (const fs::path& file : options.expected) read_expected(file, rows.instances);
  if (!options.classes.empty()) rows.classes = read_names(options.classes);
  return rows;
}

}  // namespace harrow
