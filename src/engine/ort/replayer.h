#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "harrow/error.h"
#include "harrow/tensor.h"
#include "model/model.h"

namespace harrow {

struct Tokens;

/// Unlike a model's other failures, this one is not for one point alone.
class ModelTooSlow : public InputError {
 public:
  using InputError::InputError;
};

/// What a model makes of one point.
struct Answer {
  /// For each network, its hidden tensors (H, H1, ...) and then the outputs that are read (Y, Y1, ...).
  std::vector<Tensor> outputs;
  /// The class that the first network's label names; see Network::label.
  std::optional<std::int64_t> label;
  /// Empty unless a label decides. Else all of `outputs`, with an infinite lead for each label's class.
  std::vector<double> decided;

  /// The values that show which class wins.
  [[nodiscard]] std::vector<double> ranking() const { return decided.empty() ? flatten(outputs) : decided; }
};

/// Runs one candidate at a time through the untouched files in ONNX Runtime: on the CPU, with one thread and
/// the default optimizations. This is the reference that every finding must pass.
class Replayer {
 public:
  /// Throws InputError if ONNX Runtime refuses the model. It shares the session of a `sibling`
  /// that has the very same bytes.
  explicit Replayer(std::shared_ptr<const Model> shared, const Replayer* sibling = nullptr);
  Replayer(const Replayer&) = delete;
  Replayer& operator=(const Replayer&) = delete;
  virtual ~Replayer();

  [[nodiscard]] const Model& model() const { return *model_; }
  [[nodiscard]] const std::shared_ptr<const Model>& shared_model() const { return model_; }

  /// Rounds a flat point to the model's inputs, named X, X1, X2 and so on. point_of() is the way back.
  [[nodiscard]] std::vector<Tensor> shape_inputs(std::span<const double> point) const;

  /// Thread-safe. Throws InputError if the model fails. A test slows it down.
  [[nodiscard]] virtual Answer answer(std::span<const Tensor> inputs) const;
  /// With a `shape`, the one input has that in place of its own.
  [[nodiscard]] Answer answer_at(std::span<const double> point, const Shape& shape = {}) const;
  /// For a model of text: the outputs for a batch of one length.
  [[nodiscard]] std::vector<Tensor> run_tokens(std::span<const Tokens> texts) const;
  [[nodiscard]] std::vector<Tensor> run(std::span<const Tensor> inputs) const {
    return answer(inputs).outputs;
  }
  /// Where a spec reads only the first outputs of its one network, a finding keeps the others too.
  void add_later_outputs(std::span<const Tensor> inputs, std::vector<Tensor>& results) const;

 private:
  struct Part;
  std::shared_ptr<const Model> model_;
  std::vector<Part> parts_;  // by network
};

/// The name of the tensor at `position` among those of one letter.
std::string numbered_tensor(char letter, size_t position);

}  // namespace harrow
