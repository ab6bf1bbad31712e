#include "property/model_facts.h"

#include "engine/ort/ort_samples.h"

namespace harrow {
namespace {

Declaration declared(char letter, size_t position, ElementType type, const Shape& shape) {
  return {numbered_tensor(letter, position), is_real(type) ? std::nullopt : std::optional(type), shape, "",
          position};
}

}  // namespace

Columns columns_of(const Model& model) {
  Columns columns;
  for (const Port& port : model.networks[0].inputs) {
    const std::int64_t size = element_count(port.shape);
    columns.insert(
        columns.end(), size,
        {.name = size == 1 ? port.name : "", .is_whole = !is_real(port.type), .is_text = port.is_text});
    for (size_t i = columns.size() - size; i < columns.size() && port.type == ElementType::kBool; ++i)
      columns[i].range = {0, 1};
  }
  for (const auto& [input, keys] : model.categories) columns[input].take_only(keys);
  return columns;
}

Answer example_of(const Replayer& replayer, std::span<const double> point) {
  for (size_t trial = 0;; ++trial) {
    try {
      return trial == 0 && !point.empty() ? replayer.answer_at(point)
                                          : replayer.answer_at(usual_point(replayer.model(), trial));
    } catch (const InputError&) {
      if (trial == OrtSamples::kPoints) throw;
    }
  }
}

NetworkDeclaration declaration_of(const Replayer& replayer, std::span<const double> point) {
  const Network& network = replayer.model().networks[0];
  NetworkDeclaration declaration;
  for (const Port& port : network.inputs) {
    Declaration& input =
        declaration.inputs.emplace_back(declared('X', declaration.inputs.size(), port.type, port.shape));
    // Another model may have them in another order.
    if (network.inputs.size() > 1 && port.name.find('"') == std::string::npos) input.tensor = port.name;
  }
  for (const Tensor& output : example_of(replayer, point).outputs)
    declaration.outputs.push_back(declared('Y', declaration.outputs.size(), output.type, output.shape));
  return declaration;
}

}  // namespace harrow
