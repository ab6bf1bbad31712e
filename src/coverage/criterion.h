#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "coverage/profile.h"
#include "model/neuron_reading.h"

namespace harrow {

/// A criterion as the user chose it, for any model. docs/search.md defines each.
struct CriterionChoice {
  enum class Kind : std::uint8_t { kNone, kFiring, kNc, kKmnc, kNbc, kSnac, kTknc, kCritical, kTensorFuzz };
  static constexpr std::array<std::string_view, 9> kNames = {"none", "firing", "nc",       "kmnc",      "nbc",
                                                             "snac", "tknc",   "critical", "tensorfuzz"};
  /// `name` must be one of those. What is not given takes the criterion's default.
  static CriterionChoice named(std::string_view name, std::optional<double> threshold = {},
                               std::optional<std::int64_t> k = {});

  Kind kind = Kind::kNone;
  float threshold = 0;
  int k = 0;

  [[nodiscard]] std::string_view name() const { return kNames[static_cast<size_t>(kind)]; }
  [[nodiscard]] bool needs_profile() const;
  /// Nothing if it reads no neurons.
  [[nodiscard]] std::optional<NeuronReading> reading() const {
    if (kind == Kind::kNone || kind == Kind::kTensorFuzz) return std::nullopt;
    if (kind == Kind::kFiring) return NeuronReading::kPeak;
    return kind == Kind::kNc || kind == Kind::kCritical ? NeuronReading::kScaled : NeuronReading::kMean;
  }

  bool operator==(const CriterionChoice&) const = default;
};

/// A criterion for one model: which cell of its map a neuron's value reaches. It is plain data, which the
/// host and a device both interpret.
struct Criterion : CriterionChoice {
  static constexpr int kNoCell = -1;

  Criterion() = default;
  /// `profile` may be null where none is needed. Throws InputError with the cause alone if the map would be
  /// too large.
  Criterion(const CriterionChoice& choice, std::vector<int> widths, const Profile* profile);

  /// The number of neurons in each layer, and in all.
  std::vector<int> layers;
  int neurons = 0;
  int cells = 0;
  /// By neuron, from the profile.
  std::vector<float> low, high;
  /// For kCritical. A *set* is the critical neurons of one label; the last is empty, for all other labels.
  std::vector<std::int64_t> labels;
  std::vector<int> critical_cells;  // [set][neuron]

  /// A run of cells that is counted on its own.
  struct Part {
    int layer;
    std::int64_t label;
    int first;
    int cells;

    bool operator==(const Part&) const = default;
  };
  std::vector<Part> parts;

  [[nodiscard]] int set_of(std::int64_t label) const;

  bool operator==(const Criterion&) const = default;

 private:
  void add_part(int layer, std::int64_t label, std::int64_t count);
  void number_critical_cells(const Profile& profile);
};

}  // namespace harrow
