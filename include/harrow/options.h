#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace harrow {

/// The options of a run. Each is a flag of `harrow run` and a key of a job file, and docs/options.md says
/// what it means. Later releases may add members at the end.
struct Options {
  /// Instance lists, or one model and its specs.
  std::vector<std::filesystem::path> inputs;
  /// In place of `inputs`: specs for a model, made from data or from a box.
  std::filesystem::path model;
  std::filesystem::path data;
  std::filesystem::path labels;
  std::optional<double> epsilon;
  /// Empty for the default, and else as many numbers as the flag takes. `deviation` is `--std`.
  std::vector<double> range;
  std::vector<double> mean;
  std::vector<double> deviation;
  std::string layout = "auto";
  std::optional<std::int64_t> resize;
  std::string interpolation = "bilinear";
  std::optional<std::int64_t> samples;

  /// Empty for a new folder under `runs/`.
  std::filesystem::path out;
  bool resume = false;

  /// In seconds. If neither this nor `evaluations` is set, 60.
  std::optional<double> time;
  std::optional<std::int64_t> evaluations;
  std::int64_t per_spec = 1;
  bool keep_going = false;
  bool fail_on_violation = false;

  /// Drawn at random if not set.
  std::optional<std::uint64_t> seed;
  std::string strategy = "adaptive";
  std::string scaling = "anisotropic";
  std::optional<double> scale;
  std::optional<std::int64_t> batch;
  std::int64_t corpus = 256;

  std::optional<std::int64_t> threads;
  std::string device = "auto";
  std::string engine = "auto";
  std::string innermost = "auto";
  /// In MiB.
  std::int64_t model_memory = 4096;
  std::int64_t spec_memory = 2048;

  /// In seconds.
  double checkpoint_interval = 30;
  double rank_timeout = 120;

  bool quiet = false;

  std::string coverage = "auto";
  std::optional<double> threshold;
  std::optional<std::int64_t> k;
  std::optional<double> frequency;
  std::filesystem::path profile;
  std::optional<double> novelty;
  std::string transforms = "auto";

  std::string grid = "none";
  /// As the flags spell them: empty, `all`, or numbers with commas between them.
  std::string target;
  std::string disjuncts;
  std::optional<double> min_psnr;
  std::optional<double> min_ssim;
  std::vector<std::filesystem::path> ensemble;
  std::vector<std::filesystem::path> defended;

  std::string norm = "linf";
  /// For a curve: the further radii of `--epsilon`, rising. `epsilon` is the largest.
  std::vector<double> smaller_epsilons;
  std::filesystem::path classes;
  std::optional<std::int64_t> spec_evaluations;
  bool list_timeouts = false;
  std::vector<std::filesystem::path> expected;
  std::filesystem::path start_from;
  std::optional<double> fail_below;

  /// As the flags spell them.
  std::string outputs;
  std::string hold;
  bool nnet_scaling = true;
  std::string label_column;
  /// Each is one value of `--column`.
  std::vector<std::string> columns;
  std::optional<double> cutoff;

  /// With `model`: a property in place of robustness. `protected_columns` is `--protected`.
  std::optional<double> at_least;
  std::optional<double> at_most;
  std::optional<double> tolerance;
  std::vector<std::string> increasing;
  std::vector<std::string> decreasing;
  std::vector<std::string> protected_columns;
  std::filesystem::path agrees_with;
  /// Names a kind of property that the build has added, and that has no member of its own here.
  std::string property = "robustness";
  /// Empty for all, or numbers with commas between them.
  std::string elements;

  std::string collectives = "auto";

  std::vector<std::string> without;
  std::string stepper = "auto";
  std::string pace = "auto";
  bool cuda_graphs = true;

  /// Those of the radii that stand for grey levels, although they have a short decimal, as 51/255 has. One
  /// such as 8.0 / 255 always does.
  std::vector<double> level_epsilons;
  std::string channels = "rgb";
  std::string decimal = "auto";
  bool check_reading = true;

  /// What the model's outputs mean, and when that task is broken. Under `transcribe`, `target` is a phrase.
  std::string task = "auto";
  std::optional<double> pixel_share;
  std::optional<double> min_iou;
  std::optional<double> min_cosine;
  std::optional<double> nms_iou;
  std::optional<std::int64_t> objects;
  std::vector<std::string> events;
  std::string detector = "auto";

  /// For texts. Several `edits` give a curve.
  std::filesystem::path tokenizer;
  std::vector<double> edits;
  std::string text_column;
  /// For sound.
  std::optional<std::int64_t> sample_rate;
  std::optional<bool> standardize;
};

}  // namespace harrow
