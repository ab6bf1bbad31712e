#include "store/stacks.h"

#include <fmt/format.h>

#include <stdexcept>

#include "support/tensors.h"

namespace harrow {
namespace {

std::string stack_path(const std::string& group, size_t stack) {
  return fmt::format("{}/{}", group, stack);
}

}  // namespace

Stacks::Stacks(const Hdf5File& file, const std::string& group) {
  while (file.has(stack_path(group, stacks_.size())))
    stacks_.push_back(file.read_tensors(stack_path(group, stacks_.size())));
}

StackPlace Stacks::add(const std::vector<Tensor>& tensors) {
  std::string signature;
  for (const Tensor& tensor : tensors) {
    signature += fmt::format("{:?}{}{}", tensor.name, to_string(tensor.type), to_string(tensor.shape));
  }
  const auto [next, is_new] = next_place_.try_emplace(signature, StackPlace{std::ssize(stacks_), 0});
  if (is_new) {
    for (Tensor& stacked : stacks_.emplace_back(tensors)) {
      stacked.shape.insert(stacked.shape.begin(), 0);
      stacked.bytes.clear();
    }
  }
  const StackPlace place = next->second;
  ++next->second.index;
  for (size_t i = 0; i < tensors.size(); ++i) {
    Tensor& stacked = stacks_[place.stack][i];
    ++stacked.shape[0];
    stacked.bytes.insert(stacked.bytes.end(), tensors[i].bytes.begin(), tensors[i].bytes.end());
  }
  return place;
}

std::vector<Tensor> Stacks::at(StackPlace place) const {
  std::vector<Tensor> tensors;
  for (const Tensor& stacked : stacks_.at(place.stack)) {
    if (place.index < 0 || place.index >= stacked.shape.at(0))
      throw std::out_of_range("an index is outside its stack");
    const std::ptrdiff_t size = std::ssize(stacked.bytes) / stacked.shape[0];
    const auto first = stacked.bytes.begin() + place.index * size;
    tensors.push_back({stacked.name,
                       stacked.type,
                       {stacked.shape.begin() + 1, stacked.shape.end()},
                       {first, first + size}});
  }
  return tensors;
}

void Stacks::write(Hdf5File& file, const std::string& group) const {
  for (size_t stack = 0; stack < stacks_.size(); ++stack)
    file.write_tensors(stack_path(group, stack), stacks_[stack]);
}

}  // namespace harrow
