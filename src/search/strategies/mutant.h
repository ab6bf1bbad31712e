#pragma once

#include <memory>
#include <span>

#include "problem/domain.h"
#include "search/corpus.h"

namespace harrow {

/// A seed, made ready to have many mutants.
struct Parent {
  Parent(std::shared_ptr<const Domain> its_domain, Seed its_seed);

  std::shared_ptr<const Domain> domain;
  Seed seed;
  /// Only where the domain has transforms: the seed's box, and what its point adds to its transformed
  /// original.
  std::shared_ptr<const Box> box;
  std::vector<double> residual;
};

/// One mutation of a parent. Drawing it is cheap; making it is not, and threads may do that side by side.
struct Mutation {
  enum class Kind : std::uint8_t { kNone, kNoise, kSpeckle, kTransform };

  std::shared_ptr<const Parent> parent;
  Kind kind = Kind::kNone;
  Transform transform;
  /// For kNoise: a share of each input's own range, or of that from black to white.
  float deviation = 0;
  bool of_palette = false;
  const char* name = "";
  std::uint64_t stream = 0;

  /// DeepHunter's: one of the domain's transforms, noise, or a few changed inputs, with equal odds. And
  /// TensorFuzz's: only noise, unless the domain has transforms.
  static Mutation of_image(std::shared_ptr<const Parent> parent, Random& random);
  static Mutation of_noise(std::shared_ptr<const Parent> parent, Random& random);
  /// The parent itself.
  static Mutation none(std::shared_ptr<const Parent> parent);

  /// Writes the mutant's position, and replaces `box` if its transform has another.
  void make(std::span<float> position, std::shared_ptr<const Box>& box) const;
};

}  // namespace harrow
