#include "engine/ort/replayer.h"

#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <map>

#include "support/error.h"
#include "support/text.h"

namespace harrow {
namespace {

using Names = std::vector<std::string>;

std::shared_ptr<Ort::Session> open_session(const std::string& bytes) {
  // Never destroyed: ONNX Runtime's own statics may go first at exit.
  static auto* const environment = new Ort::Env(ORT_LOGGING_LEVEL_FATAL, "harrow");
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1);
  options.SetInterOpNumThreads(1);
  options.SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
  return std::make_shared<Ort::Session>(*environment, bytes.data(), bytes.size(), options);
}

std::vector<const char*> c_strings(const Names& names) {
  std::vector<const char*> pointers;
  pointers.reserve(names.size());
  for (const std::string& name : names) pointers.push_back(name.c_str());
  return pointers;
}

[[noreturn]] void refuse(const std::string& file, const char* action, const Ort::Exception& fault) {
  std::string cause(trim(fault.what()));
  std::ranges::replace(cause, '\n', ' ');
  reject(file, "ONNX Runtime cannot {} this model: {}", action, cause);
}

Tensor read_output(const Ort::Value& value, std::string name, const std::string& file) {
  if (!value.IsTensor()) reject(file, "an output is a sequence or a map; a spec can only describe tensors");
  const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
  const std::optional<ElementType> type = type_of_onnx_code(info.GetElementType());
  if (!type)
    reject(file,
           "an output has a type that no spec can describe; see `harrow supports --onnx-element-types`");
  const auto* data = static_cast<const std::byte*>(value.GetTensorRawData());
  return {
      std::move(name), *type, info.GetShape(), {data, data + info.GetElementCount() * element_size(*type)}};
}

/// Some tensors of one session.
struct Fetch {
  std::shared_ptr<Ort::Session> session;
  Names names;
};

}  // namespace

struct Replayer::Part {
  std::string file;
  std::vector<Port> inputs;
  Fetch outputs;
  /// Exposing a tensor can change how the graph is optimized, so these have a session of their own.
  Fetch hidden;

  void fetch(const Fetch& wanted, std::span<const Tensor> given, char letter,
             std::vector<Tensor>& results) const {
    if (wanted.names.empty()) return;
    const Ort::MemoryInfo memory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
    std::vector<Ort::Value> feed;
    std::vector<const char*> names;
    for (const Tensor& input : given) {
      names.push_back(inputs[feed.size()].name.c_str());
      // ONNX Runtime does not write to its inputs, but its interface is not const.
      feed.push_back(Ort::Value::CreateTensor(memory, const_cast<std::byte*>(input.bytes.data()),
                                              input.bytes.size(), input.shape.data(), input.shape.size(),
                                              static_cast<ONNXTensorElementDataType>(onnx_code(input.type))));
    }
    for (const Ort::Value& result :
         wanted.session->Run(Ort::RunOptions(nullptr), names.data(), feed.data(), feed.size(),
                             c_strings(wanted.names).data(), wanted.names.size())) {
      const auto position =
          std::ranges::count(results, letter, [](const Tensor& tensor) { return tensor.name[0]; });
      results.push_back(read_output(result, numbered_tensor(letter, position), file));
    }
  }
};

Replayer::Replayer(const Model& model) {
  std::map<const std::string*, std::shared_ptr<Ort::Session>> sessions;
  for (const Network& network : model.networks) {
    Part& part = parts_.emplace_back(Part{network.file.path.string(), network.inputs});
    try {
      std::shared_ptr<Ort::Session>& session = sessions[network.file.bytes.get()];
      if (!session) session = open_session(*network.file.bytes);
      part.outputs = {session, session->GetOutputNames()};
      Names missing;
      for (const std::string& name : network.hidden) {
        if (std::ranges::count(part.outputs.names, name) + std::ranges::count(missing, name) == 0)
          missing.push_back(name);
      }
      part.hidden = {missing.empty() ? session : open_session(*network.file.bytes + extra_outputs(missing)),
                     network.hidden};
    } catch (const Ort::Exception& fault) {
      refuse(part.file, "load", fault);
    }
  }
}

Replayer::~Replayer() = default;

std::vector<Tensor> Replayer::shape_inputs(std::span<const double> point) const {
  std::vector<Tensor> tensors;
  for (const Part& part : parts_) {
    for (const Port& port : part.inputs) {
      const auto size = static_cast<size_t>(element_count(port.shape));
      tensors.push_back(
          make_tensor(numbered_tensor('X', tensors.size()), port.type, port.shape, point.first(size)));
      point = point.subspan(size);
    }
  }
  return tensors;
}

std::vector<Tensor> Replayer::run(std::span<const Tensor> inputs) const {
  std::vector<Tensor> results;
  for (const Part& part : parts_) {
    if (inputs.size() < part.inputs.size()) reject(part.file, "an input of the model is not given");
    try {
      part.fetch(part.hidden, inputs.first(part.inputs.size()), 'H', results);
      part.fetch(part.outputs, inputs.first(part.inputs.size()), 'Y', results);
    } catch (const Ort::Exception& fault) {
      refuse(part.file, "run", fault);
    }
    inputs = inputs.subspan(part.inputs.size());
  }
  return results;
}

std::string numbered_tensor(char letter, size_t position) {
  return position == 0 ? std::string(1, letter) : fmt::format("{}{}", letter, position);
}

}  // namespace harrow
