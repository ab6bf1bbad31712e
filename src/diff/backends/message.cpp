#include "diff/backends/message.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>

#include "support/json.h"
#include "support/limits.h"
#include "support/process.h"
#include "support/stopwatch.h"

namespace harrow::diff {
namespace {

using nlohmann::json;

constexpr std::array kStatusNames = {"answered", "skipped", "refused", "crashed"};

void add_frame(std::string& message, std::string_view bytes) {
  const std::uint64_t size = bytes.size();
  message.append(reinterpret_cast<const char*>(&size), sizeof size).append(bytes);
}

void send_message(int socket, json head, std::string_view model,
                  std::initializer_list<const std::vector<Tensor>*> lists) {
  std::string frames;
  head["tensors"] = json::array();
  for (const std::vector<Tensor>* tensors : lists) {
    for (const Tensor& tensor : *tensors) {
      head["tensors"].push_back(
          {{"name", tensor.name}, {"type", to_string(tensor.type)}, {"shape", tensor.shape}});
      add_frame(frames, {reinterpret_cast<const char*>(tensor.bytes.data()), tensor.bytes.size()});
    }
  }
  std::string message;
  add_frame(message, json_line(head));
  add_frame(message, model);
  message += frames;
  if (!send_all(socket, message)) throw Silence(false);
}

class Reader {
 public:
  Reader(int socket, double seconds, std::stop_token stop = {})
      : socket_(socket), seconds_(seconds), stop_(std::move(stop)) {}

  std::string frame() {
    std::uint64_t size = 0;
    fill(reinterpret_cast<char*>(&size), sizeof size);
    if (size > limits::kFileBytes) throw Silence(false);
    std::string bytes(size, '\0');
    fill(bytes.data(), size);
    return bytes;
  }

  std::vector<Tensor> tensors(const json& head) {
    std::vector<Tensor> all;
    for (const json& entry : head.at("tensors")) {
      const std::string bytes = frame();
      const auto raw = std::as_bytes(std::span(bytes));
      const std::optional<ElementType> type = type_named(entry.at("type").get<std::string>());
      if (!type || bytes.size() != element_size(*type) * element_count(entry.at("shape")))
        throw Silence(false);
      all.push_back({entry.at("name"), *type, entry.at("shape"), {raw.begin(), raw.end()}});
    }
    return all;
  }

 private:
  void fill(char* data, size_t size) {
    constexpr int kPollMilliseconds = 100;
    while (size > 0) {
      pollfd wanted{socket_, POLLIN, 0};
      if (::poll(&wanted, 1, kPollMilliseconds) <= 0) {
        if (clock_.seconds() > seconds_ || stop_.stop_requested()) throw Silence(true);
        continue;
      }
      const ssize_t got = ::recv(socket_, data, size, 0);
      if (got == 0 || (got < 0 && errno != EINTR)) throw Silence(false);
      data += std::max<ssize_t>(got, 0);
      size -= std::max<ssize_t>(got, 0);
    }
  }

  int socket_;
  double seconds_;
  std::stop_token stop_;
  Stopwatch clock_;
};

template <typename Enum, typename Names>
Enum named(const Names& names, const std::string& name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw Silence(false);
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

void send(int socket, const Request& request) {
  const json head = {{"mode", kModeNames.at(static_cast<size_t>(request.mode))},
                     {"inputs", request.inputs.size()},
                     {"seconds", request.seconds},
                     {"settings", request.settings},
                     {"calls", request.calls}};
  send_message(socket, head, request.model, {&request.inputs, &request.directions});
}

void send(int socket, const Reply& reply) {
  send_message(socket,
               {{"status", kStatusNames.at(static_cast<size_t>(reply.status))}, {"message", reply.message}},
               "", {&reply.tensors});
}

Request receive_request(int socket) {
  Reader reader(socket, INFINITY);
  const json head = parse_json(reader.frame());
  Request request{
      reader.frame(), named<Mode>(kModeNames, head.at("mode")), reader.tensors(head), {}, head.at("seconds")};
  request.directions.assign(request.inputs.begin() + head.at("inputs").get<std::ptrdiff_t>(),
                            request.inputs.end());
  request.inputs.resize(head.at("inputs"));
  return request;
}

Reply receive_reply(int socket, double seconds, const std::stop_token& stop) {
  Reader reader(socket, seconds, stop);
  try {
    const json head = parse_json(reader.frame());
    reader.frame();
    return {named<Reply::Status>(kStatusNames, head.at("status")), head.at("message"), reader.tensors(head)};
  } catch (const json::exception&) {
    throw Silence(false);
  }
}

}  // namespace harrow::diff
