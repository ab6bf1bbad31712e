#pragma once

#include <onnx-ml.pb.h>

#include <functional>
#include <string_view>

#include "model/onnx/value.h"

// Helpers on ONNX's protobuf messages.
namespace harrow {

inline bool is_standard_domain(std::string_view domain) {
  return domain.empty() || domain == "ai.onnx";
}

using OpsetList = google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>;
std::int64_t standard_opset(const OpsetList& opsets, std::int64_t fallback);

/// Strings become their numbers in `strings`. Throws Unsupported.
Value read_constant(const onnx::TensorProto& tensor, const StringCodes& strings = {});

/// Appends a node with one `output`, and returns that.
std::string add_node(onnx::GraphProto& graph, const char* type, const std::vector<std::string>& inputs,
                     std::string output);

/// Visits every tensor that the model holds, in subgraphs and functions too.
void for_each_tensor(onnx::ModelProto& model, const std::function<void(onnx::TensorProto&)>& visit);

/// Visits the name of every value that the node reads, in its subgraphs too.
void for_each_read(const onnx::NodeProto& node, const std::function<void(const std::string&)>& visit);

}  // namespace harrow
