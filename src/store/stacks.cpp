#include "store/stacks.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "support/hash.h"
#include "support/tensors.h"

namespace harrow {
namespace {

/// Of all blocks that wait to be written, and of one block that is read.
constexpr size_t kWrittenBytes = 4 << 20;
constexpr std::int64_t kReadBytes = 128 << 10;
constexpr size_t kMostOpenStacks = 256;

std::string stack_path(const std::string& group, size_t stack) {
  return fmt::format("{}/{}", group, stack);
}

std::string checksums_path(const std::string& group, size_t stack) {
  return "checksums/" + stack_path(group, stack);
}

std::uint64_t hash_of_layout(std::span<const Tensor> tensors) {
  std::uint64_t hash = 0;
  for (const Tensor& tensor : tensors) {
    hash = hash_bytes(std::as_bytes(std::span(tensor.name)), hash + static_cast<std::uint64_t>(tensor.type));
    hash = hash_bytes(std::as_bytes(std::span(tensor.shape)), hash);
  }
  return hash;
}

}  // namespace

std::uint64_t checksum_of(std::span<const Tensor> tensors) {
  std::uint64_t sum = hash_of_layout(tensors);
  for (const Tensor& tensor : tensors) sum = hash_bytes(tensor.bytes, sum);
  return sum;
}

StackPlace StackWriter::plan(std::span<const Tensor> tensors) {
  const auto [number, is_new] = numbers_.try_emplace(hash_of_layout(tensors), std::ssize(stacks_));
  if (is_new) stacks_.emplace_back();
  return {number->second, stacks_[number->second].planned++};
}

void StackWriter::write(StackPlace place, std::span<const Tensor> tensors) {
  if (place.stack == StackPlace::kNone) return;
  Stack& stack = stacks_.at(place.stack);
  if (place.index < std::ssize(stack.checksums)) return;
  if (stack.checksums.empty()) {
    for (const Tensor& tensor : tensors) {
      Shape& shape = stack.block.emplace_back(Tensor{tensor.name, tensor.type, tensor.shape}).shape;
      shape.insert(shape.begin(), stack.planned);
    }
    file_.make_tensors(stack_path(group_, place.stack), stack.block);
  }
  stack.checksums.push_back(checksum_of(tensors));
  ++stack.in_block;
  for (size_t i = 0; i < tensors.size(); ++i) {
    std::vector<std::byte>& bytes = stack.block.at(i).bytes;
    bytes.insert(bytes.end(), tensors[i].bytes.begin(), tensors[i].bytes.end());
  }
  block_bytes_ += bytes_in(tensors);
  if (block_bytes_ < kWrittenBytes) return;
  for (size_t number = 0; number < stacks_.size(); ++number) write_block(number);
}

void StackWriter::write_block(size_t number) {
  Stack& stack = stacks_[number];
  block_bytes_ -= bytes_in(stack.block);
  for (Tensor& slice : stack.block) {
    slice.shape[0] = stack.in_block;
    file_.write_slice(stack_path(group_, number), std::ssize(stack.checksums) - stack.in_block, slice);
    slice.bytes = std::vector<std::byte>();
  }
  stack.in_block = 0;
}

void StackWriter::finish() {
  for (size_t number = 0; number < stacks_.size(); ++number) {
    write_block(number);
    file_.write_column(checksums_path(group_, number), stacks_[number].checksums);
  }
}

StackReader::Stack& StackReader::open(std::int64_t number) {
  if (const auto known = stacks_.find(number); known != stacks_.end()) return known->second;
  if (stacks_.size() == kMostOpenStacks) stacks_.clear();
  Stack stack{file_.layout_of(stack_path(group_, number))};
  stack.size = stack.block.empty() ? INT64_MAX : stack.block[0].shape.at(0);
  if (file_.has("checksums"))
    stack.checksums = file_.read_column<std::uint64_t>(checksums_path(group_, number));
  return stacks_[number] = std::move(stack);
}

bool StackReader::read(StackPlace place, std::vector<Tensor>& tensors) {
  if (place.stack == StackPlace::kNone) return true;
  Stack& stack = open(place.stack);
  if (place.index < 0 || place.index >= stack.size) throw std::out_of_range("an index is outside its stack");
  if (place.index < stack.first || place.index >= stack.first + stack.in_block) {
    std::int64_t bytes = 1;
    for (Tensor& slice : stack.block) {
      slice.shape.at(0) = 1;
      bytes += element_count(slice.shape) * static_cast<std::int64_t>(element_size(slice.type));
    }
    const std::int64_t most = std::max<std::int64_t>(kReadBytes / bytes, 1);
    stack.in_block = 0;
    stack.first = place.index / most * most;
    const std::int64_t count = std::min(most, stack.size - stack.first);
    for (Tensor& slice : stack.block) {
      slice.shape[0] = count;
      file_.read_slice(stack_path(group_, place.stack), stack.first, slice);
    }
    stack.in_block = count;
  }
  for (const Tensor& slice : stack.block) {
    const std::ptrdiff_t size = std::ssize(slice.bytes) / stack.in_block;
    const auto first = slice.bytes.begin() + (place.index - stack.first) * size;
    tensors.push_back(
        {slice.name, slice.type, {slice.shape.begin() + 1, slice.shape.end()}, {first, first + size}});
  }
  return !stack.checksums ||
         stack.checksums->at(place.index) == checksum_of(std::span(tensors).last(stack.block.size()));
}

}  // namespace harrow
