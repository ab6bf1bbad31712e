#include "problem/reference_model.h"

namespace harrow {
namespace {

Declaration declared(char letter, size_t position, ElementType type, const Shape& shape) {
  return {numbered_tensor(letter, position), is_real(type) ? std::nullopt : std::optional(type), shape, "",
          position};
}

}  // namespace

ReferenceModel::ReferenceModel(Network network) : model_({std::move(network)}), samples_(model_) {
  model_.graph.reset();
}

Columns ReferenceModel::columns() const {
  Columns columns;
  for (const Port& port : network().inputs) {
    const std::int64_t size = element_count(port.shape);
    columns.insert(
        columns.end(), size,
        {.name = size == 1 ? port.name : "", .is_whole = !is_real(port.type), .is_text = port.is_text});
    for (size_t i = columns.size() - size; i < columns.size() && port.type == ElementType::kBool; ++i)
      columns[i].range = {0, 1};
  }
  for (const auto& [input, keys] : model_.categories) columns[input].take_only(keys);
  return columns;
}

NetworkDeclaration ReferenceModel::declaration() const {
  NetworkDeclaration declaration;
  for (const Port& port : network().inputs)
    declaration.inputs.push_back(declared('X', declaration.inputs.size(), port.type, port.shape));
  for (const Tensor& output : outputs())
    declaration.outputs.push_back(declared('Y', declaration.outputs.size(), output.type, output.shape));
  return declaration;
}

std::vector<double> ReferenceModel::outputs_at(std::span<const double> point) const {
  const Replayer& replayer = *samples_.replayer();
  return flatten(replayer.run(replayer.shape_inputs(point)));
}

}  // namespace harrow
