#include "problem/data_listing.h"

#include <algorithm>

#include "data/frame.h"
#include "data/labels.h"
#include "data/palette.h"
#include "data/table_layout.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/limits.h"
#include "support/text.h"

namespace harrow {
namespace {

namespace fs = std::filesystem;
using Source = Recipe::Source;

bool is_table(const fs::path& file) {
  return has_extension(file, ".csv") || has_extension(file, ".tsv") || has_extension(file, ".txt") ||
         has_extension(file, ".data");
}

class Lister {
 public:
  Lister(const Options& options, InputCache& files, Recipe recipe)
      : options_(options),
        files_(files),
        file_(files.read_onnx(identify_input(options.model))),
        wiring_(files.wiring()),
        ports_(searched_inputs(file_, wiring_)),
        data_{.recipe = std::move(recipe)} {
    const auto real = std::ranges::find_if(ports_, [](const Port& port) { return is_real(port.type); });
    data_.is_whole = real == ports_.end();
    moving_ = data_.is_whole ? 0 : real - ports_.begin();
  }

  DataListing list() && {
    if (options_.data.empty()) {
      list_box();
    } else if (std::error_code ignored; fs::is_directory(options_.data, ignored)) {
      list_folder();
    } else {
      is_table(options_.data) ? list_table() : list_array_file();
    }
    return std::move(data_);
  }

 private:
  [[nodiscard]] DataRequest request() const {
    DataRequest wanted{
        options_.data, options_.labels, data_.recipe.property.is_robustness(), {ports_[moving_].name}};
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
    Network network = plain_network(file_, inputs, 0, wiring_);
    file_.proto.reset();
    network.heed_label();
    if (wiring_.outputs.empty() && network.outputs.size() > 1)
      std::erase_if(network.outputs, [&](const Output& output) { return output.name == network.label; });
    data_.model = files_.load_reference(std::move(network));
    const std::vector<Port>& settled = data_.model->network().inputs;
    data_.inputs = 0;
    for (const Port& port : settled) data_.inputs += element_count(port.shape);
    const bool is_one_row = data_.recipe.source != Source::kFile && settled.size() > 1;
    data_.recipe.shape = is_one_row ? Shape{data_.inputs} : settled.at(moving_).shape;
    data_.recipe.channels_last = has_channels_last(data_.recipe.shape, options_.layout);
  }

  void list_box() {
    data_.recipe.source = Source::kBox;
    load(elements_with(1));
    data_.dataset = {.samples = {{"box", identify_input(options_.model)}}, .bytes = false, .unit = false};
  }

  void check_all_inputs_given() const {
    for (const Port& port : ports_) {
      if (&port == &ports_[moving_] || data_.dataset.named_inputs.contains(port.name)) continue;
      reject(
          options_.model.string(),
          "the data has nothing for input {}; add an array of that name to an .npz file, or give --hold {}",
          excerpt(port.name), shell_word(port.name + "=NUMBER"));
    }
  }

  /// Where the model leaves sizes open, images become squares.
  void list_folder() {
    data_.dataset = list_images(request());
    check_all_inputs_given();
    std::int64_t side = options_.resize.value_or(1);
    const Shape& shape = ports_[0].shape;
    if (!options_.resize && shape.size() > 2 &&
        std::find(shape.begin() + 1, shape.end(), Port::kSymbolic) != shape.end()) {
      const Image image =
          decode_image(read_input(data_.dataset.samples[0].file), data_.dataset.samples[0].file);
      side = std::min(image.height, image.width);
    }
    load(elements_with(shape.size() > 2 ? side : 1));
  }

  void list_array_file() {
    data_.dataset = list_arrays(request());
    check_all_inputs_given();
    std::int64_t inputs = data_.dataset.elements;
    for (const auto& [name, elements] : data_.dataset.named_inputs) inputs += elements;
    load(inputs);
    data_.recipe.array = data_.dataset.array;
    for (const Port& port : data_.model->network().inputs) {
      const bool moves = !data_.dataset.named_inputs.contains(port.name);
      const std::int64_t given = moves ? data_.dataset.elements : data_.dataset.named_inputs.at(port.name);
      if (given != element_count(port.shape)) {
        reject(
            options_.data.string(),
            "a sample has {}, but the model takes {}; the first axis must count the samples, and sizes that "
            "the model leaves open must be equal",
            count_of(given, "value"), to_string(port.shape));
      }
      if (ports_.size() > 1) data_.recipe.arrays.push_back(moves ? data_.dataset.array : port.name);
    }
    if (ports_.size() > 1 && (!options_.mean.empty() || !options_.deviation.empty()))
      reject("--mean and --std",
             "they do not go with arrays for several inputs; normalize the samples, or use --hold");
  }

  void list_table() {
    const CsvTable table(read_input(options_.data), options_.data);
    data_.recipe.source = Source::kTable;
    data_.recipe.array = "table";
    load(elements_with(1, /*three_are_image=*/elements_with(1) <= std::ssize(table.fields())));
    const std::vector<ColumnRule> rules = parse_rules(options_.columns);
    const bool wants_labels = data_.recipe.property.is_robustness();
    std::int64_t classes = 2;
    for (const Output& output : file_.outputs)
      classes = std::max(classes, output.size.value_or(limits::kVariables));
    Columns columns = data_.model->columns();
    const TableLayout layout = TableLayout::of(table, columns, rules, options_.label_column,
                                               wants_labels || !table.has_heading() ? classes : 0);
    data_.recipe.label_column = layout.label ? fmt::format("#{}", *layout.label + 1) : TableLayout::kNoLabels;
    const CsvTable::Field all = layout.extent(table);
    data_.dataset = {.array = data_.recipe.array,
                     .bytes = all.is_whole && all.low >= 0 && all.high > Palette::kWhite / 2 &&
                              all.high <= Palette::kWhite,
                     .unit = all.low >= 0 && all.high <= 1};
    const fs::path file = identify_input(options_.data);
    for (std::int64_t row = 0; row < table.rows(); ++row)
      data_.dataset.samples.push_back({fmt::format("{}#{}", table.file(), row), file, row});
    if (wants_labels && !options_.labels.empty()) read_labels(options_.labels, data_.dataset);
    if (wants_labels && options_.labels.empty() && layout.label)
      set_labels(table.cells_of(*layout.label), data_.dataset);
    if (layout.label && options_.label_column.empty()) {
      const std::string& name = table.fields()[*layout.label].name;
      data_.note(options_.data, "column {} is taken for the labels; --label-column names another",
                 name.empty() ? std::to_string(*layout.label + 1) : excerpt(name));
    }
    if (holds_images(table, all.is_whole)) {
      data_.recipe.source = data_.dataset.bytes ? Source::kPixels : Source::kValues;
      data_.note(options_.data, "its rows are taken for {}images; if they are none, give --layout flat",
                 data_.dataset.bytes ? "8-bit " : "");
      return;
    }
    data_.dataset.bytes = false;
    if (data_.recipe.range.empty() && data_.dataset.unit) data_.recipe.range = {0, 1};
    layout.fill(table, columns, rules, data_.recipe.range, data_.model->strings());
    data_.note(options_.data, "its columns are {}; --column changes that", describe(columns));
    check_something_moves(columns);
    for (std::int64_t row = 0; row < table.rows() && data_.first_sample.empty(); ++row) {
      try {
        data_.first_sample = layout.sample(table, row, columns, data_.model->strings());
      } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): its own row will say so
      }
    }
    data_.columns = std::move(columns);
  }

  [[nodiscard]] bool holds_images(const CsvTable& table, bool all_whole) const {
    if (options_.layout == "flat" || ports_.size() > 1 ||
        !frame_of(data_.recipe.shape, data_.recipe.channels_last).is_image())
      return false;
    if (!is_flat(data_.recipe.shape)) return true;
    if (!options_.columns.empty() || data_.recipe.property.has_two_rows()) return false;
    return data_.dataset.bytes || !table.has_heading() || (data_.dataset.unit && !all_whole);
  }

  void check_something_moves(const Columns& columns) const {
    const auto moves = [&](const InputColumn& column) {
      const Range near = column.around(column.range.low, data_.recipe.reach());
      return near.low < near.high;
    };
    const Property& property = data_.recipe.property;
    const bool must_move = property.is_robustness() || (!property.has_two_rows() && options_.epsilon) ||
                           (property.tolerance && !property.has_two_rows() && !property.agrees);
    if (must_move && std::ranges::none_of(columns, moves))
      reject(options_.data.string(),
             "no column can change by --epsilon {}; raise that, or give a radius or a range with --column",
             data_.recipe.epsilon);
  }

  const Options& options_;
  InputCache& files_;
  OnnxFile file_;
  const Wiring& wiring_;
  std::vector<Port> ports_;
  size_t moving_ = 0;  // the port that a sample's values are for
  DataListing data_;
};

}  // namespace

DataListing list_data(const Options& options, InputCache& files, Recipe recipe) {
  return Lister(options, files, std::move(recipe)).list();
}

}  // namespace harrow
