#pragma once

#include <stdexcept>

#include "diff/mode.h"
#include "support/tensors.h"

// What passes between a rank and a back end's process, over a socket. A message is frames, each its length in
// 8 bytes and its bytes: a head in JSON, a model, and then the tensors that the head describes.
namespace harrow::diff {

struct Request {
  std::string model;
  Mode mode = Mode::kOutputs;
  std::vector<Tensor> inputs;
  std::vector<Tensor> directions;
  /// How long the rank will wait. A process that takes far longer ends itself, in case the rank has died.
  double seconds = 0;
};

struct Reply {
  /// The last two are never sent.
  enum class Status : std::uint8_t { kAnswered, kSkipped, kRefused, kCrashed, kHung };

  Status status = Status::kAnswered;
  std::string message;
  std::vector<Tensor> tensors;
};

/// The other side has gone, speaks no sense, or is `late`.
struct Silence : std::runtime_error {
  explicit Silence(bool is_late) : std::runtime_error("the other side is silent"), late(is_late) {}
  bool late;
};

/// All throw Silence.
void send(int socket, const Request& request);
void send(int socket, const Reply& reply);
Request receive_request(int socket);
Reply receive_reply(int socket, double seconds);

}  // namespace harrow::diff
