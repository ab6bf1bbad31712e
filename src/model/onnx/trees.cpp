// Lowers TreeEnsemble and its two older forms, by what ONNX Runtime makes of them.

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>

#include "harrow/error.h"
#include "model/onnx/operator.h"

namespace harrow {
namespace {

using TreeTest = Trees::Test;

/// An attribute that is a list of floats or a tensor. It may be absent.
std::vector<float> reals_named(const Call& call, const std::string& name) {
  const Value* given = call.attribute(name + "_as_tensor");
  if (given == nullptr || given->size() == 0) given = call.attribute(name);
  return given != nullptr ? *given->as_reals() : std::vector<float>();
}

/// ONNX Runtime does not check all of these, and would crash.
int index_below(std::int64_t index, std::int64_t count, const char* what) {
  if (index < 0 || index >= count)
    throw InputError(fmt::format("a tree names the {} {}, which is not there", what, index));
  return static_cast<int>(index);
}

/// The width of the input may be a guess, so one beyond it is left to ONNX Runtime.
int feature_at(const Call& call, std::int64_t feature) {
  require(feature < call.input(0).size(), "a tree reads a feature that is not there");
  return index_below(feature, call.input(0).size(), "feature");
}

/// The modes, by their numbers in TreeEnsemble.
enum TreeMode : std::uint8_t { kModeEqual = 4, kModeUnequal, kModeMember, kModeLeaf };

/// Its thresholds are left to the caller.
Trees::Node branch_of(std::int64_t mode, int feature, bool tracks_missing, int if_true, int if_false) {
  require(mode >= 0 && mode <= kModeMember, "the mode {}", mode);
  if (mode == kModeUnequal)  // NaN is unequal to all
    return {.feature = feature, .test = TreeTest::kAmong, .if_true = if_false, .if_false = if_true};
  return {.feature = feature,
          .test = static_cast<TreeTest>(std::min<std::int64_t>(mode, kModeEqual)),
          .holds_if_missing = tracks_missing,
          .if_true = if_true,
          .if_false = if_false};
}

std::int64_t mode_named(const std::string& name) {
  static const std::map<std::string, std::int64_t> modes = {
      {"BRANCH_LEQ", 0},  {"BRANCH_LT", 1},          {"BRANCH_GTE", 2},
      {"BRANCH_GT", 3},   {"BRANCH_EQ", kModeEqual}, {"BRANCH_NEQ", kModeUnequal},
      {"LEAF", kModeLeaf}};
  return modes.at(name);
}

/// The older forms list branches and leaves together. The names of the votes begin with `stem`.
Trees read_listed_trees(const Call& call, const std::string& stem, std::int64_t sums) {
  const Integers tree_ids = call.integers("nodes_treeids", {});
  const Integers node_ids = call.integers("nodes_nodeids", {});
  const auto key = [](std::int64_t tree, std::int64_t node) {
    return (static_cast<std::uint64_t>(tree) << 32) ^ static_cast<std::uint64_t>(node);
  };
  Trees trees{.thresholds = reals_named(call, "nodes_values")};
  std::unordered_map<std::uint64_t, int> places(tree_ids.size());
  for (int i = 0; i < std::ssize(tree_ids); ++i) {
    places.emplace(key(tree_ids[i], node_ids.at(i)), i);
    if (i == 0 || tree_ids[i] != tree_ids[i - 1]) trees.roots.push_back(i);
  }
  const std::vector<std::string> modes = call.texts("nodes_modes");
  const Integers features = call.integers("nodes_featureids", {});
  const Integers tracks = call.integers("nodes_missing_value_tracks_true", {});
  const Integers if_true = call.integers("nodes_truenodeids", {});
  const Integers if_false = call.integers("nodes_falsenodeids", {});
  trees.nodes.resize(tree_ids.size());
  for (int i = 0; i < std::ssize(tree_ids); ++i) {
    const std::int64_t mode = mode_named(modes.at(i));
    if (mode == kModeLeaf) continue;
    trees.nodes[i] =
        branch_of(mode, feature_at(call, features.at(i)), i < std::ssize(tracks) && tracks[i] != 0,
                  places.at(key(tree_ids[i], if_true.at(i))), places.at(key(tree_ids[i], if_false.at(i))));
    trees.nodes[i].first = index_below(i, std::ssize(trees.thresholds), "threshold");
    trees.nodes[i].count = 1;
  }

  const Integers vote_trees = call.integers(stem + "_treeids", {});
  const Integers vote_nodes = call.integers(stem + "_nodeids", {});
  const Integers vote_sums = call.integers(stem + "_ids", {});
  const std::vector<float> weights = reals_named(call, stem + "_weights");
  std::vector<std::pair<int, Vote>> votes;
  votes.reserve(weights.size());
  for (size_t i = 0; i < weights.size(); ++i) {
    votes.emplace_back(places.at(key(vote_trees.at(i), vote_nodes.at(i))),
                       Vote{index_below(vote_sums.at(i), sums, "target"), weights[i]});
  }
  std::ranges::stable_sort(votes, {}, &std::pair<int, Vote>::first);
  for (const auto& [place, vote] : votes) {
    Trees::Node& node = trees.nodes[place];
    if (node.feature != Trees::kLeaf) continue;
    if (node.count++ == 0) node.first = static_cast<int>(trees.votes.size());
    trees.votes.push_back(vote);
  }
  return trees;
}

/// TreeEnsemble lists its branches, and then its leaves.
Trees read_parted_trees(const Call& call, std::int64_t sums) {
  const Integers modes = call.integers("nodes_modes", {});
  const Integers features = call.integers("nodes_featureids", {});
  const Integers tracks = call.integers("nodes_missing_value_tracks_true", {});
  const std::vector<float> splits = reals_named(call, "nodes_splits");
  const std::vector<float> members = reals_named(call, "membership_values");
  const std::vector<float> weights = reals_named(call, "leaf_weights");
  const auto children = [&](const std::string& side) {
    const Integers are_leaves = call.integers("nodes_" + side + "leafs", {});
    std::vector<int> places;
    for (const std::int64_t id : call.integers("nodes_" + side + "nodeids", {})) {
      places.push_back(are_leaves.at(places.size()) != 0
                           ? static_cast<int>(modes.size()) + index_below(id, std::ssize(weights), "leaf")
                           : index_below(id, std::ssize(modes), "node"));
    }
    return places;
  };
  const std::vector<int> if_true = children("true");
  const std::vector<int> if_false = children("false");
  Trees trees;
  for (size_t i = 0, member = 0; i < modes.size(); ++i) {
    Trees::Node& node = trees.nodes.emplace_back(branch_of(modes[i], feature_at(call, features.at(i)),
                                                           i < tracks.size() && tracks[i] != 0, if_true.at(i),
                                                           if_false.at(i)));
    node.first = static_cast<int>(trees.thresholds.size());
    if (modes[i] != kModeMember) trees.thresholds.push_back(splits.at(i));
    while (modes[i] == kModeMember && member < members.size()) {
      const auto value = members[member++];
      if (std::isnan(value)) break;
      trees.thresholds.push_back(value);
    }
    node.count = static_cast<int>(trees.thresholds.size()) - node.first;
  }
  const Integers targets = call.integers("leaf_targetids", {});
  for (int leaf = 0; leaf < std::ssize(weights); ++leaf) {
    trees.nodes.push_back({.first = leaf, .count = 1});
    trees.votes.push_back({index_below(targets.at(leaf), sums, "target"), weights[leaf]});
  }
  for (const std::int64_t root : call.integers("tree_roots", {}))
    trees.roots.push_back(index_below(root, std::ssize(modes), "node"));
  return trees;
}

void refuse_cycles(const Trees& trees) {
  std::vector<int> parents(trees.nodes.size());
  const auto children_of = [&](int place) {
    const Trees::Node& node = trees.nodes[place];
    return node.feature == Trees::kLeaf ? std::vector<int>() : std::vector{node.if_true, node.if_false};
  };
  for (int place = 0; place < std::ssize(parents); ++place) {
    for (const int child : children_of(place)) ++parents[child];
  }
  std::vector<int> order;
  for (int place = 0; place < std::ssize(parents); ++place) {
    if (parents[place] == 0) order.push_back(place);
  }
  for (size_t done = 0; done < order.size(); ++done) {
    for (const int child : children_of(order[done])) {
      if (--parents[child] == 0) order.push_back(child);
    }
  }
  if (order.size() < parents.size()) throw InputError("a tree has a cycle");
}

/// Converters write a set of categories as a chain of tests that share their true side. Joins each such.
void join_equalities(Trees& trees) {
  std::vector<bool> is_inner(trees.nodes.size());
  const auto goes_on = [&](const Trees::Node& node) {
    const Trees::Node& next = trees.nodes[node.if_false];
    return node.feature != Trees::kLeaf && node.test == TreeTest::kAmong && next.test == TreeTest::kAmong &&
           next.feature == node.feature && next.if_true == node.if_true && !is_inner[node.if_false];
  };
  for (size_t place = 0; place < trees.nodes.size(); ++place) {
    Trees::Node& node = trees.nodes[place];
    if (is_inner[place] || !goes_on(node)) continue;
    std::set<float> members(trees.thresholds_of(node).begin(), trees.thresholds_of(node).end());
    while (goes_on(node)) {
      const Trees::Node next = trees.nodes[node.if_false];
      is_inner[node.if_false] = true;
      members.insert(trees.thresholds_of(next).begin(), trees.thresholds_of(next).end());
      node.holds_if_missing = node.holds_if_missing || next.holds_if_missing;
      node.if_false = next.if_false;
    }
    node.first = static_cast<int>(trees.thresholds.size());
    node.count = static_cast<int>(members.size());
    trees.thresholds.insert(trees.thresholds.end(), members.begin(), members.end());
  }
}

/// Notes `trees` among the builder's uses, and returns their sums.
Formula sums_of(const Call& call, Trees trees, std::int64_t sums) {
  refuse_cycles(trees);
  const Value& x = call.input(0);
  require(!x.constant() && x.rank() > 0 && x.size() == x.shape.back(), "it takes no single row");
  require(sums > 0 && !trees.roots.empty() && !trees.votes.empty(), "it is empty");
  require(std::ranges::none_of(trees.thresholds, [](float one) { return std::isnan(one); }),
          "a threshold is NaN");
  join_equalities(trees);
  const Value result = call.build.emit(op::Input{}, {}, {1, sums});
  trees.features = x.node;
  trees.sums = result.node;
  call.build.uses().trees.push_back(std::move(trees));
  return {call.build, result};
}

Formula plus_base(const Formula& sums, std::vector<float> base) {
  if (base.empty()) return sums;
  require(std::ssize(base) == sums->size(), "it has {} base values", base.size());
  return sums + Value::of({sums->size()}, std::move(base));
}

/// ONNX Runtime transforms a single target only by PROBIT.
Value regressed(const Call& call, Trees trees, const std::string& aggregate, const std::string& transform) {
  const auto count = static_cast<float>(trees.roots.size());
  const Formula sums = sums_of(call, std::move(trees), call.integer("n_targets", 1));
  require(aggregate == "SUM" || aggregate == "AVERAGE", "its trees are combined by {}", aggregate);
  const Formula scores =
      plus_base(aggregate == "SUM" ? sums : sums * (1 / count), reals_named(call, "base_values"));
  return scores->size() == 1 && transform != "PROBIT" ? scores : post_transformed(scores, transform);
}

Value tree_regressor(const Call& call) {
  return regressed(call, read_listed_trees(call, "target", call.integer("n_targets", 1)),
                   call.text("aggregate_function", "SUM"), call.text("post_transform", "NONE"));
}

Value tree_ensemble(const Call& call) {
  constexpr std::array kAggregates = {"AVERAGE", "SUM", "MIN", "MAX"};
  constexpr std::array kTransforms = {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"};
  return regressed(call, read_parted_trees(call, call.integer("n_targets", 1)),
                   kAggregates.at(call.integer("aggregate_function", 1)),
                   kTransforms.at(call.integer("post_transform", 0)));
}

/// ONNX leaves two classes vague. These are the forms in which ONNX Runtime's label goes with its scores.
Formula scores_of_two(const Call& call, const Formula& sums, const std::string& transform) {
  const Trees& trees = call.build.uses().trees.back();
  const std::vector<float> base = reals_named(call, "base_values");
  const auto all_votes = [&](const auto& holds) { return std::ranges::all_of(trees.votes, holds); };
  const bool are_positive = all_votes([](const Vote& vote) { return vote.weight >= 0; });
  if (all_votes([](const Vote& vote) { return vote.sum == 0; })) {
    require(transform != "PROBIT", "the transform {}", transform);
    const Formula score = plus_base(slice(sums, 1, 0, 1), base);
    const Formula both = sums.with(call.build.concatenate({-score + (are_positive ? 1.0F : 0), score}, 1));
    return !are_positive && transform == "LOGISTIC" ? post_transformed(both, transform) : both;
  }
  // The label is then the sign of the second sum.
  const auto opposes = [&](const Trees::Node& node) {
    if (node.feature != Trees::kLeaf) return true;
    float total = 0;
    for (const Vote& vote : trees.votes_of(node)) total += vote.weight;
    return total == 0;
  };
  const bool is_second = all_votes([](const Vote& vote) { return vote.sum == 1 || vote.weight == 0; });
  require(base.empty() && !are_positive && (is_second || std::ranges::all_of(trees.nodes, opposes)),
          "its label need not go with its scores");
  return post_transformed(sums, transform);
}

/// Whether some tree votes for each of the `classes` in every leaf. Else one without a vote cannot be ONNX
/// Runtime's label, though its score of 0 may be the best.
bool always_votes_for_all(const Trees& trees, std::int64_t classes) {
  std::set<int> sure;
  for (const int root : trees.roots) {
    std::map<int, size_t> votes;
    size_t leaves = 0;
    std::set<int> seen = {root};
    for (std::vector<int> open = {root}; !open.empty();) {
      const Trees::Node& node = trees.nodes[open.back()];
      open.pop_back();
      if (node.feature != Trees::kLeaf) {
        std::ranges::copy_if(std::array{node.if_true, node.if_false}, std::back_inserter(open),
                             [&](int child) { return seen.insert(child).second; });
        continue;
      }
      ++leaves;
      for (const Vote& vote : trees.votes_of(node)) votes[vote.sum] += votes[vote.sum] + 1 == leaves ? 1 : 0;
    }
    for (const auto& [sum, count] : votes) {
      if (count == leaves) sure.insert(sum);
    }
    if (std::ssize(sure) == classes) return true;
  }
  return false;
}

std::vector<Value> tree_classifier(const Call& call) {
  const Value* labels = call.attribute("classlabels_int64s");
  const std::int64_t classes =
      std::max(std::ssize(call.texts("classlabels_strings")), labels != nullptr ? labels->size() : 0);
  const Formula sums = sums_of(call, read_listed_trees(call, "class", classes), classes);
  require(classes > 1, "it has one class");
  const Trees& trees = call.build.uses().trees.back();
  require(classes == 2 || !reals_named(call, "base_values").empty() ||
              std::ranges::min(trees.votes, {}, &Vote::weight).weight >= 0 ||
              always_votes_for_all(trees, classes),
          "its label need not go with its scores");
  const std::string transform = call.text("post_transform", "NONE");
  const Formula scores = classes == 2
                             ? scores_of_two(call, sums, transform)
                             : post_transformed(plus_base(sums, reals_named(call, "base_values")), transform);
  return {label_for(call, scores, labels), scores};
}

}  // namespace

OperatorTable tree_operators() {
  return {
      {"ai.onnx.ml.TreeEnsemble", single(tree_ensemble)},
      {"ai.onnx.ml.TreeEnsembleClassifier", tree_classifier},
      {"ai.onnx.ml.TreeEnsembleRegressor", single(tree_regressor)},
  };
}

}  // namespace harrow
