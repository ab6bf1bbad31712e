#include "store/stacks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "support/hash.h"
#include "support/tensors.h"

namespace harrow {
namespace {

/// Of all blocks that wait to be written, and of one block that is read. Growing and sorting a block takes up
/// to four times its size, which comes on top of the limits on memory.
constexpr size_t kWrittenBytes = 512 << 10;
constexpr std::int64_t kReadBytes = 128 << 10;
constexpr size_t kMostOpenStacks = 256;

std::string stack_path(const std::string& group, size_t stack) {
  return fmt::format("{}/{}", group, stack);
}

std::string checksums_path(const std::string& group, size_t stack) {
  return "checksums/" + stack_path(group, stack);
}

/// vector::insert goes byte by byte unless it is fully optimized.
void append(std::vector<std::byte>& bytes, std::span<const std::byte> more) {
  bytes.resize(bytes.size() + more.size());
  if (!more.empty()) std::memcpy(&bytes[bytes.size() - more.size()], more.data(), more.size());
}

}  // namespace

std::uint64_t hash_of_layout(std::span<const Tensor> tensors) {
  std::uint64_t hash = 0;
  for (const Tensor& tensor : tensors) {
    hash = hash_bytes(std::as_bytes(std::span(tensor.name)), hash + static_cast<std::uint64_t>(tensor.type));
    hash = hash_bytes(std::as_bytes(std::span(tensor.shape)), hash);
  }
  return hash;
}

std::uint64_t checksum_of(std::span<const Tensor> tensors) {
  std::uint64_t sum = hash_of_layout(tensors);
  for (const Tensor& tensor : tensors) sum = hash_bytes(tensor.bytes, sum);
  return sum;
}

StackPlace StackWriter::plan(std::uint64_t layout) {
  const auto [number, is_new] = numbers_.try_emplace(layout, std::ssize(stacks_));
  Stack& stack = is_new ? stacks_.emplace_back() : stacks_[number->second];
  stack.checksums.push_back(0);
  stack.written.push_back(false);
  return {number->second, std::ssize(stack.checksums) - 1};
}

void StackWriter::write(StackPlace place, std::span<const Tensor> tensors) {
  if (place.stack == StackPlace::kNone) return;
  Stack& stack = stacks_.at(place.stack);
  if (stack.written.at(place.index)) return;
  if (!std::exchange(stack.exists, true)) {
    for (const Tensor& tensor : tensors) {
      Shape& shape = stack.block.emplace_back(Tensor{tensor.name, tensor.type, tensor.shape}).shape;
      shape.insert(shape.begin(), std::ssize(stack.checksums));
    }
    file_.make_tensors(stack_path(group_, place.stack), stack.block);
  }
  stack.written[place.index] = true;
  stack.checksums[place.index] = checksum_of(tensors);
  stack.indices.push_back(place.index);
  for (size_t i = 0; i < tensors.size(); ++i) append(stack.block.at(i).bytes, tensors[i].bytes);
  block_bytes_ += bytes_in(tensors);
  if (block_bytes_ < kWrittenBytes) return;
  for (size_t number = 0; number < stacks_.size(); ++number) write_block(number);
}

/// Each run of neighbouring indices is one slice.
void StackWriter::write_block(size_t number) {
  Stack& stack = stacks_[number];
  const std::vector<std::int64_t> indices = std::exchange(stack.indices, {});
  if (indices.empty()) return;
  std::vector<std::ptrdiff_t> order(indices.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::ptrdiff_t entry) { return indices[entry]; });
  block_bytes_ -= bytes_in(stack.block);
  for (Tensor& slice : stack.block) {
    std::vector<std::byte> bytes = std::exchange(slice.bytes, {});
    const std::ptrdiff_t size = std::ssize(bytes) / std::ssize(indices);
    for (size_t first = 0, end = 0; end < order.size();) {
      if (order.size() == 1) slice.bytes.swap(bytes);  // as with each large tensor
      if (order.size() > 1) append(slice.bytes, std::span(bytes).subspan(order[end] * size, size));
      ++end;
      if (end < order.size() && indices[order[end]] == indices[order[end - 1]] + 1) continue;
      slice.shape[0] = static_cast<std::int64_t>(end - first);
      file_.write_slice(stack_path(group_, number), indices[order[std::exchange(first, end)]], slice);
      slice.bytes = std::vector<std::byte>();
    }
  }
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
    tensors.push_back({slice.name, slice.type, {slice.shape.begin() + 1, slice.shape.end()}});
    append(tensors.back().bytes, std::span(slice.bytes).subspan((place.index - stack.first) * size, size));
  }
  return !stack.checksums ||
         stack.checksums->at(place.index) == checksum_of(std::span(tensors).last(stack.block.size()));
}

}  // namespace harrow
