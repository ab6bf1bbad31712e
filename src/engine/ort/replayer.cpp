#include "engine/ort/replayer.h"

#include <onnxruntime_cxx_api.h>

#include <algorithm>

#include "support/error.h"
#include "support/text.h"

namespace harrow {
namespace {

Ort::Env& environment() {
  // Never destroyed: ONNX Runtime's own statics may go first at exit.
  static auto* const env = new Ort::Env(ORT_LOGGING_LEVEL_FATAL, "harrow");
  return *env;
}

Ort::Session open_session(const Model& model) {
  Ort::Env& env = environment();
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1);
  options.SetInterOpNumThreads(1);
  options.SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
  options.AddConfigEntry("session.model_external_initializers_file_folder_path",
                         std::filesystem::absolute(model.path).parent_path().c_str());
  return {env, model.bytes.data(), model.bytes.size(), options};
}

std::string numbered(char letter, size_t position) {
  return position == 0 ? std::string(1, letter) : fmt::format("{}{}", letter, position);
}

std::vector<const char*> c_strings(const std::vector<std::string>& names) {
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
  Tensor tensor{.name = std::move(name), .shape = info.GetShape()};
  switch (info.GetElementType()) {
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT: tensor.type = ElementType::kFloat32; break;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE: tensor.type = ElementType::kFloat64; break;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64: tensor.type = ElementType::kInt64; break;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8:
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL: tensor.type = ElementType::kUint8; break;
    default: reject(file, "an output is not of type float32, float64, int64, uint8 or bool");
  }
  const auto* data = static_cast<const std::byte*>(value.GetTensorRawData());
  tensor.bytes.assign(data, data + info.GetElementCount() * element_size(tensor.type));
  return tensor;
}

}  // namespace

struct Replayer::Session {
  Ort::Session ort;
  std::string file;
  std::vector<Port> inputs;
  std::vector<std::string> input_names;
  std::vector<std::string> output_names;
};

Replayer::Replayer(const Model& model) {
  try {
    session_ = std::make_unique<Session>(Session{open_session(model), model.path.string(), model.inputs});
    for (const Port& port : model.inputs) session_->input_names.push_back(port.name);
    session_->output_names = session_->ort.GetOutputNames();
  } catch (const Ort::Exception& fault) {
    refuse(model.path.string(), "load", fault);
  }
}

Replayer::~Replayer() = default;

std::vector<Tensor> Replayer::shape_inputs(std::span<const double> point) const {
  std::vector<Tensor> tensors;
  for (const Port& port : session_->inputs) {
    const auto size = static_cast<size_t>(element_count(port.shape));
    tensors.push_back(make_tensor(numbered('X', tensors.size()), port.type, port.shape, point.first(size)));
    point = point.subspan(size);
  }
  return tensors;
}

std::vector<Tensor> Replayer::run(std::span<const Tensor> inputs) const {
  if (inputs.size() != session_->inputs.size()) {
    reject(session_->file, "the model has {}, not {}", count_of(std::ssize(session_->inputs), "input"),
           inputs.size());
  }
  try {
    const Ort::MemoryInfo memory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
    std::vector<Ort::Value> feed;
    for (const Tensor& input : inputs) {
      // ONNX Runtime does not write to its inputs, but its interface is not const.
      feed.push_back(Ort::Value::CreateTensor(memory, const_cast<std::byte*>(input.bytes.data()),
                                              input.bytes.size(), input.shape.data(), input.shape.size(),
                                              input.type == ElementType::kFloat64
                                                  ? ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE
                                                  : ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT));
    }
    const std::vector<Ort::Value> results = session_->ort.Run(
        Ort::RunOptions(nullptr), c_strings(session_->input_names).data(), feed.data(), feed.size(),
        c_strings(session_->output_names).data(), session_->output_names.size());
    std::vector<Tensor> outputs;
    outputs.reserve(results.size());
    for (const Ort::Value& result : results) {
      outputs.push_back(read_output(result, numbered('Y', outputs.size()), session_->file));
    }
    return outputs;
  } catch (const Ort::Exception& fault) {
    refuse(session_->file, "run", fault);
  }
}

}  // namespace harrow
