#include "options/option_table.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "data/columns.h"
#include "diff/diff_options.h"
#include "model/network.h"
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
      option("time", "SECONDS",
             "budget with loading and earlier attempts (default 60; on data, until settled)", &Options::time,
             positive_number),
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
      toggle("fail-on-violation", "exit with status 1 unless every row survives its search",
             &Options::fail_on_violation),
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
      choice("collectives", {"auto", "mpi"},
             "what carries seeds and coverage between GPUs (default: NCCL where it works)",
             &Options::collectives),
      adding(names("without", "NAME,...", "switch these techniques of the search off", &Options::without)),
      choice("stepper", {"auto", "kernel", "tensor"},
             "kernel also runs the chunk kernel on a CPU; tensor never", &Options::stepper),
      choice("pace", {"auto", "gpu"}, "gpu gives a CPU the batches and chunks of a GPU", &Options::pace),
      toggle("cuda-graphs", "replay chunks as CUDA graphs (default: on)", &Options::cuda_graphs),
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
      adding(option("transforms", "LIST", "image transforms: all, none, or such as blur,rotation=10",
                    &Options::transforms, transform_list)),
      choice("grid", {"none", "u8"}, "u8: only 8-bit images count, after a PNG round trip", &Options::grid),
      adding(option("target", "CLASS,...|all", "reach each of these classes", &Options::target,
                    selection_from(0))),
      adding(option("disjuncts", "N,...|all", "reach each of these disjuncts, counted from 1",
                    &Options::disjuncts, selection_from(1))),
      option("min-psnr", "DB", "a finding's least PSNR against its original", &Options::min_psnr,
             number_from(0, 200)),
      option("min-ssim", "S", "a finding's least SSIM against its original", &Options::min_ssim,
             number_from(0, 1)),
      or_auto(paths("ensemble", "MODEL", "a further model that each finding must break; may repeat",
                    &Options::ensemble)),
  };
}

std::string any_text(std::string_view text) {
  return std::string(trim(text));
}

double any_number(std::string_view text) {
  const std::vector<double> numbers = number_list(text);
  if (numbers.size() != 1) expected("a number", text);
  return numbers[0];
}

void set_columns(Options& options, std::string_view text) {
  options.columns = values_of(text);
  parse_rules(options.columns);
}

bool has_property(const Options& options) {
  return std::ranges::any_of(property_options(),
                             [&](const Option& option) { return option.print(options) != option.print({}); });
}

void validate_property(const Options& options) {
  const bool is_bounded = options.at_least || options.at_most;
  const bool is_monotonic = !options.increasing.empty() || !options.decreasing.empty();
  const bool has_two_rows = is_monotonic || !options.protected_columns.empty();
  const bool compares = has_two_rows || !options.agrees_with.empty();
  if (std::ranges::count(std::array{is_bounded, is_monotonic, !options.protected_columns.empty(),
                                    !options.agrees_with.empty()},
                         true) > 1 ||
      (is_bounded && options.tolerance))
    throw InputError(
        "a run checks one property: bounds, --tolerance, monotonicity, --protected or --agrees-with");
  if (options.at_least && options.at_most && options.at_least > options.at_most)
    reject("--at-least", "it is above --at-most");
  if (!options.elements.empty() && !is_bounded && !is_monotonic && !options.tolerance)
    reject("--elements", "it needs a property of the outputs' values, such as --tolerance");
  if (options.data.empty() && !is_bounded && !compares)
    reject("--tolerance", "on its own it needs --data, whose outputs it keeps near");
  if (!options.target.empty()) reject("--target", "it goes only with robustness; try --disjuncts");
  if (compares && !options.ensemble.empty())
    reject("--ensemble", "it does not go with a property that compares two answers");
  if (has_two_rows && options.grid != "none")
    reject("--grid", "it does not go with a property that compares two rows");
}

/// A ball and a curve have one radius for all inputs.
void validate_radii(const Options& options) {
  const bool has_own_radii = !options.increasing.empty() || !options.decreasing.empty() ||
                             !options.protected_columns.empty() ||
                             std::ranges::any_of(parse_rules(options.columns),
                                                 [](const ColumnRule& rule) { return rule.radius > 0; });
  if (has_own_radii && (options.norm != "linf" || !options.smaller_epsilons.empty()))
    reject(options.norm != "linf" ? "--norm" : "--epsilon",
           "where a column has a radius of its own, or two rows are compared, there is one L∞ radius for the "
           "others");
  const bool moves = has_own_radii || (has_own_transforms(options) && options.norm == "linf");
  if (!options.epsilon && !moves &&
      (!has_property(options) || options.norm != "linf" ||
       (options.tolerance && options.agrees_with.empty())))
    reject("--data", "it needs --epsilon E, a number above 0, or --transforms");
}

/// The data options that also say how the inputs of a VNN-LIB spec stand for an image.
bool describes_pixels(const Option& option) {
  return option.name == "range" || option.name == "mean" || option.name == "std" || option.name == "layout";
}

void set_epsilons(Options& options, std::string_view text) {
  const bool is_none = lowercase(text) == "auto" || parse_number(text) == 0;
  options.smaller_epsilons = is_none ? std::vector<double>() : radii(text);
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
  if (options.strategy == "paper" && has_own_transforms(options))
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
  if (has_property(options)) validate_property(options);
  if (options.data.empty()) {
    if (options.fail_below)
      reject("--fail-below", "only --data gives an accuracy; for specs, use --fail-on-violation");
    const bool is_box = has_property(options) && !options.model.empty();
    for (const Option& option : data_options()) {
      if (describes_pixels(option) || option.print(options) == option.print({})) continue;
      if (!is_box) reject("--" + option.name, "this option makes specs from data, and needs --data");
      if (option.name != "model" && option.name != "column" && option.name != "cutoff")
        reject("--" + option.name, "it needs --data; a box is given by --range and --column");
    }
    if (has_property(options) && !is_box)
      throw InputError("a property needs --model FILE, and --data or --range");
    if (!is_box) return;
  }
  if (!options.inputs.empty())
    reject(options.data.empty() ? "--model" : "--data", "give either data or lists and specs, not both");
  if (options.model.empty()) reject("--data", "it needs --model FILE and --epsilon E");
  if (!options.data.empty()) validate_radii(options);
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
      path("model", "FILE", "the model for --data, or for a property on a box", &Options::model),
      path("data", "PATH", "a folder of images by class, or .csv, .npy, .npz, IDX or a CIFAR batch",
           &Options::data),
      path("labels", "FILE", "labels, as an array or text; for folders, the classes' names, one a line",
           &Options::labels),
      option("label-column", "NAME|N|none", "the column of a CSV file that has the labels",
             &Options::label_column, any_text),
      {"column", "NAME=RULE,...", "such as age=18..90,radius:2,whole or job=free; may repeat", set_columns,
       [](const Options& options) { return text_of(options.columns); }, /*is_path=*/false, /*repeats=*/true},
      option("cutoff", "T", "class 1 lies above this, for one output or two probabilities", &Options::cutoff,
             any_number),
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

const std::vector<Option>& property_options() {
  static const std::vector<Option> table = {
      option("at-least", "LOW", "property: the outputs stay at least this", &Options::at_least, any_number),
      option("at-most", "HIGH", "property: the outputs stay at most this", &Options::at_most, any_number),
      option("tolerance", "T", "property: they stay this near their original values; or the slack of another",
             &Options::tolerance, number_from(0, 1e300)),
      adding(names("increasing", "COLUMN,...", "property: no output falls where one of these rises",
                   &Options::increasing)),
      adding(names("decreasing", "COLUMN,...", "property: no output rises where one of these rises",
                   &Options::decreasing)),
      adding(names("protected", "COLUMN,...", "property: the answer does not change with these",
                   &Options::protected_columns)),
      or_auto(
          path("agrees-with", "MODEL", "property: this model gives the same answer", &Options::agrees_with)),
      adding(option("elements", "N,...",
                    "the outputs that a property speaks of, counted from 0 (default: all)",
                    &Options::elements, selection_from(0))),
  };
  return table;
}

const std::vector<Option>& wiring_options() {
  static const std::vector<Option> table = {
      adding(option("outputs", "NAME,...", "the model's outputs that specs read (default: by their sizes)",
                    &Options::outputs, any_text)),
      adding(option("hold", "NAME=NUMBER,...", "fills inputs that specs leave out, such as a mask",
                    &Options::hold,
                    [](std::string_view text) {
                      Wiring::parse("", any_text(text));
                      return any_text(text);
                    })),
      toggle("nnet-scaling", "a .nnet file's inputs are raw, and are scaled as it says (default: on)",
             &Options::nnet_scaling),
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
    for (const std::vector<Option>* part : {&wiring_options(), &data_options(), &property_options()})
      all.insert(all.end(), part->begin(), part->end());
    return all;
  }();
  return table;
}

const Option& option_named(std::string_view name) {
  return *std::ranges::find(option_table(), name, &Option::name);
}

std::vector<Option> diff_table(DiffOptions& own) {
  const auto list = [](std::string_view text) {
    return lowercase(trim(text)) == "auto" ? "auto" : std::string(trim(text));
  };
  const std::vector<OptionOf<DiffOptions>> added = {
      adding(option(
          "backends", "NAME,...",
          "reference, torch, torch-cuda, ort, ort-plain, simd, torch-engine, openvino, iree, tvm, inductor",
          &DiffOptions::backends, list)),
      paths("adapter", "FILE", "a further back end, in Python; may repeat", &DiffOptions::adapters),
      adding(option("operators", "NAME,...|all", "the ONNX operators to generate", &DiffOptions::operators,
                    list)),
      adding(option("types", "NAME,...", "of float16, float32 and float64", &DiffOptions::types, list)),
      numbers("thresholds", "L1,L2,LINF", "of a difference, in tolerances (default 0.25,0.5,1)",
              &DiffOptions::thresholds),
      choice("selection", {"mcmc", "uniform"},
             "of mutators; uniform also has no power schedule (default mcmc)", &DiffOptions::selection),
      option("case-timeout", "SECONDS", "a back end that takes longer for one case hangs (default 5)",
             &DiffOptions::case_timeout, positive_number),
      option("compile-timeout", "SECONDS", "the same for a compiler (default 120)",
             &DiffOptions::compile_timeout, positive_number)};
  std::vector<Option> all;
  all.reserve(option_table().size());
  for (const OptionOf<DiffOptions>& one : added) {
    all.push_back({one.name, one.placeholder, one.help,
                   [&own, parse = one.parse](Options&, std::string_view text) { parse(own, text); },
                   [&own, print = one.print](const Options&) { return print(own); }, one.is_path, one.repeats,
                   one.takes_auto, one.adds});
  }
  for (const char* name : {"out", "resume", "time", "evaluations", "fail-on-violation", "seed", "device",
                           "checkpoint-interval", "rank-timeout", "quiet"})
    all.push_back(option_named(name));
  return all;
}

const std::vector<Option>& binding_options() {
  static const std::vector<Option> table = [] {
    std::vector<Option> all = finding_options();
    std::ranges::copy_if(data_options(), std::back_inserter(all), describes_pixels);
    all.insert(all.end(), wiring_options().begin(), wiring_options().end());
    return all;
  }();
  return table;
}

const std::vector<Option>& question_options() {
  static const std::vector<Option> table = [] {
    std::vector<Option> all = finding_options();
    for (const char* name : {"epsilon", "norm", "range", "column", "cutoff", "hold"})
      all.push_back(option_named(name));
    all.insert(all.end(), property_options().begin(), property_options().end());
    return all;
  }();
  return table;
}

void validate(const Options& options) {
  if (std::ranges::any_of(options.inputs, &std::filesystem::path::empty))
    throw InputError("the name of an input file is empty");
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
