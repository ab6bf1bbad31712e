#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "diff/backends/backend.h"
#include "support/torch_module.h"

namespace harrow::diff {
namespace {

constexpr int kSocket = 3;

Session open(const std::string& backend, const Request& request, int gpu) {
  if (backend.starts_with("ort")) return open_in_ort(request, backend == "ort");
  if (backend == "simd" || backend == "torch-engine")
    return open_in_engine(request, backend == "simd" ? "simd" : "torch");
  return open_in_torch(request, backend == "torch-cuda" ? gpu : -1);
}

/// A signal for the job is the rank's to handle, and a crash is reported, not shown or dumped.
void keep_quiet() {
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1}) std::signal(signal, SIG_IGN);
  const rlimit none{0, 0};
  ::setrlimit(RLIMIT_CORE, &none);
  const int nowhere = ::open("/dev/null", O_WRONLY | O_CLOEXEC);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) ::dup2(nowhere, stream);
}

}  // namespace

void serve(const std::string& backend, int gpu) {
  keep_quiet();
  std::string loaded;
  Session session;
  try {
    if (needs_torch_module(backend) && !torch_module::obstacle().empty())
      return send(kSocket, Reply{Reply::Status::kRefused, torch_module::obstacle()});
    for (Reply reply;;) {  // the first reply says that it is ready
      send(kSocket, reply);
      ::alarm(0);
      const Request request = receive_request(kSocket);
      ::alarm(static_cast<unsigned>(std::min(10 * request.seconds + 60, 1e9)));
      try {
        if (!session || loaded != request.model) {
          session = nullptr;
          session = open(backend, request, gpu);
          loaded = request.model;
        }
        reply = {.tensors = session(request)};
      } catch (const Skip& skip) {
        reply = {Reply::Status::kSkipped, skip.what()};
      } catch (const std::exception& refusal) {
        reply = {Reply::Status::kRefused, refusal.what()};
      }
    }
  } catch (const Silence&) {
    return;  // the rank has ended
  }
}

}  // namespace harrow::diff
