#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "coverage/criterion.h"
#include "engine/choice.h"
#include "engine/ort/ort_samples.h"
#include "problem/input_cache.h"
#include "problem/oracle.h"
#include "support/notice.h"

namespace harrow {

/// A loaded model, with the engine that searches it and the oracle that judges it. Under `--ensemble` it has
/// further members, and else it is an ensemble of one. Its methods throw InputError.
class Ensemble {
 public:
  /// Of an engine, against ONNX Runtime. Rounding stays far below this, even in float16. A quantized model
  /// may be some levels off, and ONNX Runtime's 8-bit sums saturate on some processors.
  static double largest_error(const Model& model) { return model.is_quantized ? 0.15 : 1e-2; }

  /// Reads the files, builds their engines, and has ONNX Runtime run a few points of the boxes. `queries` are
  /// not empty, and have one binding. Any thread may do this.
  Ensemble(InputCache& cache, const ModelFiles& files, const std::vector<const Query*>& queries,
           const Plan& plan, const Hardware& hardware);
  /// The same for one model and one box, with no layer left out.
  Ensemble(std::shared_ptr<const Model> model, const Box& box, std::string engine, const Hardware& hardware);

  /// Holds each engine to ONNX Runtime. Unless it was asked for by name, one that disagrees gives way to the
  /// next. This comes before the calls below. It uses the hardware's threads, so it must not run on one of
  /// them.
  void verify();

  /// From now on engine() runs all members side by side, and rounds its inputs to the grid if `domain` has
  /// one.
  void wrap(const Domain& domain);

  /// Whether that has made engine() run something else than graph().
  [[nodiscard]] bool is_wrapped() const { return wrapped_; }

  /// Whether engine() gives the model's own outputs but for rounding, as far as verify() has seen.
  [[nodiscard]] bool has_exact_engine() const {
    return !wrapped_ && members_.front().error <= kRoundingError && members_.front().samples.are_finite();
  }
  static constexpr double kRoundingError = 1e-4;

  [[nodiscard]] Engine& engine() const { return *members_.front().engine; }
  [[nodiscard]] const Oracle& oracle() const { return oracle_; }
  /// For the user.
  [[nodiscard]] const std::vector<Notice>& notices() const { return notices_; }
  /// Those of them that each row records; see remarks_on().
  [[nodiscard]] const std::vector<Notice>& remarks() const { return remarks_; }

  // These are of the rows' own model.
  [[nodiscard]] const Model& model() const { return oracle_.model(); }
  [[nodiscard]] const EngineChoice& choice() const { return members_.front().choice; }
  /// What its engine runs, unless that is `ort`.
  [[nodiscard]] Graph graph() const { return members_.front().graph(); }
  /// Of another engine for graph(); see OrtSamples::error_of().
  [[nodiscard]] double error_of(Engine& other) const {
    return members_.front().samples.error_of(other, members_.front().on_logits);
  }
  /// An example.
  [[nodiscard]] const std::vector<Tensor>& outputs() const { return members_.front().samples.outputs(); }
  /// If ONNX Runtime gave NaN or infinity at any: the positions at which it was tried. An engine may not.
  [[nodiscard]] std::vector<Floats> suspect_positions() const;
  [[nodiscard]] Criterion criterion(const CriterionChoice& choice, const Profiles& profiles) const;

  /// Whether `query`, which has the same binding, would have had it loaded in another way.
  [[nodiscard]] bool needs_reload_for(const Query& query) const;
  /// After wrap(). Throws SpecMismatch unless the engine gives the outputs that `spec` declares.
  void check_outputs_of(const Spec& spec) const;

 private:
  struct Member {
    OrtSamples samples;
    EngineChoice choice;
    std::unique_ptr<Engine> engine;
    /// The engine leaves out a last Softmax.
    bool on_logits = false;
    /// See OrtSamples::error_of().
    double error = 0;

    [[nodiscard]] const Model& model() const { return samples.replayer()->model(); }
    [[nodiscard]] Graph graph() const;
  };

  void add_for_texts(const std::shared_ptr<const Replayer>& replayer,
                     const std::vector<const Query*>& queries);
  void add(OrtSamples samples, std::span<const Box* const> boxes, std::optional<std::int64_t> lanes = {});
  void build_engine(Member& member) const;
  void verify_engine(Member& member);

  std::string requested_;  // the value of `--engine`
  Hardware hardware_;
  bool only_orders_ = false;
  bool wrapped_ = false;
  std::vector<Member> members_;
  Oracle oracle_;
  std::vector<Notice> notices_;
  std::vector<Notice> remarks_;
};

/// The files of the rows' own model, and then those of each member of `--ensemble`.
std::vector<ModelFiles> member_files(const ModelFiles& files, const Plan& plan);

}  // namespace harrow
