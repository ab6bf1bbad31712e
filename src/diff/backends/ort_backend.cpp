#include "diff/backends/backend.h"
#include "engine/ort/session.h"

namespace harrow::diff {

Session open_in_ort(const Request& request, bool optimized) {
  return [session = OrtSession(request.model, optimized ? Optimizations::kDefault : Optimizations::kNone)](
             const Request& next) {
    if (next.mode != Mode::kOutputs) throw Skip("it has no gradients");
    std::vector<std::string> ports;
    ports.reserve(next.inputs.size());
    for (const Tensor& input : next.inputs) ports.push_back(input.name);
    return session.run(ports, next.inputs, session.output_names());
  };
}

}  // namespace harrow::diff
