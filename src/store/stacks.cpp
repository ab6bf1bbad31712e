#include "store/stacks.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "store/deflate.h"
#include "support/bytes.h"
#include "support/hash.h"
#include "support/tensors.h"

namespace harrow {
namespace {

constexpr size_t kReadBytes = 128 << 10;
constexpr size_t kMostOpenStacks = 256;

Tensor slice_of(Tensor tensor, std::int64_t count) {
  tensor.shape.insert(tensor.shape.begin(), count);
  return tensor;
}

std::uint64_t checksum_of(const ListLayout& layout, std::span<const Tensor> tensors) {
  std::uint64_t sum = layout.hash;
  for (const Tensor& tensor : tensors) sum = hash_bytes(tensor.bytes, sum);
  return sum;
}

std::uint64_t checksum_of(const StoredList& list) {
  std::uint64_t sum = list.layout->hash;
  list.for_each([&](size_t /*tensor*/, std::span<const std::byte> bytes) { sum = hash_bytes(bytes, sum); });
  return sum;
}

void add_deflated(StoredList& list, std::vector<std::byte> chunk) {
  list.deflated_sizes.push_back(chunk.size());
  if (list.bytes.empty()) return list.bytes.swap(chunk);
  append_bytes(list.bytes, chunk);
}

std::span<const std::byte> entry_in(const Tensor& block, std::int64_t entry) {
  const size_t size = block.bytes.size() / block.shape[0];
  return std::span(block.bytes).subspan(entry * size, size);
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

size_t plain_size(const Tensor& tensor) {
  return element_count(tensor.shape) * element_size(tensor.type);
}

/// A smaller one gains little, and is read far faster in a block with its neighbours. HDF5 limits a chunk's
/// size.
bool is_deflated(const Tensor& tensor) {
  const size_t size = plain_size(tensor);
  return size >= size_t{32} << 10 && size <= size_t{1} << 30;
}

ListLayout::ListLayout(std::span<const Tensor> list) : hash(hash_of_layout(list)) {
  for (const Tensor& tensor : list) {
    tensors.push_back({tensor.name, tensor.type, tensor.shape});
    sizes.push_back(is_deflated(tensor) ? std::nullopt : std::optional(plain_size(tensor)));
    plain_bytes += plain_size(tensor);
    has_deflated |= is_deflated(tensor);
  }
}

StoredList StoredList::of(std::span<const Tensor> plain, std::shared_ptr<const ListLayout> layout) {
  StoredList list{.checksum = checksum_of(*layout, plain)};
  if (!layout->has_deflated) list.bytes.reserve(layout->plain_bytes);
  for (size_t i = 0; const Tensor& tensor : plain) {
    const std::optional<size_t> size = layout->sizes.at(i++);
    if (tensor.bytes.size() != (size ? *size : plain_size(tensor)))
      throw std::logic_error(tensor.name + " has another size than its shape");
    if (size) {
      append_bytes(list.bytes, tensor.bytes);
    } else {
      add_deflated(list, deflated(tensor.bytes));
    }
  }
  list.layout = std::move(layout);
  list.stored_checksum = list.layout->has_deflated ? checksum_of(list) : list.checksum;
  return list;
}

StoredList ListMaker::operator()(std::span<const Tensor> plain) {
  std::shared_ptr<const ListLayout>& layout = layouts_[hash_of_layout(plain)];
  if (!layout) layout = std::make_shared<ListLayout>(plain);
  return StoredList::of(plain, layout);
}

std::string stack_path(const std::string& group, std::int64_t stack) {
  return fmt::format("{}/{}", group, stack);
}

std::string checksums_path(const std::string& group, std::int64_t stack) {
  return "checksums/" + stack_path(group, stack);
}

std::string stored_checksums_path(const std::string& group, std::int64_t stack) {
  return checksums_path(group, stack) + "_deflated";
}

StackReader::Stack& StackReader::open(StackPlace place) {
  auto known = stacks_.find(place.stack);
  if (known == stacks_.end()) {
    if (stacks_.size() == kMostOpenStacks) stacks_.clear();
    std::vector<Tensor> tensors = file_.layout_of(stack_path(group_, place.stack));
    Stack stack{.size = INT64_MAX};
    for (Tensor& tensor : tensors) {
      stack.size = std::min(stack.size, tensor.shape.at(0));
      tensor.shape.erase(tensor.shape.begin());
    }
    stack.layout = std::make_shared<ListLayout>(tensors);
    if (file_.has("checksums")) {
      stack.checksums = file_.read_column<std::uint64_t>(checksums_path(group_, place.stack));
      if (const std::string path = stored_checksums_path(group_, place.stack); file_.has(path))
        stack.stored_checksums = file_.read_column<std::uint64_t>(path);
    }
    known = stacks_.emplace(place.stack, std::move(stack)).first;
  }
  if (place.index < 0 || place.index >= known->second.size)
    throw std::out_of_range("an index is outside its stack");
  return known->second;
}

void StackReader::read_block(Stack& stack, StackPlace place) {
  if (place.index >= stack.first && place.index < stack.first + stack.in_block) return;
  // A chunk that does not inflate must not take its neighbours with it.
  const auto most = static_cast<std::int64_t>(
      stack.stored_checksums ? 1 : std::max<size_t>(kReadBytes / (stack.layout->plain_bytes + 1), 1));
  stack.in_block = 0;
  stack.first = place.index / most * most;
  const std::int64_t count = std::min(most, stack.size - stack.first);
  stack.block.clear();
  stack.has_inflated = true;
  for (const Tensor& tensor : stack.layout->tensors) {
    stack.has_inflated &= file_.read_slice(stack_path(group_, place.stack), stack.first,
                                           stack.block.emplace_back(slice_of(tensor, count)));
  }
  stack.in_block = count;
}

bool StackReader::read(StackPlace place, std::vector<Tensor>& tensors) {
  if (place.stack == StackPlace::kNone) return true;
  Stack& stack = open(place);
  read_block(stack, place);
  for (size_t i = 0; const Tensor& tensor : stack.layout->tensors)
    append_bytes(tensors.emplace_back(tensor).bytes, entry_in(stack.block[i++], place.index - stack.first));
  return stack.has_inflated &&
         (!stack.checksums || stack.checksums->at(place.index) ==
                                  checksum_of(*stack.layout, std::span(tensors).last(stack.block.size())));
}

/// Nothing unless it has the bytes that this format gives it. It may be older, or a tool such as h5repack may
/// have stored it otherwise.
std::optional<StoredList> StackReader::read_unchanged(Stack& stack, StackPlace place) {
  const ListLayout& layout = *stack.layout;
  const auto& stored_checksums = layout.has_deflated ? stack.stored_checksums : stack.checksums;
  if (!stack.checksums || !stored_checksums) return std::nullopt;
  StoredList list{.layout = stack.layout,
                  .checksum = stack.checksums->at(place.index),
                  .stored_checksum = stored_checksums->at(place.index)};
  if (layout.has_deflated) {
    const std::string path = stack_path(group_, place.stack);
    for (const Tensor& tensor : layout.tensors) {
      Tensor slice = slice_of(tensor, 1);
      if (!(is_deflated(tensor) ? file_.read_chunk(path, place.index, slice)
                                : file_.read_slice(path, place.index, slice)))
        return std::nullopt;
      is_deflated(tensor) ? add_deflated(list, std::move(slice.bytes))
                          : append_bytes(list.bytes, slice.bytes);
    }
  } else {
    read_block(stack, place);
    list.bytes.reserve(layout.plain_bytes);
    for (const Tensor& block : stack.block)
      append_bytes(list.bytes, entry_in(block, place.index - stack.first));
  }
  return checksum_of(list) == list.stored_checksum ? std::optional(std::move(list)) : std::nullopt;
}

std::optional<StoredList> StackReader::read_stored(StackPlace place, bool& intact) {
  if (place.stack == StackPlace::kNone) return std::nullopt;
  if (std::optional<StoredList> list = read_unchanged(open(place), place)) return list;
  std::vector<Tensor> plain;
  intact &= read(place, plain);
  return StoredList::of(plain, open(place).layout);
}

}  // namespace harrow
