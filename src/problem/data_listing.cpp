#include "problem/data_listing.h"

#include <algorithm>

#include "data/frame.h"
#include "data/labels.h"
#include "data/palette.h"
#include "data/table_layout.h"
#include "problem/binding.h"
#include "problem/label_column.h"
#include "problem/sound_reading.h"
#include "problem/task_reading.h"
#include "problem/units.h"
#include "property/model_facts.h"
#include "property/task_property.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/limits.h"
#include "support/text.h"
#include "support/unicode.h"

namespace harrow {
namespace {

namespace fs = std::filesystem;
using Medium = Recipe::Medium;

/// What the user has said of it.
Recipe recipe_in(const Plan& plan) {
  Recipe recipe;
  recipe.range = plan.region.range;
  recipe.resize = plan.source.resize;
  recipe.cubic = plan.source.cubic;
  recipe.is_bgr = plan.region.is_bgr;
  recipe.decimal = plan.source.decimal;
  recipe.columns = plan.region.columns;
  recipe.norm = plan.region.norm;

  recipe.text_column = plan.source.text_column;
  recipe.terms = plan.property.terms;
  return recipe;
}

class Lister {
 public:
  Lister(const Plan& plan, InputCache& files)
      : plan_(plan),
        files_(files),
        file_(files.read_onnx(identify_input(plan.source.model))),
        wiring_(files.wiring()),
        ports_(searched_inputs(file_, wiring_)),
        data_{.recipe = recipe_in(plan)} {
    const auto real = std::ranges::find_if(ports_, [](const Port& port) { return is_real(port.type); });
    data_.is_whole = real == ports_.end();
    moving_ = data_.is_whole ? 0 : real - ports_.begin();
    if (!plan.source.data.empty()) take_proven_task(/*is_sound=*/false);
  }

  /// Only the data can settle sizes that the model leaves open.
  void load_ahead() {
    if (wiring_.tokenizer) return;
    const std::int64_t elements = elements_with(std::max<std::int64_t>(plan_.source.resize, 1));
    if (plan_.source.resize > 0 || elements == elements_with(2)) load(elements);
  }

  DataListing list() && {
    if (!plan_.source.classes.empty()) data_.given_classes = read_names(plan_.source.classes);
    if (plan_.source.data.empty()) {
      list_box();
    } else if (wiring_.tokenizer) {
      list_texts();
    } else if (!list_clips()) {
      list_numbers();
    }
    return std::move(data_);
  }

 private:
  void check_use_of_tokenizer() const {
    if (!plan_.source.tokenizer.empty() && data_.recipe.terms.task != "transcribe")
      reject("--tokenizer",
             "it is for --task transcribe, or for texts, which take --edits N in place of --epsilon");
  }

  void take_proven_task(bool is_sound) {
    if (std::string task = proven_task(plan_, file_, is_sound); !task.empty())
      data_.recipe.terms.task = std::move(task);
  }

  [[nodiscard]] DataRequest request() const {
    const bool has_tags = data_.recipe.terms.task == "tags";
    DataRequest wanted{plan_.source.data,
                       plan_.source.labels,
                       data_.property().keeps_label() || has_tags,
                       {ports_[moving_].name},
                       is_table(plan_.source.data) && !wiring_.tokenizer ? "" : plan_.source.label_column,
                       data_.given_classes,
                       has_tags};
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

  /// With a `shape`, each sample has its own, and this is the first one's.
  void load(std::int64_t inputs, const Shape& shape = {}) {
    data_.recipe.has_own_sizes = !shape.empty();
    if (data_.recipe.has_own_sizes && data_.recipe.needs_columns())
      reject(plan_.source.data.string(),
             "samples with sizes of their own have no columns; export the model with fixed sizes");
    if (inputs > limits::kVariables)
      reject(plan_.source.data.string(), "a sample has more values than the limit of {}", limits::kVariables);
    Network network = network_for(
        {.inputs = static_cast<std::uint32_t>(inputs), .use = data_.recipe.use(shape)}, file_, wiring_);
    file_.proto.reset();
    network.heed_label();
    if (wiring_.outputs.empty() && network.outputs.size() > 1)
      std::erase_if(network.outputs, [&](const Output& output) { return output.name == network.label; });
    data_.model = files_.load_reference(std::move(network));
    const std::vector<Port>& settled = data_.network().inputs;
    data_.inputs = 0;
    for (const Port& port : settled) data_.inputs += element_count(port.shape);
    const bool is_one_row = data_.recipe.medium != Medium::kFile && settled.size() > 1;
    data_.recipe.shape = is_one_row ? Shape{data_.inputs} : settled.at(wiring_.tokenizer ? 0 : moving_).shape;
    Recipe& recipe = data_.recipe;
    recipe.channels_last = has_channels_last(recipe.shape, plan_.region.layout);
    recipe.mean = for_channels(plan_.region.mean, 0, "--mean", recipe.shape, recipe.channels_last);
    recipe.deviation = for_channels(plan_.region.deviation, 1, "--std", recipe.shape, recipe.channels_last);
  }

  void list_box() {
    data_.recipe.medium = Medium::kBox;
    load(elements_with(1));
    data_.dataset = {.samples = {{"box", identify_input(plan_.source.model)}}, .bytes = false};
  }

  void check_all_inputs_given() const {
    for (const Port& port : ports_) {
      if (&port == &ports_[moving_] || data_.dataset.named_inputs.contains(port.name)) continue;
      reject(
          plan_.source.model.string(),
          "the data has nothing for input {}; add an array of that name to an .npz file, or give --hold {}",
          excerpt(port.name), shell_word(port.name + "=NUMBER"));
    }
  }

  void list_numbers() {
    if (plan_.source.sample_rate > 0 || plan_.source.standardizes) {
      reject(plan_.source.data.string(),
             "--sample-rate and --standardize need sound, for a model whose input is one row of values");
    }
    check_use_of_tokenizer();
    if (std::error_code ignored; fs::is_directory(plan_.source.data, ignored)) return list_image_folder();
    is_table(plan_.source.data) ? list_table() : list_array_file();
  }

  void list_texts() {
    const Sentences& sentences = files_.sentences(plan_.source.data, plan_.source.text_column);
    Recipe& recipe = data_.recipe;
    recipe.medium = Medium::kText;
    recipe.range = {0, kLastCharacter};
    data_.dataset = sentences.list(request());
    data_.text_column = sentences.column_title();
    load(static_cast<std::int64_t>(static_cast<double>(sentences.longest()) + plan_.region.radius()));
  }

  /// Returns false if the data is no sound. Only a model whose input is one row of values can take any.
  bool list_clips() {
    Shape shape = ports_[moving_].shape;
    if (shape.size() > 1) shape[0] = 1;
    if (squeezed(shape).size() != 1 || data_.is_whole) return false;
    DataRequest wanted = request();
    wanted.wants_labels = wanted.wants_labels && proven_task(plan_, file_, /*is_sound=*/true).empty();
    data_.dataset = list_sounds(wanted);
    if (data_.dataset.samples.empty()) return false;
    take_proven_task(/*is_sound=*/true);
    check_use_of_tokenizer();
    check_all_inputs_given();
    data_.recipe.medium = Medium::kSound;
    const auto [clip, file] = first_readable(data_.dataset, [](const Sample& sample) {
      return std::pair(decode_sound(read_input(sample.file), sample.name), sample.name);
    });
    settle_sound(plan_, clip, file, data_.recipe);
    const bool is_open = squeezed(shape)[0] == Port::kSymbolic;
    std::ranges::replace(shape, Port::kSymbolic, std::max<std::int64_t>(std::ssize(clip.values), 2));
    load(element_count(shape), is_open ? shape : Shape());
    return true;
  }

  /// Returns false unless the model leaves an image's sides open, and its task looks at all of it.
  bool load_for_whole_images() {
    const TaskProperty* task = task_of(data_.recipe.terms);
    SampleFormat format = data_.recipe;
    format.shape = ports_[0].shape;
    format.channels_last = has_channels_last(format.shape, plan_.region.layout);
    if (task == nullptr || !task->sees_whole_images() || is_flat(format.shape)) return false;
    const Frame frame = last_axes(format.shape, format.channels_last);
    if (frame.height != Port::kSymbolic || frame.width != Port::kSymbolic) return false;
    if (format.shape.size() > 3) format.shape[0] = 1;
    std::ranges::replace(format.shape, Port::kSymbolic, Image::kChannels);
    const Shape shape = first_readable(data_.dataset, [&](const Sample& sample) {
      return own_shape(format, decode_image(read_input(sample.file), sample.name));
    });
    load(element_count(shape), shape);
    return true;
  }

  /// Where the model leaves sizes open, images become squares, unless a task keeps them whole.
  void list_image_folder() {
    data_.dataset = list_images(request());
    check_all_inputs_given();
    if (load_for_whole_images()) return;
    std::int64_t side = std::max<std::int64_t>(plan_.source.resize, 1);
    const Shape& shape = ports_[0].shape;
    if (plan_.source.resize == 0 && shape.size() > 2 &&
        std::find(shape.begin() + 1, shape.end(), Port::kSymbolic) != shape.end()) {
      const Image image =
          decode_image(read_input(data_.dataset.samples[0].file), data_.dataset.samples[0].file);
      side = std::min(image.height, image.width);
    }
    load(elements_with(shape.size() > 2 ? side : 1));
  }

  void list_array_file() {
    data_.dataset = list_arrays(request(), files_.begin_arrays(plan_.source.data));
    check_all_inputs_given();
    std::int64_t inputs = element_count(data_.dataset.shape);
    for (const auto& [name, elements] : data_.dataset.named_inputs) inputs += elements;
    load(inputs);
    data_.recipe.array = data_.dataset.array;
    for (const Port& port : data_.network().inputs) {
      const bool moves = !data_.dataset.named_inputs.contains(port.name);
      const std::int64_t given =
          moves ? element_count(data_.dataset.shape) : data_.dataset.named_inputs.at(port.name);
      if (given != element_count(port.shape)) {
        reject(plan_.source.data.string(),
               "a sample has {}, but the model takes {}; the first axis must count the samples, and sizes "
               "that the model leaves open must be equal",
               count_of(given, "value"), to_string(port.shape));
      }
      if (ports_.size() > 1) data_.recipe.arrays.push_back(moves ? data_.dataset.array : port.name);
    }
    if (ports_.size() > 1 && (!plan_.region.mean.empty() || !plan_.region.deviation.empty()))
      reject("--mean and --std",
             "they do not go with arrays for several inputs; normalize the samples, or use --hold");
  }

  void list_table() {
    const CsvTable& table = files_.table(plan_.source.data, plan_.source.decimal);
    const bool takes_tokens = std::ranges::count(ports_, "input_ids", &Port::name) > 0;
    if (takes_tokens && std::ssize(table.fields()) < elements_with(2))
      reject(plan_.source.model.string(),
             "it takes tokens; for texts, give --tokenizer FILE, and --edits N in place of --epsilon");
    Recipe& recipe = data_.recipe;
    recipe.medium = Medium::kTable;
    recipe.array = "table";
    load(elements_with(1, /*three_are_image=*/elements_with(1) <= std::ssize(table.fields())));
    const Model& model = data_.model->model();
    const std::string& given = plan_.source.label_column;
    const TableLayout layout =
        TableLayout::of(table, columns_of(model), parse_rules(recipe.columns),
                        given.empty() ? find_label_column(plan_, table, data_) : given);
    recipe.label_column = layout.label ? fmt::format("#{}", *layout.label + 1) : TableLayout::kNoLabels;
    for (size_t input = 0; const InputColumn& column : columns_of(model)) {
      if (const size_t field = layout.fields[input++]; !column.is_text) table.check_mark(field);
    }
    list_lines(table, layout);
    recipe.medium = medium_of(table, layout, plan_, data_);
    if (recipe.medium == Medium::kTable && recipe.range.empty() && data_.dataset.spread.lies_within(0, 1))
      recipe.range = {0, 1};
    recipe.has_one_hot = recipe.medium == Medium::kTable;
    const TableColumns& open = data_.table.emplace(table_columns(recipe, model, table));
    if (recipe.medium != Medium::kTable) return;
    data_.columns = open.columns();
    if (!open.stranger().empty() && plan_.source.is_checked)
      throw InputError(open.stranger() +
                       ". Mend the table; or give --no-check-reading if the model may ignore it");
    for (std::int64_t row = 0; row < table.rows() && data_.first_sample.empty(); ++row) {
      try {
        data_.first_sample = open.values(open.cells(row), row, model.takes_gaps());
      } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): its own row will say so
      }
    }
  }

  void list_lines(const CsvTable& table, const TableLayout& layout) {
    Dataset& dataset =
        data_.dataset = {.array = data_.recipe.array, .bytes = false, .spread = layout.spread(table)};
    const fs::path file = identify_input(plan_.source.data);
    for (std::int64_t row = 0; row < table.rows(); ++row)
      dataset.samples.push_back({fmt::format("{}#{}", table.file(), row), file, row});
    if (!request().wants_labels) return;
    if (!plan_.source.labels.empty()) return read_labels(request(), dataset);
    if (!layout.label || request().wants_tags) return;
    dataset.label_source = "column " + table.title_of(*layout.label);
    set_labels(table.cells_of(*layout.label), dataset);
  }

  const Plan& plan_;
  InputCache& files_;
  OnnxFile file_;
  const Wiring& wiring_;
  std::vector<Port> ports_;
  size_t moving_ = 0;  // the port that a sample's values are for
  DataListing data_;
};

}  // namespace

DataListing list_data(const Plan& plan, InputCache& files) {
  return Lister(plan, files).list();
}

void load_model_ahead(const Plan& plan, InputCache& files) {
  try {
    if (!plan.source.model.empty()) Lister(plan, files).load_ahead();
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): see the declaration
  }
}

}  // namespace harrow
