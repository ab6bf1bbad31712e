#include "model/text_input.h"

#include <algorithm>

#include "support/error.h"
#include "support/text.h"

namespace harrow {

TextInput::TextInput(std::shared_ptr<const Tokenizer> tokenizer, const OnnxFile& file)
    : tokenizer_(std::move(tokenizer)), ports_(file.inputs) {
  for (const Port& port : ports_) {
    const auto says = [name = lowercase(port.name)](const char* word) {
      return name.find(word) != std::string::npos;
    };
    const Role role = ports_.size() == 1                ? Role::kIds
                      : says("mask")                    ? Role::kMask
                      : says("type") || says("segment") ? Role::kTypes
                      : says("position")                ? Role::kPositions
                                                        : Role::kIds;
    const bool is_row = port.shape.size() == 1 || (port.shape.size() == 2 && port.shape[0] <= 1);
    if (!is_row || port.is_text || std::ranges::count(roles_, role) > 0 ||
        (role == Role::kIds && is_real(port.type))) {
      reject(file.path.string(),
             "its input {} ({} {}) is none that a tokenizer gives; a model of text takes one row of "
             "input_ids, and "
             "may take attention_mask, token_type_ids and position_ids",
             excerpt(port.name), to_string(port.type), to_string(port.shape));
    }
    roles_.push_back(role);
  }
  if (std::ranges::count(roles_, Role::kIds) == 0)
    reject(file.path.string(), "it has no input for the ids of tokens");
  fixed_length_ = std::max<std::int64_t>(ports_[0].shape.back(), 0);
  if (!ignores_padding()) fixed_length_ = tokenizer_->facts().length;
  if (fixed_length_ > 0 && tokenizer_->facts().pads_left)
    reject(tokenizer_->file(),
           "it pads on the left; export the model with an open length and an attention_mask");
}

std::vector<Port> TextInput::ports(std::int64_t length) const {
  std::vector<Port> sized = ports_;
  for (Port& port : sized) {
    port.shape.front() = 1;
    port.shape.back() = length;
  }
  return sized;
}

bool TextInput::takes_batches() const {
  return std::ranges::all_of(
      ports_, [](const Port& port) { return port.shape.size() == 2 && port.shape[0] == Port::kSymbolic; });
}

bool TextInput::ignores_padding() const {
  return fixed_length() > 0 || std::ranges::count(roles_, Role::kMask) > 0;
}

std::int64_t TextInput::value_of(Role role, const Tokens& text, std::int64_t place) const {
  if (role == Role::kPositions) return place;
  if (place >= std::ssize(text.ids)) return role == Role::kIds ? tokenizer_->facts().padding : 0;
  return role == Role::kMask ? 1 : (role == Role::kIds ? text.ids : text.types)[place];
}

std::vector<Tensor> TextInput::tensors(std::span<const Tokens> texts, std::int64_t length) const {
  std::vector<Tensor> all;
  for (Port& port : ports(length)) {
    std::vector<double> values;
    for (const Tokens& text : texts) {
      for (std::int64_t place = 0; place < length; ++place)
        values.push_back(static_cast<double>(value_of(roles_[all.size()], text, place)));
    }
    if (port.shape.size() > 1) port.shape[0] = std::ssize(texts);
    all.push_back(make_tensor(port.name, port.type, port.shape, values));
  }
  return all;
}

}  // namespace harrow
