#include "problem/reference_model.h"

#include "engine/ort/ort_samples.h"

namespace harrow {
namespace {

Declaration declared(char letter, size_t position, ElementType type, const Shape& shape) {
  return {numbered_tensor(letter, position), is_real(type) ? std::nullopt : std::optional(type), shape, "",
          position};
}

}  // namespace

ReferenceModel::ReferenceModel(Network network, double run_seconds) {
  std::vector<Network> networks;
  networks.push_back(std::move(network));  // no copy may keep the parsed file beside ONNX Runtime's
  auto model = std::make_shared<Model>(std::move(networks));
  model->run_seconds = run_seconds;
  replayer_ = std::make_shared<const Replayer>(*model);
  model_ = std::move(model);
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
  for (const auto& [input, keys] : model_->categories) columns[input].take_only(keys);
  return columns;
}

Answer ReferenceModel::example(std::span<const double> sample) const {
  for (size_t trial = 0;; ++trial) {
    try {
      const bool takes_sample = trial == 0 && !sample.empty();
      return answer_at(takes_sample ? std::vector(sample.begin(), sample.end())
                                    : usual_point(*model_, trial));
    } catch (const InputError&) {
      if (trial == OrtSamples::kPoints) throw;
    }
  }
}

NetworkDeclaration ReferenceModel::declaration(std::span<const double> sample) const {
  NetworkDeclaration declaration;
  for (const Port& port : network().inputs) {
    Declaration& input =
        declaration.inputs.emplace_back(declared('X', declaration.inputs.size(), port.type, port.shape));
    // Another model may have them in another order.
    if (network().inputs.size() > 1 && port.name.find('"') == std::string::npos) input.tensor = port.name;
  }
  for (const Tensor& output : example(sample).outputs)
    declaration.outputs.push_back(declared('Y', declaration.outputs.size(), output.type, output.shape));
  return declaration;
}

Answer ReferenceModel::answer_at(std::span<const double> point) const {
  return replayer_->answer(replayer_->shape_inputs(point));
}

}  // namespace harrow
