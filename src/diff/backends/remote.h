#pragma once

#include <optional>

#include "diff/backends/backend_choice.h"
#include "support/descriptor.h"
#include "support/process.h"

namespace harrow::diff {

/// A back end's process. It is started when first needed, and again after a crash or a hang.
class Remote {
 public:
  /// Once `stop` is requested, it skips every request, also the one that it is working on.
  explicit Remote(BackendChoice its_choice, std::stop_token stop = {})
      : choice(std::move(its_choice)), stop_(std::move(stop)) {}

  const BackendChoice choice;

  /// Returns what the new process says of itself. Throws InputError if the back end does not come up, as when
  /// its Python package is missing.
  std::string start();
  void end() { process_.reset(); }

  /// Several back ends can work on a request between these two calls.
  void ask(const Request& request);
  Reply await(double seconds);

 private:
  std::stop_token stop_;
  std::optional<Process> process_;
  std::optional<Descriptor> socket_;
};

/// `choice`, complete. One that needs Python or LibTorch is started once, so this throws as Remote::start()
/// does.
BackendChoice probed(BackendChoice choice);

}  // namespace harrow::diff
