#pragma once

#include <memory>
#include <span>
#include <vector>

#include "model/onnx_file.h"
#include "model/tokenizer.h"

namespace harrow {

/// How a text enters a model: through its tokenizer, as the tokens' ids and, if the model takes them, a mask,
/// their types and their positions. The model's inputs go by their names.
class TextInput {
 public:
  /// Throws InputError unless all inputs of `file` are such.
  TextInput(std::shared_ptr<const Tokenizer> tokenizer, const OnnxFile& file);

  [[nodiscard]] const Tokenizer& tokenizer() const { return *tokenizer_; }
  /// With their sizes for one text of `length` tokens.
  [[nodiscard]] std::vector<Port> ports(std::int64_t length) const;
  /// 0 unless the model takes only one number of tokens; or has no mask, and its tokenizer pads to one.
  [[nodiscard]] std::int64_t fixed_length() const { return fixed_length_; }
  [[nodiscard]] bool takes_batches() const;
  /// Whether a text has the same outputs however much padding follows it.
  [[nodiscard]] bool ignores_padding() const;

  [[nodiscard]] std::vector<Tokens> tokens_of(std::span<const std::u32string> texts) const {
    return tokenizer_->encode(texts, fixed_length());
  }
  /// The number of tokens that the model is given for one text alone.
  [[nodiscard]] std::int64_t length_of(const Tokens& text) const {
    return std::max(fixed_length(), std::ssize(text.ids));
  }
  /// One for each port, with the texts as a batch that is padded to `length`.
  [[nodiscard]] std::vector<Tensor> tensors(std::span<const Tokens> texts, std::int64_t length) const;

 private:
  enum class Role : std::uint8_t { kIds, kMask, kTypes, kPositions };

  [[nodiscard]] std::int64_t value_of(Role role, const Tokens& text, std::int64_t place) const;

  std::shared_ptr<const Tokenizer> tokenizer_;
  std::vector<Port> ports_;
  std::vector<Role> roles_;
  std::int64_t fixed_length_ = 0;
};

}  // namespace harrow
