#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace harrow {

/// Messages of one channel between two ranks arrive in their order.
enum class Channel : std::uint8_t { kStep, kDigest, kParcel };

/// Messages of any length from one rank to another. No call waits.
class Post {
 public:
  Post() = default;
  Post(const Post&) = delete;
  Post& operator=(const Post&) = delete;
  virtual ~Post() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  [[nodiscard]] bool is_root() const { return rank() == 0; }

  virtual void send(int to, Channel channel, std::string message) = 0;
  /// Whether the messages of `channel` need no more calls on this rank to arrive.
  virtual bool has_sent(Channel channel) = 0;
  /// The next message, if it has arrived.
  virtual std::optional<std::string> receive(int from, Channel channel) = 0;
};

}  // namespace harrow
