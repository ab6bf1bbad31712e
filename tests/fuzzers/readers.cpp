#include "fuzzers/readers.h"

#include <sys/mman.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "data/array_file.h"
#include "data/recipe.h"
#include "harrow/error.h"
#include "model/model.h"
#include "model/neurons.h"
#include "options/job_file.h"
#include "options/option_table.h"
#include "spec/box.h"
#include "spec/describe.h"
#include "spec/instances.h"
#include "spec/vnnlib.h"
#include "support/descriptor.h"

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
  for (const Instance& row : parse_instance_list(std::string(bytes), kFile)) {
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
  if (first.shape.empty() || element_count(first.shape) == 0) return;
  Recipe recipe{.array = first.name,
                .shape = {first.shape.begin() + 1, first.shape.end()},
                .classes = 2,
                .range = {0, 1}};
  if (!recipe.shape.empty()) std::ranges::rotate(recipe.shape, recipe.shape.end() - 1);
  make_spec(recipe, array_sample(recipe, file.sample(first.name, 0), kFile), kFile);
}

void read_onnx(std::string_view bytes) {
  Network network = plain_network({std::string(bytes), kFile, {}});
  // A model with many inputs rightly takes much memory, and is lowered only for a spec that bounds them all.
  if (network.inputs.size() > 8 ||
      std::ranges::any_of(network.inputs, [](const Port& port) { return element_count(port.shape) > 512; }))
    return;
  const Model model({std::move(network)});
  if (model.graph) neuron_count(*model.graph);
}

}  // namespace

bool feed_reader(std::string_view name, std::string_view bytes) {
  static const std::map<std::string_view, void (*)(std::string_view)> readers = {{"spec", read_spec},
                                                                                 {"list", read_list},
                                                                                 {"job", read_job},
                                                                                 {"array", read_array},
                                                                                 {"onnx", read_onnx}};
  try {
    readers.at(name)(bytes);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace harrow::testing
