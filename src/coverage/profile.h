#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace harrow {

/// The class of a sample or a spec that has none.
constexpr std::int64_t kNoLabel = -1;

/// How one model's neurons usually behave.
struct Profile {
  static constexpr double kUsualThreshold = 0.1;
  static constexpr double kUsualFrequency = 0.75;

  /// The model's name, for people, and the hash of its content.
  std::string model;
  std::string xxh128;
  /// The number of neurons in each layer.
  std::vector<int> layers;
  /// `data`, or `boxes` for random points of the specs' boxes.
  std::string source;
  /// A neuron is active when its scaled value exceeds `threshold`. It is critical for a class if it is active
  /// on more than a share `frequency` of the class's samples.
  double threshold = kUsualThreshold;
  double frequency = kUsualFrequency;
  /// By neuron: the range of its mean.
  std::vector<float> low;
  std::vector<float> high;

  struct Class {
    std::int64_t label = kNoLabel;
    std::int64_t samples = 0;
    /// Rising.
    std::vector<int> critical;

    bool operator==(const Class&) const = default;
  };
  /// By rising label.
  std::vector<Class> classes;

  bool operator==(const Profile&) const = default;
};

/// The counts from which a profile follows. Those of different samples add up to the same in any order.
class Census {
 public:
  Census(size_t neurons, double threshold);

  /// Takes the neurons of one sample, in both readings. Values that are not finite are passed over.
  void count(std::int64_t label, std::span<const float> means, std::span<const float> scaled);

  /// For another rank, which gives it to add().
  [[nodiscard]] std::string encode() const;
  void add(const std::string& encoded);

  /// Fills in the ranges and the classes.
  void conclude(Profile& profile) const;

 private:
  float threshold_;
  std::vector<float> low_, high_;
  /// By label: for each neuron the samples on which it was active, and last all samples.
  std::map<std::int64_t, std::vector<std::int64_t>> counts_;
};

/// The profiles of several models, as one JSON file holds them.
struct Profiles {
  std::filesystem::path file;
  std::vector<Profile> models;
  /// A run has made them itself, and may have had no time for some models.
  bool may_lack_some = false;

  [[nodiscard]] std::string text() const;
  /// Throws InputError.
  static Profiles parse(std::string bytes, const std::filesystem::path& file);

  /// If there is none for it: null where some may be lacking, and else an InputError that names `model`.
  [[nodiscard]] const Profile* of(const std::string& model, const std::string& xxh128,
                                  const std::vector<int>& layers) const;
};

}  // namespace harrow
