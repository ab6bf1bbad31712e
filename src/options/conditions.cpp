#include "options/conditions.h"

#include <algorithm>
#include <array>

#include "data/columns.h"
#include "data/sound.h"
#include "data/table.h"
#include "options/resolve.h"
#include "support/input_file.h"

namespace harrow::conditions {
namespace {

using Run = const Options&;

bool is_bounded(Run run) {
  return run.at_least || run.at_most;
}
bool is_monotonic(Run run) {
  return !run.increasing.empty() || !run.decreasing.empty();
}
bool is_of_values(Run run) {
  return is_bounded(run) || is_monotonic(run) || run.tolerance;
}
bool has_two_rows(Run run) {
  return is_monotonic(run) || !run.protected_columns.empty();
}
bool has_two_answers(Run run) {
  return has_two_rows(run) || !run.agrees_with.empty();
}
bool names_property(Run run) {
  return run.property != "robustness";
}
bool names_task(Run run) {
  return run.task != "auto" && run.task != "classify";
}
bool has_property(Run run) {
  return is_of_values(run) || has_two_answers(run) || names_property(run) || names_task(run);
}
/// An option that a text has no use for.
bool speaks_of_numbers(Run run) {
  return run.epsilon || run.norm != "linf" || has_two_answers(run) || !run.columns.empty() ||
         !run.range.empty() || !run.mean.empty() || !run.deviation.empty() || !run.hold.empty() ||
         run.grid != "none" || has_own_transforms(run) || run.min_psnr || run.min_ssim ||
         !run.ensemble.empty() || run.task == "segment" || run.task == "detect" || run.task == "transcribe";
}
bool has_cpu_engine(Run run) {
  return run.engine == "simd" || run.engine == "ort";
}

/// A tolerance is also the slack of a property that compares two answers.
bool has_several_properties(Run run) {
  const std::array kinds = {is_bounded(run),
                            is_monotonic(run),
                            !run.protected_columns.empty(),
                            !run.agrees_with.empty(),
                            run.tolerance && !has_two_answers(run),
                            names_property(run),
                            names_task(run)};
  return std::ranges::count(kinds, true) > 1;
}

bool has_criterion(Run run, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, criterion_in(run).name()) > 0;
}

bool profiles_critical_neurons(Run run) {
  return has_criterion(run, {"critical"}) && run.profile.empty();
}

/// Data that is missing gets an error of its own. A run's rows record how images are scaled whatever its data
/// is, so it resumes only with the same values.
bool may_scale_images(Run run) {
  std::error_code ignored;
  return !run.data.empty() && (!std::filesystem::is_regular_file(locate_input(run.data), ignored) ||
                               (run.resume && std::filesystem::exists(run.out / "job.ini", ignored)));
}

}  // namespace

constexpr OptionCondition kSpecs{"lists or specs", [](Run run) { return !run.inputs.empty(); },
                                 "give those alone"};
constexpr OptionCondition kNoData{"specs or a box", [](Run run) { return run.data.empty(); },
                                  "only --data gives an accuracy, so use --fail-on-violation"};
constexpr OptionCondition kData{"--data", [](Run run) { return !run.data.empty(); },
                                "give that with --model"};
constexpr OptionCondition kMadeSpecs{"--model", [](Run run) { return !run.model.empty(); },
                                     "give that with --data, or with --range and a property"};
constexpr OptionCondition kImageFolder{"--data with a folder of images", may_scale_images, "give one"};
constexpr OptionCondition kTable{"--data with a table", [](Run run) { return is_table(run.data); },
                                 "give a .csv file"};
constexpr OptionCondition kLabelColumns{"--data with a table, or --labels",
                                        [](Run run) { return is_table(run.data) || !run.labels.empty(); },
                                        "give a .csv file"};
constexpr OptionCondition kCurve{"several radii", [](Run run) { return radii_in(run).size() > 1; },
                                 "a curve takes one finding at each radius, so give one --epsilon"};

constexpr OptionCondition kAnyProperty{"a property", has_property,
                                       "it is for robustness, so try --disjuncts"};
constexpr OptionCondition kRobustData{
    "--data, and robustness as the property or --task tags",
    [](Run run) { return !run.data.empty() && (!has_property(run) || run.task == "tags"); },
    "search for that"};
constexpr OptionCondition kOfClasses{"--model, and a property of classes",
                                     [](Run run) {
                                       return !run.model.empty() && !is_of_values(run) &&
                                              run.task != "embed" && run.task != "transcribe" &&
                                              run.task != "margin";
                                     },
                                     "take robustness, --protected or --agrees-with without a tolerance"};
constexpr OptionCondition kOfValues{"a property of values", is_of_values, "give one, such as --tolerance"};
constexpr OptionCondition kAnotherProperty{"another property", has_several_properties,
                                           "a run checks one property, so drop the other"};
constexpr OptionCondition kLoneAnswerOnBox{
    "a box, unless two answers are compared",
    [](Run run) { return !run.model.empty() && run.data.empty() && !has_two_answers(run); },
    "give --data, whose outputs it keeps near"};
constexpr OptionCondition kTwoAnswers{"a property that compares two answers", has_two_answers,
                                      "run each model alone"};
constexpr OptionCondition kTwoRows{"a property that compares two rows", has_two_rows, "choose another"};
constexpr OptionCondition kOwnRadii{
    "a column's own radius, or two compared rows",
    [](Run run) {
      return has_two_rows(run) || std::ranges::any_of(parse_rules(run.columns),
                                                      [](const ColumnRule& rule) { return rule.radius > 0; });
    },
    "give one L∞ radius for the other columns"};
constexpr OptionCondition kDisjuncts{"--disjuncts", [](Run run) { return !run.disjuncts.empty(); },
                                     "drop that"};

constexpr OptionCondition kTokenizer{"--tokenizer", [](Run run) { return !run.tokenizer.empty(); },
                                     "give the model's tokenizer.json"};
constexpr OptionCondition kTexts{"--edits", [](Run run) { return !run.edits.empty(); },
                                 "give that with --tokenizer"};
constexpr OptionCondition kForNumbers{
    "an option for numbers, such as --epsilon, --mean or --hold, or a second model", speaks_of_numbers,
    "drop that"};
constexpr OptionCondition kMayBeSound{
    "--data with sound", [](Run run) { return is_sound(run.data.native()) || may_scale_images(run); },
    "give a folder of WAV or FLAC files"};
constexpr OptionCondition kForFormulas{
    "--ensemble or --disjuncts", [](Run run) { return !run.ensemble.empty() || !run.disjuncts.empty(); },
    "drop that"};
constexpr OptionCondition kSegments{"--task segment", [](Run run) { return run.task == "segment"; },
                                    "give that"};
constexpr OptionCondition kOverlaps{"--task segment or detect",
                                    [](Run run) { return run.task == "segment" || run.task == "detect"; },
                                    "give one"};
constexpr OptionCondition kEmbeds{"--task embed", [](Run run) { return run.task == "embed"; }, "give that"};
constexpr OptionCondition kDetects{"--task detect", [](Run run) { return run.task == "detect"; },
                                   "give that"};

constexpr OptionCondition kPaper{"--strategy paper", [](Run run) { return run.strategy == "paper"; },
                                 "give that"};
constexpr OptionCondition kWithPaper{kPaper.text, kPaper.holds,
                                     "that has no image mutations, so choose another strategy"};
constexpr OptionCondition kAdaptive{"--strategy adaptive", [](Run run) { return run.strategy == "adaptive"; },
                                    "give that"};
constexpr OptionCondition kNovelSeeds{
    "--strategy adaptive and a criterion",
    [](Run run) { return run.strategy == "adaptive" && !has_criterion(run, {"none"}); }, "choose those"};
constexpr OptionCondition kThresholded{
    "the criterion firing, nc or tensorfuzz, or critical without --profile",
    [](Run run) {
      return has_criterion(run, {"firing", "nc", "tensorfuzz"}) || profiles_critical_neurons(run);
    },
    "choose one with --coverage, give the flag to `harrow profile`"};
constexpr OptionCondition kSectioned{"the criterion kmnc or tknc",
                                     [](Run run) { return has_criterion(run, {"kmnc", "tknc"}); },
                                     "choose one with --coverage"};
constexpr OptionCondition kProfiled{"the criterion kmnc, nbc, snac or critical",
                                    [](Run run) { return criterion_in(run).needs_profile(); },
                                    "choose one with --coverage"};
constexpr OptionCondition kOwnCriticalProfile{
    "the criterion critical without --profile", profiles_critical_neurons,
    "choose that with --coverage, give the flag to `harrow profile`"};

constexpr OptionCondition kGpu{"a device and an engine for a GPU",
                               [](Run run) { return run.device != "cpu" && !has_cpu_engine(run); },
                               "give --device cuda and --engine torch"};
constexpr OptionCondition kCpuEngine{"--engine simd or ort", has_cpu_engine,
                                     "such an engine runs only on the CPU, so give --engine torch"};
constexpr OptionCondition kSimdEngine{
    "the simd engine",
    [](Run run) { return (run.engine == "auto" || run.engine == "simd") && run.device != "cuda"; },
    "choose --engine auto or simd, on the CPU"};
constexpr OptionCondition kGradients{"an engine with gradients", [](Run run) { return run.engine != "ort"; },
                                     "choose an --engine other than ort"};
constexpr OptionCondition kKernelWork{
    "the criterion firing or none, --norm linf, and no --grid or --ensemble",
    [](Run run) {
      return has_criterion(run, {"firing", "none"}) && run.norm == "linf" && run.grid == "none" &&
             run.ensemble.empty();
    },
    "search in that way"};

constexpr OptionCondition kNamesTask{"any task but classify", names_task};
constexpr OptionCondition kNamesClasses{"classes", [](Run run) { return run.task != "transcribe"; }};
constexpr OptionCondition kIsCuda{"cuda", [](Run run) { return run.device == "cuda"; }};
constexpr OptionCondition kIsKernel{"kernel", [](Run run) { return run.stepper == "kernel"; }};
constexpr OptionCondition kNamesTransforms{"any transform", has_own_transforms};
constexpr OptionCondition kNamesAdaptiveTechnique{
    "any technique but priorities and exchange", [](Run run) {
      return std::ranges::any_of(
          run.without, [](const std::string& name) { return name != "priorities" && name != "exchange"; });
    }};

}  // namespace harrow::conditions
