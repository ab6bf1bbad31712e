#include "model/onnx/functions.h"

#include <map>
#include <optional>
#include <tuple>

#include "model/onnx/proto.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/text.h"

namespace harrow {
namespace {

using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;
using AttributeList = google::protobuf::RepeatedPtrField<onnx::AttributeProto>;

struct Size {
  double nodes = 0;
  double bytes = 0;
  int depth = 0;

  void add(const Size& part, double times = 1) {
    *this = {nodes + times * part.nodes, bytes + times * part.bytes, std::max(depth, part.depth)};
  }
};

class Inliner {
 public:
  Inliner(const onnx::ModelProto& model, const std::string& file) : file_(file) {
    for (const onnx::FunctionProto& one : model.functions())
      functions_.try_emplace({one.domain(), one.name(), one.overload()}, Function{&one});
  }

  /// What the calls among `nodes` add.
  Size added_by(const Nodes& nodes, int depth) {
    Size size;
    for (const onnx::NodeProto& node : nodes) {
      const auto called = functions_.find({node.domain(), node.op_type(), node.overload()});
      if (called == functions_.end()) {
        size.add(added_by(node.attribute(), depth));
        continue;
      }
      const Size body = size_of(called->second, depth + 1);
      size.add(body);
      size.add(passed(node.attribute(), depth),
               body.nodes);  // each of its nodes may use a graph that it is given
    }
    return size;
  }

  void check_unused() {
    for (auto& [name, function] : functions_) size_of(function, 1);
  }

 private:
  struct Function {
    const onnx::FunctionProto* proto;
    bool is_entered = false;
    std::optional<Size> size;
  };

  Size added_by(const AttributeList& attributes, int depth) {
    Size size;
    for (const onnx::AttributeProto& attribute : attributes) {
      size.add(added_by(attribute.g().node(), depth));
      for (const onnx::GraphProto& graph : attribute.graphs()) size.add(added_by(graph.node(), depth));
    }
    return size;
  }

  Size passed(const AttributeList& attributes, int depth) {
    Size size = added_by(attributes, depth);
    for (const onnx::AttributeProto& attribute : attributes) size.nodes += attribute.g().node_size();
    return size;
  }

  Size size_of(Function& function, int depth) {
    const onnx::FunctionProto& proto = *function.proto;
    if (depth + function.size.value_or(Size{}).depth > limits::kCallDepth)
      reject(file_, "its functions nest deeper than the limit of {}", limits::kCallDepth);
    if (function.size) return *function.size;
    if (std::exchange(function.is_entered, true))
      reject(file_, "its function {} calls itself, which ONNX does not allow", excerpt(proto.name()));
    Size size{static_cast<double>(proto.node_size()), static_cast<double>(proto.ByteSizeLong())};
    size.add(added_by(proto.node(), depth));
    size.add(passed(proto.attribute_proto(), depth), size.nodes);
    ++size.depth;
    return function.size.emplace(size);
  }

  const std::string& file_;
  std::map<std::tuple<std::string, std::string, std::string>, Function> functions_;
};

}  // namespace

void check_functions(const onnx::ModelProto& model, const std::string& file) {
  if (model.functions().empty()) return;
  Inliner inliner(model, file);
  Size size = inliner.added_by(model.graph().node(), 0);
  inliner.check_unused();
  for (const onnx::FunctionProto& function : model.functions())  // one copy of each is in the file
    size.add({static_cast<double>(function.node_size()), static_cast<double>(function.ByteSizeLong())}, -1);
  if (size.nodes <= limits::kInlinedNodes && size.bytes <= limits::kInlinedBytes) return;
  reject(file, "written out, its functions would add {:.3g} nodes and {:.3g} bytes; the limits are {} and {}",
         size.nodes, size.bytes, limits::kInlinedNodes, limits::kInlinedBytes);
}

}  // namespace harrow
