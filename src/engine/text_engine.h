#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/choice.h"
#include "engine/ort/ort_engine.h"
#include "model/text_input.h"

namespace harrow {

/// Runs a model whose points are texts; see support/unicode.h. A text has no gradient, but its tokens'
/// embeddings have. Those come from a second engine, which takes them as inputs and pads all texts to one
/// length. Where that one runs on a GPU, or was asked for by name, it tries the texts too.
class TextEngine : public OrtEngine {
 public:
  /// `requested` is the value of `--engine`. `example` is a point on which the model does not fail.
  TextEngine(const Model& model, const OrtSamples& reference, std::span<const double> example,
             const std::string& requested, const Hardware& hardware);

  /// Builds the second engine. It comes before the calls below, and must not run on a thread of the pool.
  /// Returns why there are no slopes, or nothing. Throws InputError instead if that engine was asked for by
  /// name.
  std::string prepare();

  [[nodiscard]] std::string_view name() const override { return tries_texts() ? padded_->name() : "ort"; }
  [[nodiscard]] int natural_batch(int threads) const override;
  void evaluate_exactly(std::span<const std::vector<double>> points, const Take& take) override;

  [[nodiscard]] const TextInput& input() const { return *model_.networks[0].text; }

  /// For each text, [token][width]: the gradient of its outputs times its `weights` with respect to its
  /// tokens' embeddings. Empty where there is none.
  [[nodiscard]] std::vector<std::vector<float>> slopes(std::span<const Tokens> texts,
                                                       std::span<const float> weights);
  /// Empty for a token that the model does not have.
  [[nodiscard]] std::span<const float> embedding(std::int64_t id) const;

 private:
  [[nodiscard]] bool tries_texts() const { return padded_ && wants_tries_ && input().ignores_padding(); }
  /// Makes room for that text if it can, and says whether there is.
  bool fit(const Tokens& text);
  /// Returns why it cannot be done, or nothing.
  [[nodiscard]] std::string build(std::int64_t length, const Tokens& example);
  [[nodiscard]] std::vector<float> padded_inputs(std::span<const Tokens> texts, std::int64_t length) const;
  void run_unpadded(std::span<const Tokens> texts, std::vector<size_t> places, const Take& take) const;

  const Model& model_;
  Hardware hardware_;
  std::u32string example_;
  std::string requested_, padded_name_;
  bool wants_tries_;
  std::string obstacle_;
  std::unique_ptr<Engine> padded_;
  std::int64_t length_ = 0, too_long_;
  Floats table_;
  std::int64_t width_ = 0;
};

}  // namespace harrow
