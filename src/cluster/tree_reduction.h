#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "cluster/post.h"

namespace harrow {

/// Merges one message of each rank, and gives all ranks the result. The messages go up a binary tree and the
/// result comes down, so a rank receives at most three, however many ranks there are.
class TreeReduction {
 public:
  using Merge = std::function<std::string(const std::string&, const std::string&)>;

  /// Every rank makes one, with the same `merge`. The order of the merges depends on the number of ranks
  /// alone.
  TreeReduction(Post& post, Channel channel, std::string own, Merge merge);

  /// Passes on what has arrived. Returns whether the result is there, and this rank's part is done.
  bool advance();
  [[nodiscard]] const std::string& result() const { return message_; }
  [[nodiscard]] std::int64_t received_bytes() const { return received_bytes_; }

 private:
  enum class Stage : std::uint8_t { kRising, kFalling, kSending };

  std::optional<std::string> receive(int from);

  Post& post_;
  Channel channel_;
  std::string message_;
  Merge merge_;
  Stage stage_ = Stage::kRising;
  int merged_children_ = 0;
  std::int64_t received_bytes_ = 0;
};

}  // namespace harrow
