#include "model/forest.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "model/feature.h"
#include "model/onnx/value.h"

namespace harrow {
namespace {

std::map<int, Feature> features_of(const Trees& trees, const Graph& graph) {
  std::map<int, std::vector<float>> thresholds;
  for (const Trees::Node& node : trees.nodes) {
    if (node.feature != Trees::kLeaf)
      std::ranges::copy(trees.thresholds_of(node), std::back_inserter(thresholds[node.feature]));
  }
  Feature::Sources sources;
  std::map<int, Feature> features;
  for (auto& [feature, own] : thresholds)
    features.try_emplace(feature, graph, trees.features, feature, std::move(own), sources);
  return features;
}

/// Copies the trees of one ensemble, each in the order in which a walk meets its nodes.
class Planter {
 public:
  /// The ensemble's sums come after those that `forest` has.
  Planter(Forest& forest, const Trees& trees, const Graph& graph)
      : forest_(forest),
        trees_(trees),
        features_(features_of(trees, graph)),
        first_sum_(static_cast<int>(forest.roundings.size())),
        most_nodes_(forest.nodes.size() + kSpareNodes + kCopies * trees.nodes.size()) {
    const int sums = graph.nodes[trees.sums].size();
    std::vector<double> sizes(sums);
    std::vector<double> terms(sums);
    for (const int root : trees.roots) {
      largest_.clear();
      Forest::Tree& tree = forest.trees.emplace_back(plant(root, 0));
      for (const auto& [sum, size] : largest_) {
        tree.sums.push_back(first_sum_ + sum);
        sizes[sum] += size;
        ++terms[sum];
      }
    }
    // The errors of so many additions grow as a random walk does.
    for (int sum = 0; sum < sums; ++sum)
      forest.roundings.push_back(std::numeric_limits<float>::epsilon() * (2 + std::sqrt(terms[sum])) *
                                 sizes[sum]);
  }

 private:
  /// Branches may share a child, which is then copied.
  static constexpr size_t kCopies = 8, kSpareNodes = 1 << 18;
  static constexpr int kMostDepth = 2000;

  int plant(int place, int depth) {
    require(depth < kMostDepth && forest_.nodes.size() < most_nodes_, "they are too deep");
    const Trees::Node& given = trees_.nodes[place];
    const auto own = static_cast<int>(forest_.nodes.size());
    if (given.feature == Trees::kLeaf) {
      Forest::Node& leaf = forest_.nodes.emplace_back();
      leaf.first = static_cast<int>(forest_.votes.size());
      for (const auto& [sum, weight] : trees_.votes_of(given)) {
        require(std::isfinite(weight), "a leaf is not finite");
        if (weight == 0) continue;
        forest_.votes.push_back({first_sum_ + sum, weight});
        largest_[sum] = std::max(largest_[sum], std::abs(weight));
        ++leaf.count;
      }
      return own;
    }
    const Feature& feature = features_.at(given.feature);
    Feature::Cuts cuts = feature.cuts_of(given, trees_.thresholds_of(given));
    std::ranges::copy(cuts.places, std::back_inserter(forest_.cuts[feature.input()]));
    if (cuts.places.empty()) cuts.places.push_back(std::numeric_limits<float>::infinity());
    forest_.nodes.push_back({feature.input(), static_cast<int>(forest_.places.size()),
                             static_cast<int>(cuts.places.size()), cuts.places[0]});
    std::ranges::copy(cuts.places, std::back_inserter(forest_.places));
    const int first = plant(cuts.holds_at_first ? given.if_true : given.if_false, depth + 1);
    const int second = plant(cuts.holds_at_first ? given.if_false : given.if_true, depth + 1);
    forest_.nodes[own].children = {first, second};
    forest_.nodes[own].child_if_missing = cuts.holds_if_missing == cuts.holds_at_first ? 0 : 1;
    return own;
  }

  Forest& forest_;
  const Trees& trees_;
  std::map<int, Feature> features_;
  int first_sum_;
  size_t most_nodes_;
  /// By sum, the largest vote of the tree at hand.
  std::map<int, float> largest_;
};

}  // namespace

Forest::Forest(const Graph& graph, std::span<const Trees> ensembles)
    : cuts(graph.inputs()), outputs(forest_outputs(graph, ensembles)) {
  for (const Trees& ensemble : ensembles) Planter(*this, ensemble, graph);
  for (std::vector<float>& own : cuts) {
    std::ranges::sort(own);
    own.erase(std::ranges::unique(own).begin(), own.end());
  }
}

int Forest::side_of(const Node& branch, float value) const {
  if (value == kMissing || std::isnan(value)) return branch.child_if_missing;
  const std::span<const float> own = cuts_of(branch);
  return static_cast<int>((std::ranges::upper_bound(own, value) - own.begin()) % 2);
}

std::vector<double> Forest::outputs_at(std::span<const float> point) const {
  std::vector<double> sums(roundings.size());
  for (const Tree& tree : trees) {
    const Node* node = &nodes[tree.root];
    while (node->input != kLeaf) node = &nodes[node->children[side_of(*node, point[node->input])]];
    for (const auto& [sum, weight] : votes_of(*node)) sums[sum] += weight;
  }
  std::vector<double> values;
  values.reserve(outputs.size());
  for (const ForestOutput& output : outputs) values.push_back(output.at(sums));
  return values;
}

}  // namespace harrow
