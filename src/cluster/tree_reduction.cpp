#include "cluster/tree_reduction.h"

#include <algorithm>
#include <utility>

namespace harrow {

TreeReduction::TreeReduction(Post& post, Channel channel, std::string own, Merge merge)
    : post_(post), channel_(channel), message_(std::move(own)), merge_(std::move(merge)) {}

std::optional<std::string> TreeReduction::receive(int from) {
  std::optional<std::string> message = post_.receive(from, channel_);
  if (message) received_bytes_ += std::ssize(*message);
  return message;
}

bool TreeReduction::advance() {
  const int parent = (post_.rank() - 1) / 2;
  const int first_child = 2 * post_.rank() + 1;
  const int children = std::clamp(post_.size() - first_child, 0, 2);
  if (stage_ == Stage::kRising) {
    for (; merged_children_ < children; ++merged_children_) {
      const std::optional<std::string> theirs = receive(first_child + merged_children_);
      if (!theirs) return false;
      message_ = merge_(message_, *theirs);
    }
    if (!post_.is_root()) post_.send(parent, channel_, std::exchange(message_, {}));
    stage_ = Stage::kFalling;
  }
  if (stage_ == Stage::kFalling) {
    if (!post_.is_root()) {
      std::optional<std::string> result = receive(parent);
      if (!result) return false;
      message_ = std::move(*result);
    }
    for (int child = 0; child < children; ++child) post_.send(first_child + child, channel_, message_);
    stage_ = Stage::kSending;
  }
  return post_.has_sent(channel_);
}

}  // namespace harrow
