#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/ort/replayer.h"
#include "problem/domain.h"
#include "spec/judge.h"

namespace harrow {

/// The only judge of findings, in a run and after it. It replays a point alone in ONNX Runtime, and evaluates
/// the whole formula. Threads may share it.
class Oracle {
 public:
  Oracle() = default;
  /// Throws InputError if ONNX Runtime refuses the model.
  explicit Oracle(std::shared_ptr<const Model> model) {
    add(std::make_shared<const Replayer>(std::move(model)));
  }

  /// The row's own model comes first, and then those of `--ensemble`.
  void add(std::shared_ptr<const Replayer> member) { members_.push_back(std::move(member)); }

  [[nodiscard]] std::span<const std::shared_ptr<const Replayer>> members() const { return members_; }
  [[nodiscard]] const Model& model() const { return members_.front()->model(); }

  [[nodiscard]] std::vector<Tensor> inputs_at(std::span<const double> point) const {
    return members_.front()->shape_inputs(point);
  }

  struct Replay : Answer {
    Judgement judgement;
  };
  /// On the row's own model, and by the spec alone. Throws InputError if the model fails on these inputs, and
  /// SpecMismatch if it does not give the spec's outputs.
  [[nodiscard]] Replay replay(const Spec& spec, std::span<const Tensor> inputs) const;

  /// Whether the own model's outputs at `point` are unsafe, even if it lies outside the spec's box.
  [[nodiscard]] bool breaks_at(const Spec& spec, std::span<const double> point) const;

  struct Verdict {
    /// Why the candidate is no finding; empty if it is one.
    std::string fault;
    /// On the row's own model. A fault of another kind leaves it empty.
    Replay replay;
    /// The targets that it reaches, if the spec has any.
    std::vector<std::int64_t> targets;
  };
  /// A finding must lie in its domain, outlast a round trip through a PNG or WAV file if that is on the grid,
  /// and break its spec on every member. A model that fails on these inputs is a fault too, and throws
  /// nothing.
  [[nodiscard]] Verdict examine(const Domain& domain, std::span<const Tensor> inputs,
                                const Transform& transform) const;
  /// A finding of kind kNonfinite must lie in its domain's box, and give NaN or infinity on the row's own
  /// model.
  [[nodiscard]] Verdict examine_nonfinite(const Domain& domain, std::span<const Tensor> inputs,
                                          const Transform& transform) const;

 private:
  [[nodiscard]] Verdict replay_on_all(const Query& query, std::span<const Tensor> inputs,
                                      const Box* box) const;

  std::vector<std::shared_ptr<const Replayer>> members_;
};

}  // namespace harrow
