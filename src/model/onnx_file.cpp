#include "model/onnx_file.h"

#include <algorithm>
#include <charconv>

#include "model/nnet.h"
#include "model/onnx/functions.h"
#include "model/onnx/opsets.h"
#include "model/onnx/proto.h"
#include "model/onnx/signature.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/limits.h"
#include "support/text.h"

namespace harrow {
namespace {

namespace fs = std::filesystem;

bool is_inside(const fs::path& file, const fs::path& folder) {
  return !folder.empty() && std::ranges::mismatch(folder, file).in1 == folder.end();
}

/// Moves external weights into their tensors, reading each file once.
class WeightFiles {
 public:
  WeightFiles(const fs::path& model, const ReadFile& read, size_t model_bytes)
      : model_(model), read_(read), total_(model_bytes) {}

  void move_in(onnx::TensorProto& tensor) {
    if (tensor.data_location() != onnx::TensorProto::EXTERNAL) return;
    std::map<std::string, std::string> entries;
    for (const onnx::StringStringEntryProto& entry : tensor.external_data())
      entries[entry.key()] = entry.value();
    fs::path& file = files_[entries["location"]];
    if (file.empty()) file = locate(entries["location"]);
    if (!contents_.contains(file)) contents_[file] = read_(file);
    const std::string& content = contents_[file];
    const size_t offset = number(entries["offset"], 0);
    const size_t length = number(entries["length"], content.size() - std::min(offset, content.size()));
    if (offset > content.size() || length > content.size() - offset) {
      reject(file.string(), "the file ends before the weights {}; copy it again", excerpt(tensor.name()));
    }
    total_ += length;
    if (total_ > limits::kFileBytes)
      reject(model_.string(), "with its weights, larger than the limit of 2 GiB");
    tensor.set_raw_data(content.substr(offset, length));
    tensor.clear_external_data();
    tensor.clear_data_location();
  }

  [[nodiscard]] bool any() const { return !contents_.empty(); }

 private:
  /// Where the model is a link, as in a download cache, its weights may be links to beside its target.
  [[nodiscard]] fs::path locate(const std::string& location) const {
    std::error_code ignored;
    const fs::path model = fs::absolute(locate_input(model_), ignored);
    const fs::path folder = fs::weakly_canonical(model.parent_path(), ignored);
    const fs::path written = (folder / location).lexically_normal();
    const fs::path file = locate_input(written);
    const fs::path target = fs::weakly_canonical(file, ignored);
    if (location.empty() || !is_inside(written, folder) ||
        (!is_inside(target, folder) &&
         !is_inside(target, fs::weakly_canonical(model, ignored).parent_path()))) {
      reject(model_.string(), "its weights in {} lie outside its folder; export it with them beside it",
             excerpt(location));
    }
    if (!fs::is_regular_file(file, ignored))
      reject(model_.string(), "its weights in {} are missing; copy that file too", excerpt(location));
    return file;
  }

  [[nodiscard]] size_t number(std::string_view text, size_t value) const {
    const auto [end, fault] = std::from_chars(text.begin(), text.end(), value);
    if (!text.empty() && (end != text.end() || fault != std::errc()))
      reject(model_.string(), "{} is no place in a file of weights", excerpt(text));
    return value;
  }

  const fs::path& model_;
  const ReadFile& read_;
  size_t total_;
  std::map<std::string, fs::path> files_;  // by location
  std::map<fs::path, std::string> contents_;
};

const char* diagnose(std::string_view content) {
  if (content.empty()) return "the model file is empty";
  if (content.find("(assert") != std::string::npos)
    return "this is a spec, not an ONNX model; the model comes first";
  if (content.starts_with("PK\x03\x04") || content.starts_with("\x89HDF")) {
    return "this is an archive or a framework's own file, not an ONNX model; export the model to ONNX";
  }
  return content[0] == '\x08' ? "the ONNX model is cut short or damaged; export or copy it again"
                              : "this is not an ONNX model";
}

}  // namespace

OnnxFile::OnnxFile(std::string content, fs::path file, const ReadFile& read_weights, bool nnet_scaling)
    : path(std::move(file)) {
  if (has_extension(path, ".nnet")) {
    ConvertedNnet converted = convert_nnet(std::move(content), path, nnet_scaling);
    content = std::move(converted.bytes);
    conversion = std::move(converted.description);
    input_limits = std::move(converted.input_limits);
  }
  const auto model = std::make_shared<onnx::ModelProto>();
  if (!model->ParseFromString(content) || model->graph().output().empty())
    reject(path.string(), "{}", diagnose(content));
  WeightFiles weights(path, read_weights, content.size());
  for_each_tensor(*model, [&](onnx::TensorProto& tensor) { weights.move_in(tensor); });
  check_functions(*model, path);
  for (const onnx::NodeProto& node : model->graph().node()) ++operators[node.op_type()];
  const std::string change = fit_opsets(*model);
  conversion += change;
  bytes = std::make_shared<const std::string>(weights.any() || !change.empty() ? model->SerializeAsString()
                                                                               : std::move(content));
  proto = model;
  opset = standard_opset(model->opset_import(), 0);
  read_signature(*model, *this);
}

void OnnxFile::parse_again() {
  const auto model = std::make_shared<onnx::ModelProto>();
  if (!model->ParseFromString(*bytes)) throw std::bad_alloc();  // they have been parsed before
  proto = model;
}

bool OnnxFile::has_tensor(const std::string& name) const {
  const onnx::GraphProto& graph = proto->graph();
  const auto named = [&](const auto& value) { return value.name() == name; };
  const auto makes = [&](const onnx::NodeProto& node) { return std::ranges::count(node.output(), name) > 0; };
  return std::ranges::any_of(graph.node(), makes) || std::ranges::any_of(graph.input(), named) ||
         std::ranges::any_of(graph.initializer(), named);
}

std::string extra_outputs(const std::vector<std::string>& tensors) {
  onnx::ModelProto addition;  // protobuf merges messages that follow each other
  for (const std::string& name : tensors) addition.mutable_graph()->add_output()->set_name(name);
  return addition.SerializeAsString();
}

std::string serialize_tensor(const Tensor& tensor) {
  onnx::TensorProto proto;
  proto.set_name(tensor.name);
  proto.set_data_type(onnx_code(tensor.type));
  for (const std::int64_t size : tensor.shape) proto.add_dims(size);
  proto.set_raw_data(tensor.bytes.data(), tensor.bytes.size());
  return proto.SerializeAsString();
}

}  // namespace harrow
