#pragma once

#include <string_view>
#include <vector>

#include "model/graph.h"
#include "model/model.h"

namespace onnx {
class GraphProto;
}

namespace harrow {

inline bool is_standard_domain(std::string_view domain) {
  return domain.empty() || domain == "ai.onnx";
}

/// Lowers `proto` in one pass over its nodes, which settles every shape and constant. Throws Unsupported.
Graph import_graph(const onnx::GraphProto& proto, const std::vector<Port>& inputs, std::int64_t opset);

}  // namespace harrow
