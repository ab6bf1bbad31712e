#pragma once

#include <map>

#include "engine/simd/channels/map.h"
#include "engine/simd/channels/program.h"

namespace harrow::simd::channels {

/// Writes a Program: the forward steps as they come, and then the gradient of each, in reverse. A buffer's
/// gradient is a buffer of its size, so a view of a value is also one of its gradient.
class Tape {
 public:
  /// Where a step writes a gradient.
  struct Claim {
    View view;
    bool accumulates;
  };
  /// Takes the gradient of a result, and writes the steps that pass it back.
  using Rule = std::function<void(const View& gradient)>;

  [[nodiscard]] Program& program() { return program_; }

  /// For the products that are written from now on; see Convolution.
  void keep_ties(bool keeps) { keeps_ties_ = keeps; }
  void read_signs(bool reads) { reads_signs_ = reads; }
  [[nodiscard]] bool keeps_ties() const { return keeps_ties_; }
  [[nodiscard]] bool reads_signs() const { return reads_signs_; }

  View allocate(const Shape& shape, const Order& order);
  /// One that is row-major, and Buffer::is_kept.
  View keep(const Shape& shape);
  View constant(Floats values, const Shape& shape);

  template <typename Kind, typename... Arguments>
  Kind& emit(Arguments&&... arguments) {
    return static_cast<Kind&>(append(std::make_unique<Kind>(std::forward<Arguments>(arguments)...)));
  }
  void map(Formula formula, std::vector<View> sources, const Claim& target, int kink = kNoKink);
  void clear(const View& view);
  /// The steps that `write` emits run only for this `purpose`, and have no gradient.
  void observe(Observation purpose, const std::function<void()>& write);

  /// These have their gradients.
  void copy(const View& source, const View& target);
  /// `view`, or a copy that lies in this `order`.
  View arranged(const View& view, const Order& order);

  /// Keeps `rule` for the way back. It is not called if `result` has no gradient.
  void differentiate(const View& result, Rule rule);
  /// For a step that is about to write to all of the gradient of `view`.
  Claim claim(const View& view);
  /// The same for one that can only add.
  View claim_to_add(const View& view);
  /// Adds a formula of the `sources` to the gradient of `view`, unless that is constant.
  void pass_back(const View& view, Formula formula, std::vector<View> sources, int kink = kNoKink);
  [[nodiscard]] bool is_constant(const View& view) const {
    return program_.buffers[view.buffer].values != nullptr;
  }

  /// Writes the backward pass between two views that are kept.
  Program finish(const View& inputs, const View& outputs) &&;

 private:
  Step& append(std::unique_ptr<Step> step);

  Program program_;
  std::vector<Chain>* chains_ = &program_.forward;
  bool keeps_ties_ = false;
  bool reads_signs_ = false;
  Observation purpose_ = Observation::kNone;
  std::vector<std::pair<View, Rule>> rules_;
  std::map<int, int> gradients_;  // the buffers that have been written, by their values'
};

}  // namespace harrow::simd::channels
