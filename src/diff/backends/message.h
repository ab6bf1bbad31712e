#pragma once

#include <stdexcept>
#include <stop_token>

#include "diff/mode.h"
#include "support/tensors.h"

// What passes between a rank and a back end's process, over a socket. A message is frames, each its length in
// 8 bytes and its bytes: a head in JSON, a model, and then the tensors that the head describes.
namespace harrow::diff {

/// Where a compiler departs from its plainest settings, each as NAME=VALUE. Passes run in this order.
using Settings = std::vector<std::string>;
/// A setting of every compiler: the program has run on other inputs before. With it, the last program is used
/// again if it is the same; without it, each request compiles anew.
constexpr const char* kEarlierCall = "earlier_call=True";

struct Request {
  std::string model;
  Mode mode = Mode::kOutputs;
  std::vector<Tensor> inputs;
  std::vector<Tensor> directions;
  /// How long the rank will wait. A process that takes far longer ends itself, in case the rank has died.
  double seconds = 0;
  /// For a compiler.
  Settings settings;
  /// For one that reads no ONNX: the model as torch_source() gives it.
  std::string calls;
};

struct Reply {
  /// The last is never sent. A crash is, if it was of a program that the back end had started.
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
/// A request to `stop` makes the other side late at once.
Reply receive_reply(int socket, double seconds, const std::stop_token& stop);

}  // namespace harrow::diff
