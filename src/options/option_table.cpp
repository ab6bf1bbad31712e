#include "options/option_table.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "diff/diff_options.h"
#include "options/option_kinds.h"
#include "problem/strategy_defaults.h"
#include "records/run_options.h"
#include "spec/ball.h"
#include "support/error.h"
#include "support/text.h"

namespace harrow {
namespace {

using namespace option_kinds;
using namespace option_values;

constexpr std::int64_t kHuge = 1'000'000'000'000'000;

std::vector<Option> search_options() {
  return {
      {"out", "DIR", "the run's folder (default: a new one under runs/)",
       [](Options& options, std::string_view text) { options.out = text; }, nullptr, /*is_path=*/true},
      {"resume", "", "carry on the run in --out, or start it if there is none",
       [](Options& options, std::string_view text) { options.resume = truth(text); }, nullptr},
      option("time", "SECONDS", "wall-clock budget, loading and earlier attempts included (default 60)",
             &Options::time, positive_number),
      option("evaluations", "N", "budget in evaluations instead; with --seed the run repeats exactly",
             &Options::evaluations, whole_number(kHuge)),
      option("spec-evaluations", "N", "a spec retires after N evaluations; with several radii, N at each",
             &Options::spec_evaluations, whole_number(kHuge)),
      toggle("list-timeouts", "a row retires once its share of the time is its list's timeout",
             &Options::list_timeouts),
      option("per-spec", "N", "a spec retires after N distinct violations (default 1)", &Options::per_spec,
             whole_number(kHuge)),
      toggle("keep-going", "retire no broken spec; store --per-spec violations, and the worst",
             &Options::keep_going),
      toggle("fail-on-violation", "exit with status 1 if anything is found", &Options::fail_on_violation),
      option("fail-below", "A", "exit with status 1 if robust accuracy is below A, such as 0.9 or 90%",
             &Options::fail_below, share_number),
      option("seed", "N", "seed of the random numbers (default: random, and recorded)", &Options::seed,
             seed_number),
      choice("strategy", {"adaptive", "paper", "critical", "deephunter", "tensorfuzz"},
             "how to search (default adaptive)", &Options::strategy),
      choice("scaling", {"anisotropic", "isotropic", "fixed"},
             "paper only: how mutations are sized (default anisotropic)", &Options::scaling),
      option("scale", "S", "paper only: the scale factor (default 0.1; 0.01 if fixed)", &Options::scale,
             positive_number),
      option("batch", "N", "lanes for each model on each rank (default: to suit the model)", &Options::batch,
             whole_number(1 << 20)),
      option("corpus", "N", "most seeds kept for each spec (default 256)", &Options::corpus,
             whole_number(1 << 20)),
      option("threads", "N", "threads for each rank (default: its share of the cores)", &Options::threads,
             whole_number(4096)),
      choice("device", {"auto", "cpu", "cuda"}, "where models run (default: a GPU where that is faster)",
             &Options::device),
      choice("engine", {"auto", "simd", "torch", "ort"},
             "what runs the model (default: the fastest that can)", &Options::engine),
      option("model-memory", "MIB", "memory for loaded models on each rank (default 4096)",
             &Options::model_memory, whole_number(1 << 30)),
      option("spec-memory", "MIB", "memory for open specs on each rank (default 2048)", &Options::spec_memory,
             whole_number(1 << 30)),
      option("checkpoint-interval", "SECONDS", "time between checkpoints (default 30)",
             &Options::checkpoint_interval, positive_number),
      option("rank-timeout", "SECONDS", "end the job if a rank is silent this long (default 120)",
             &Options::rank_timeout, positive_number),
      toggle("quiet", "show no progress", &Options::quiet),
  };
}

/// So that a sweep can compare runs with the file and without it.
Option or_auto(Option option) {
  option.parse = [parse = option.parse](Options& options, std::string_view text) {
    parse(options, text == "auto" ? "" : text);
  };
  option.takes_auto = true;
  return option;
}

std::vector<Option> coverage_options() {
  std::vector<std::string> criteria = {"auto"};
  criteria.insert(criteria.end(), CriterionChoice::kNames.begin(), CriterionChoice::kNames.end());
  return {
      choice("coverage", criteria, "the coverage criterion (default: the strategy's own)",
             &Options::coverage),
      option("threshold", "T", "of firing, nc, critical or tensorfuzz (default 0.1, 0.75, 0.1, 1)",
             &Options::threshold, number_from(0, 1e9)),
      option("k", "K", "sections of kmnc, or top neurons of tknc (default 1000, 10)", &Options::k,
             whole_number(1 << 20)),
      option("frequency", "P", "a neuron is critical if active on more than this share (default 0.75)",
             &Options::frequency, number_from(0, 1)),
      or_auto(path("profile", "FILE", "from `harrow profile` (default: made from the run's own inputs)",
                   &Options::profile)),
      option("novelty", "E", "adaptive only: the energy that a spec's novel seeds share (default 0.1)",
             &Options::novelty, number_from(0, 1e6)),
  };
}

std::vector<Option> finding_options() {
  return {
      option("transforms", "LIST", "image transforms: all, none, or such as blur,rotation=10",
             &Options::transforms, transform_list),
      choice("grid", {"none", "u8"}, "u8: only 8-bit images count, after a PNG round trip", &Options::grid),
      option("target", "CLASS,...|all", "reach each of these classes", &Options::target, selection_from(0)),
      option("disjuncts", "N,...|all", "reach each of these disjuncts, counted from 1", &Options::disjuncts,
             selection_from(1)),
      option("min-psnr", "DB", "a finding's least PSNR against its original", &Options::min_psnr,
             number_from(0, 200)),
      option("min-ssim", "S", "a finding's least SSIM against its original", &Options::min_ssim,
             number_from(0, 1)),
      or_auto(paths("ensemble", "MODEL", "a further model that each finding must break; may repeat",
                    &Options::ensemble)),
  };
}

/// The data options that also say how the inputs of a VNN-LIB spec stand for an image.
bool describes_pixels(const Option& option) {
  return option.name == "range" || option.name == "mean" || option.name == "std" || option.name == "layout";
}

void set_epsilons(Options& options, std::string_view text) {
  options.smaller_epsilons = lowercase(text) == "auto" ? std::vector<double>() : radii(text);
  options.epsilon.reset();
  if (options.smaller_epsilons.empty()) return;
  options.epsilon = options.smaller_epsilons.back();
  options.smaller_epsilons.pop_back();
}

void validate_search(const Options& options) {
  const bool wants_more =
      options.per_spec > 1 || options.keep_going || !options.target.empty() || !options.disjuncts.empty();
  if (!options.smaller_epsilons.empty() && wants_more) {
    reject("--epsilon",
           "a curve takes one finding at each radius, so several radii do not go with --per-spec, "
           "--keep-going, --target or --disjuncts");
  }
  if (!options.target.empty() && !options.disjuncts.empty())
    reject("--target", "give either it or --disjuncts");
  if (options.strategy == "paper" && options.transforms != "auto" && options.transforms != "none")
    reject("--transforms", "the paper strategy has no image mutations; choose another --strategy");
  if (!options.profile.empty() && options.frequency)
    reject("--frequency", "the profile has its own; give this to `harrow profile`");
  if (!options.profile.empty() && options.threshold && chosen_criterion(options).needs_profile())
    reject("--threshold", "the profile has its own; give this to `harrow profile`");
}

void validate_data(const Options& options) {
  if (!options.range.empty() && (options.range.size() != 2 || options.range[0] >= options.range[1])) {
    reject("--range", "expected the least and the greatest value, such as 0,255");
  }
  if (std::ranges::any_of(options.deviation, [](double deviation) { return deviation <= 0; }))
    reject("--std", "each number must be above 0");
  if (options.data.empty()) {
    if (options.fail_below)
      reject("--fail-below", "only --data gives an accuracy; for specs, use --fail-on-violation");
    for (const Option& option : data_options()) {
      if (!describes_pixels(option) && option.print(options) != option.print({}))
        reject("--" + option.name, "this option makes specs from data, and needs --data");
    }
    return;
  }
  if (!options.inputs.empty()) reject("--data", "give either data or lists and specs, not both");
  if (options.model.empty() || !options.epsilon) reject("--data", "it needs --model FILE and --epsilon E");
  if (options.list_timeouts) reject("--list-timeouts", "data has no list; use --spec-evaluations N");
  if (!options.expected.empty())
    reject("--expected", "it needs lists or specs; for data, see `harrow compare`");
  for (const double epsilon : epsilons_of(options)) {
    if (options.norm == "l0" && epsilon != std::floor(epsilon))
      reject("--epsilon", "under --norm l0 it counts the values that may change, and {} is no whole number",
             epsilon);
  }
}

}  // namespace

std::vector<std::string> values_of(std::string_view text) {
  std::vector<std::string> values;
  std::istringstream stream{std::string(text)};
  for (std::string value; std::getline(stream, value, kNextValue);) values.push_back(value);
  return values;
}

std::string text_of(const std::vector<std::string>& values) {
  return fmt::to_string(fmt::join(values, std::string_view(&kNextValue, 1)));
}

const std::vector<Option>& data_options() {
  static const std::vector<Option> table = {
      path("model", "FILE", "the classifier for --data", &Options::model),
      path("data", "PATH", "labelled data: a folder of images by class, or .npy or .npz", &Options::data),
      path("labels", "FILE", "an array of labels, or for images the classes' names, one a line",
           &Options::labels),
      {"epsilon", "E,...", "the radius before normalization, such as 2/255; several give a curve",
       set_epsilons,
       [](const Options& options) {
         return options.epsilon ? fmt::to_string(fmt::join(epsilons_of(options), ",")) : "auto";
       }},
      choice("norm", {kNormNames.begin(), kNormNames.end()}, "how that radius is measured (default linf)",
             &Options::norm),
      numbers("range", "LOW,HIGH", "the values that data may take (default 0,1 where it fits)",
              &Options::range),
      numbers("mean", "M,...", "subtracted from each channel (default 0)", &Options::mean),
      numbers("std", "S,...", "then divides each channel (default 1)", &Options::deviation),
      choice("layout", {"auto", "nchw", "nhwc", "flat"},
             "where the input has its channels; flat if it is no image", &Options::layout),
      option("resize", "N", "scale an image's shorter side to N before cropping it", &Options::resize,
             whole_number(1 << 14)),
      choice("interpolation", {"bilinear", "bicubic"}, "how images are scaled (default bilinear)",
             &Options::interpolation),
      option("samples", "N", "take only N samples, evenly spread (default: all)", &Options::samples,
             whole_number(kHuge)),
  };
  return table;
}

const std::vector<Option>& option_table() {
  static const std::vector<Option> table = [] {
    std::vector<Option> all = search_options();
    for (const std::vector<Option>& part : {coverage_options(), finding_options()})
      all.insert(all.end(), part.begin(), part.end());
    all.push_back(
        or_auto(paths("defended", "MODEL", "this model has a defence, so its findings rank first; may repeat",
                      &Options::defended)));
    all.insert(all.end(), {or_auto(path("start-from", "DIR",
                                        "try the counterexamples of this run first; its model may be another",
                                        &Options::start_from)),
                           or_auto(paths("expected", "FILE",
                                         "a CSV file of MODEL,SPEC,VERDICT to compare with; may repeat",
                                         &Options::expected)),
                           or_auto(path("classes", "FILE", "the names of the model's classes, one a line",
                                        &Options::classes))});
    all.insert(all.end(), data_options().begin(), data_options().end());
    return all;
  }();
  return table;
}

std::vector<Option> diff_table(DiffOptions& own) {
  const auto list = [](std::string_view text) {
    return lowercase(trim(text)) == "auto" ? "auto" : std::string(trim(text));
  };
  const std::vector<OptionOf<DiffOptions>> added = {
      option("backends", "NAME,...",
             "reference, torch, torch-cuda, ort, ort-plain, simd, torch-engine, openvino",
             &DiffOptions::backends, list),
      paths("adapter", "FILE", "a further back end, in Python; may repeat", &DiffOptions::adapters),
      option("operators", "NAME,...|all", "the ONNX operators to generate", &DiffOptions::operators, list),
      option("types", "NAME,...", "of float16, float32 and float64", &DiffOptions::types, list),
      numbers("thresholds", "L1,L2,LINF", "of a difference, in tolerances (default 0.25,0.5,1)",
              &DiffOptions::thresholds),
      choice("selection", {"mcmc", "uniform"},
             "of mutators; uniform also has no power schedule (default mcmc)", &DiffOptions::selection),
      option("case-timeout", "SECONDS", "a back end that takes longer for one case hangs (default 5)",
             &DiffOptions::case_timeout, positive_number)};
  std::vector<Option> all;
  all.reserve(option_table().size());
  for (const OptionOf<DiffOptions>& one : added) {
    all.push_back({one.name, one.placeholder, one.help,
                   [&own, parse = one.parse](Options&, std::string_view text) { parse(own, text); },
                   [&own, print = one.print](const Options&) { return print(own); }, one.is_path,
                   one.repeats});
  }
  for (const char* name : {"out", "resume", "time", "evaluations", "fail-on-violation", "seed", "device",
                           "checkpoint-interval", "rank-timeout", "quiet"})
    all.push_back(*std::ranges::find(option_table(), name, &Option::name));
  return all;
}

const std::vector<Option>& binding_options() {
  static const std::vector<Option> table = [] {
    std::vector<Option> all = finding_options();
    std::ranges::copy_if(data_options(), std::back_inserter(all), describes_pixels);
    return all;
  }();
  return table;
}

void validate(const Options& options) {
  for (const Option& option : option_table()) {
    if (!option.print) continue;
    Options parsed = options;
    try {
      option.parse(parsed, option.print(options));
      if (option.print(parsed) != option.print(options)) expected("lower case", option.print(options));
    } catch (const InputError& fault) {
      reject("--" + option.name, "{}", fault.what());
    }
  }
  validate_data(options);
  validate_search(options);
  if (options.resume && options.out.empty()) reject("--resume", "say which run with --out DIR");
  if (options.device == "cuda" && (options.engine == "simd" || options.engine == "ort")) {
    reject("--device cuda", "the {} engine runs only on the CPU; use --engine torch", options.engine);
  }
}

}  // namespace harrow
