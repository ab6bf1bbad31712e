#pragma once

#include <vector>

#include "model/onnx_file.h"

namespace onnx {
class GraphProto;
}

namespace harrow {

/// Gives each symbolic axis of `ports` the size that the weights of the first layers force, such as an
/// image's channels. The first axis stays open.
void settle_forced_sizes(const onnx::GraphProto& graph, std::vector<Port>& ports);

}  // namespace harrow
