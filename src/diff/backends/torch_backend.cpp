#include "diff/backends/torch_backend.h"

#include "diff/net_file.h"
#include "harrow/error.h"
#include "support/torch_module.h"

namespace harrow::diff {

Session open_in_torch(const Request& request, int gpu) {
  const auto interpret = torch_module::entries<BackendEntries>("torch").interpret;
  try {
    return [=, net = read_net(request.model, request.inputs, "the case")](const Request& next) {
      return interpret(net, next, torch_calls, gpu);
    };
  } catch (const InputError& fault) {
    throw Skip(fault.what());
  }
}

}  // namespace harrow::diff
