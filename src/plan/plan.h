#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "coverage/criterion.h"
#include "data/cells.h"
#include "data/frame.h"
#include "engine/simd/layout.h"
#include "model/network.h"
#include "plan/techniques.h"
#include "property/terms.h"
#include "region/ball.h"
#include "region/distances.h"
#include "region/transform.h"
#include "spec/targets.h"
#include "support/limits.h"

// What a run is to do, in typed values. options/resolve.h makes it, and docs/options.md explains each option.
namespace harrow {

/// Where the rows come from.
struct Source {
  /// Instance lists, or one model and its specs; and verdicts to compare with.
  std::vector<std::filesystem::path> inputs, expected;
  /// In their place: a model, and its data unless the row is a box.
  std::filesystem::path model, data, labels, classes;
  std::string label_column;
  DecimalMark decimal = DecimalMark::kUnknown;
  /// Whether the model is tried on some samples first; see check_reading().
  bool is_checked = true;
  /// The samples are only looked at, so it does not matter what they may become.
  bool is_surveyed = false;
  std::int64_t samples = INT64_MAX;
  /// See SampleFormat.
  std::int64_t resize = 0;
  bool cubic = false;
  Wiring wiring;
  /// For texts, or for the tokens of a CTC model.
  std::filesystem::path tokenizer;
  std::string text_column;
  /// For sound. 0, and nothing, where the user has not said.
  std::int64_t sample_rate = 0;
  std::optional<bool> standardizes;
  /// See Model.
  double run_seconds = limits::kRunSeconds;
};

/// What an input may become.
struct RegionRule {
  Norm norm = Norm::kLinf;
  /// Rising. Several make a curve. They are in the data's own units once `level_radii` is empty.
  std::vector<double> radii;
  /// Those of them that are N/255, which stands for N grey levels.
  std::vector<double> level_radii;
  /// What a pixel is. Each is empty where the user has not said.
  std::vector<double> range, mean, deviation;
  Layout layout = Layout::kAuto;
  bool is_bgr = false;
  /// The values of `--column`.
  std::vector<std::string> columns;
  bool on_grid = false;
  TransformLimits transforms;
  /// The user has asked for those, so they belong to what a sample may become. Else they are only a
  /// strategy's way through the box.
  bool has_own_transforms = false;
  QualityLimits quality;

  /// The largest; 0 if there is none.
  [[nodiscard]] double radius() const { return radii.empty() ? 0 : radii.back(); }
  /// Whether a point that a stepper reaches may lie outside, so that the host must check it.
  [[nodiscard]] bool is_checked_on_host() const {
    return quality.any() || (!is_stepped(norm) && norm != Norm::kEdits);
  }
};

/// What counts as broken.
struct PropertyRule {
  PropertyTerms terms;
  /// `--elements` is given, even if as `all`.
  bool names_elements = false;
  /// `--task classify` is given, so the files can prove no other.
  bool names_classify = false;
  std::optional<double> cutoff;
  std::filesystem::path agrees_with;
  /// The targets.
  Selection classes, disjuncts;
  std::vector<std::filesystem::path> ensemble, defended;

  [[nodiscard]] bool has_targets() const { return !classes.empty() || !disjuncts.empty(); }
};

/// When a row's search ends. Objective applies it to one row.
struct StopRule {
  /// The findings that a row, or each of its targets, wants.
  std::int64_t quota = 1;
  /// It goes on beyond those, for ever deeper ones.
  bool keep_going = false;
  std::optional<std::int64_t> row_evaluations;
  bool list_timeouts = false;

  /// For `harrow minimize`. Each row begins at a finding, and goes on for ever nearer ones.
  struct Shrinking {
    Norm norm;
    /// Those of one lane, or without gradients of one row. A step among leaves takes only microseconds.
    std::optional<std::int64_t> evaluations;
    static constexpr std::int64_t kUsual = 1000, kForTrees = 30'000;
  };
  std::optional<Shrinking> shrinking;
};

/// When the whole run ends.
struct BudgetRule {
  std::optional<double> seconds;
  std::optional<std::int64_t> evaluations;
  /// It goes on past its seconds until it has settled.
  bool until_settled = false;
  /// No decision may depend on a clock.
  bool counts_work = false;
};

struct StrategyRule {
  enum class Kind : std::uint8_t { kAdaptive, kPaper, kCritical, kDeepHunter, kTensorFuzz };
  /// The paper's three ways to size a mutation.
  enum class Scaling : std::uint8_t { kAnisotropic, kIsotropic, kFixed };
  enum class Stepper : std::uint8_t { kAuto, kKernel, kTensor };

  Kind kind = Kind::kAdaptive;
  Scaling scaling = Scaling::kAnisotropic;
  double scale = 0.1;
  std::optional<double> novelty;
  std::optional<std::int64_t> lanes;
  std::int64_t corpus = 256;
  Techniques techniques;

  CriterionChoice criterion = CriterionChoice::named("firing");
  /// A file; or, if that is empty, how to make one.
  std::filesystem::path profile;
  double profile_threshold = Profile::kUsualThreshold;
  double profile_frequency = Profile::kUsualFrequency;

  Stepper stepper = Stepper::kAuto;
  /// See PaceRequest.
  bool paces_as_gpu = false;
  bool cuda_graphs = true;
};

/// What a rank may use.
struct ResourceRule {
  enum class Device : std::uint8_t { kAuto, kCpu, kCuda };
  static constexpr double kMebibyte = 1 << 20;

  std::optional<std::int64_t> threads;
  Device device = Device::kAuto;
  /// An engine's name, or `auto`.
  std::string engine = "auto";
  std::optional<simd::Layout> layout;
  bool may_use_nccl = true;
  double model_bytes = 4096 * kMebibyte;
  double spec_bytes = 2048 * kMebibyte;
  double rank_timeout = 120;
};

/// Where the run is kept, and what it says meanwhile.
struct OutputRule {
  /// Empty for a new one under `runs/`.
  std::filesystem::path folder;
  bool resume = false;
  double checkpoint_interval = 30;
  bool quiet = false;
};

struct Plan {
  Source source;
  RegionRule region;
  PropertyRule property;
  StopRule stop;
  BudgetRule budget;
  StrategyRule strategy;
  ResourceRule resources;
  OutputRule output;
  std::optional<std::uint64_t> seed;

  /// Whether a row ends when it has its quota of findings, which every rank can count for itself. Else its
  /// worker says when.
  [[nodiscard]] bool ends_rows_at_quota() const {
    return !stop.keep_going && !property.has_targets() && region.radii.size() < 2;
  }
};

}  // namespace harrow
