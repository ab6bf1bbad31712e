#include "fuzzers/readers.h"

#include <sys/mman.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "data/array_file.h"
#include "data/label_list.h"
#include "data/labels.h"
#include "data/table_columns.h"
#include "harrow/error.h"
#include "model/model.h"
#include "model/neurons.h"
#include "options/job_file.h"
#include "options/option_table.h"
#include "property/property.h"
#include "region/box.h"
#include "region/input_space.h"
#include "spec/describe.h"
#include "spec/instances.h"
#include "spec/vnnlib.h"
#include "spec/writer.h"
#include "support/descriptor.h"
#include "support/text.h"

namespace harrow::testing {
namespace {

/// Paths in the input are looked up under here, and never opened.
constexpr const char* kFile = "/nonexistent/harrow/input";

void read_spec(std::string_view bytes) {
  const Spec spec = parse_vnnlib(bytes, kFile);
  describe(spec);
  const Disjuncts disjuncts(spec.formula);
  const std::vector<ElementType> types(spec.inputs, element_types()[bytes.size() % element_types().size()]);
  const std::vector<float> position(spec.inputs, 0.3F);
  for (const Box& box :
       {box_of(spec),
        disjuncts.count() > 0 ? box_of(spec, disjuncts.at(disjuncts.count() - 1)) : box_of(spec)}) {
    point_in(box, position);
    const std::vector<double> point = exact_point_in(box, position, types);
    if (spec.outputs <= 1 << 16) judge(spec.formula, {point, std::vector<double>(spec.outputs, 1), types});
  }
}

void read_list(std::string_view bytes) {
  for (const Instance& row :
       parse_instance_list(std::string(bytes), kFile, bytes.starts_with('#') ? "m.onnx" : "")) {
    if (row.error.empty() && row.models().empty()) throw std::logic_error("a row lost its models");
  }
}

void read_job(std::string_view bytes) {
  Options options;
  parse_sweep_file(std::string(bytes), kFile, options);
  validate(options);
  job_file_text(options);
}

void read_array(std::string_view bytes) {
  const Descriptor memory(::memfd_create("array", MFD_CLOEXEC));
  if (::write(memory.number(), bytes.data(), bytes.size()) != std::ssize(bytes)) throw std::bad_alloc();
  ArrayFile file("/proc/self/fd/" + std::to_string(memory.number()));
  const Tensor& first = file.arrays().front();
  if (!file.arrays().back().shape.empty()) file.strings(file.arrays().back().name, 3);
  if (first.shape.empty() || element_count(first.shape) == 0) return;
  SampleFormat format{.shape = {first.shape.begin() + 1, first.shape.end()}, .range = {0, 1}};
  if (!format.shape.empty()) std::ranges::rotate(format.shape, format.shape.end() - 1);
  const std::vector<double> sample = array_sample(format, file.sample(first.name, 0), kFile);
  InputSpace(format, sample.size(), {0}, {1}).check(sample, kFile);
}

/// Its first line has the rules of `--column`, with `;` between them. Or it reads `labels`, and those follow.
void read_table(std::string_view bytes) {
  const std::string_view first_line = bytes.substr(0, bytes.find('\n'));
  const std::string text(bytes.substr(first_line.size()));
  if (first_line == "labels") {
    Dataset dataset{.samples = {{"a.png"}, {"b.png"}, {"c.png"}}};
    read_label_list(text, {.labels = kFile}, dataset);
    number_labels(dataset, 3, {"-1", "0", "1"}, {"ant", "bee", "cat"}, kFile);
    return;
  }
  const std::vector<ColumnRule> rules = parse_rules(split(first_line, ';'));
  const std::vector<std::string> strings = {"clerk", "chef"};
  Columns columns = {{.name = "age"}, {.name = "job", .is_whole = true, .is_text = true}, {.name = "pay"}};
  const CsvTable table(text, kFile);
  const bool has_labels = TableOffer::of(table, columns, rules).others.size() % columns.size() == 1;
  const TableLayout layout = TableLayout::of(
      table, columns, rules, has_labels ? std::to_string(table.fields().size()) : TableLayout::kNoLabels);
  for (const size_t field : layout.fields) table.check_mark(field);
  const TableColumns open(table, layout, columns, {rules, {}, strings});
  Dataset dataset{.samples = std::vector<Sample>(table.rows())};
  if (layout.label) set_labels(table.cells_of(*layout.label), dataset);
  const std::vector<double> sample =
      open.values(open.cells(table.rows() - 1), table.rows() - 1, /*gaps=*/true);
  const InputSpace space({}, sample.size(), {0}, {1}, open.columns());
  space.check(sample, kFile);
  const PropertyTerms terms;
  const Spec spec = property_of(terms).unsafe({terms, space, {2}, sample, /*reach=*/1, /*label=*/0});
  if (!judge_within(spec.formula.bounds, spec.formula, {sample, std::vector<double>{0, 1}}).holds)
    throw std::logic_error("a sample lies outside its own spec");
  try {
    parse_vnnlib(write_vnnlib(spec), kFile);
  } catch (const InputError& fault) {
    throw std::logic_error(fault.what());
  }
}

void read_image(std::string_view bytes) {
  decode_image(bytes, kFile);
}

void read_nnet(std::string_view bytes) {
  parse_model(std::string(bytes), std::string(kFile) + ".nnet");
}

void read_onnx(std::string_view bytes) {
  constexpr std::int64_t kSampleOfBatch = 4;
  Network network = plain_network({std::string(bytes), kFile, {}}, kSampleOfBatch, std::ssize(bytes) % 4);
  // A model with many inputs rightly takes much memory, and is lowered only for a spec that bounds them all.
  if (network.inputs.size() > 8 ||
      std::ranges::any_of(network.inputs, [](const Port& port) { return element_count(port.shape) > 512; }) ||
      network.batch > 512)
    return;
  const Model model({std::move(network)});
  if (model.graph) neuron_count(*model.graph);
}

}  // namespace

bool feed_reader(std::string_view name, std::string_view bytes) {
  static const std::map<std::string_view, void (*)(std::string_view)> readers = {
      {"spec", read_spec},   {"list", read_list},   {"job", read_job},   {"array", read_array},
      {"table", read_table}, {"image", read_image}, {"nnet", read_nnet}, {"onnx", read_onnx}};
  try {
    readers.at(name)(bytes);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace harrow::testing
