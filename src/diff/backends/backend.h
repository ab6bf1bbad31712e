#pragma once

#include <array>
#include <functional>

#include "diff/backends/message.h"

namespace harrow::diff {

/// The back end does not take part in this case. Anything else that it throws is a refusal.
class Skip : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A back end with one model loaded. It answers requests for that model.
using Session = std::function<std::vector<Tensor>(const Request&)>;

Session open_in_ort(const Request& request, bool optimized);
/// Each operator is one call of LibTorch, in the net's own type.
Session open_in_torch(const Request& request, int gpu);
/// Through Harrow's lowering, as a search would. It answers with one flat tensor, named kFlat.
Session open_in_engine(const Request& request, const std::string& engine);
constexpr const char* kFlat = "flat";

/// The back ends that `harrow` itself serves.
constexpr std::array kBuiltInBackends = {"ort", "ort-plain", "torch", "torch-cuda", "simd", "torch-engine"};

inline bool needs_torch_module(std::string_view backend) {
  return backend.starts_with("torch");
}

/// The whole life of a back end's process: it answers requests on descriptor 3 until the rank closes that.
void serve(const std::string& backend, int gpu);

}  // namespace harrow::diff
