#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "model/graph.h"
#include "model/trees.h"

namespace harrow {

/// What a pipeline's scalers, imputers and encoders make of one input, for trees to test.
class Feature {
 public:
  /// For each node of a graph that moves(), its sources_of(), once they have been needed.
  using Sources = std::map<int, std::vector<int>>;

  /// That element of that node. `thresholds` are all that it is tested against. `graph` must outlive it.
  /// Throws Unsupported unless it is a function of at most one input.
  Feature(const Graph& graph, int node, int element, std::vector<float> thresholds, Sources& sources);

  /// 0 if it is constant.
  [[nodiscard]] int input() const { return std::max(input_, 0); }

  /// A test, in terms of the input.
  struct Cuts {
    /// Rising. The answer at each differs from that at the float before it.
    std::vector<float> places;
    /// The answers before the first, and where the input is missing.
    bool holds_at_first;
    bool holds_if_missing;
  };
  [[nodiscard]] Cuts cuts_of(const Trees::Node& branch, std::span<const float> thresholds) const;

 private:
  struct Span {
    float low, high;
  };
  /// The inputs from `start` on, up to the next piece, are alike to every threshold. One gives `value`.
  struct Piece {
    float start, value;
  };
  /// It makes one number of those of earlier steps.
  struct Step {
    const Node* node;
    std::vector<int> operands;
    /// A literal, or those of an Affine.
    float scale = 0, shift = 0;
  };
  using Known = std::map<std::pair<int, int>, int>;

  int add_steps(const Graph& graph, int node, int element, Sources& sources, Known& known, int depth);
  [[nodiscard]] Span result_of(const Step& step, Span inputs) const;
  /// It holds the values of all those inputs, and is exact for a single one.
  Span over(Span inputs);
  /// Equal for values that are alike to every threshold.
  [[nodiscard]] std::int64_t rank_of(float value) const;
  void add_piece(float start, float value);
  void add_pieces(float low, float high);

  int input_ = -1;
  std::vector<Step> steps_;
  std::vector<Span> results_;
  std::int64_t tries_ = 0;
  std::vector<float> thresholds_;
  std::vector<Piece> pieces_;
  bool rises_ = true;
  float value_if_missing_ = 0;
};

}  // namespace harrow
