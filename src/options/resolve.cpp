#include "options/resolve.h"

#include <algorithm>
#include <map>
#include <set>

#include "options/conditions.h"
#include "options/option_values.h"
#include "property/task_property.h"
#include "region/region.h"
#include "support/text.h"

namespace harrow {
namespace {

constexpr double kDefaultSeconds = 60;

/// What follows from `--strategy` where the user has said no more.
struct StrategyTraits {
  StrategyRule::Kind kind;
  const char* criterion;
  bool mutates_images = false;
};

const StrategyTraits& traits_of_strategy(const Options& options) {
  using enum StrategyRule::Kind;
  static const std::map<std::string, StrategyTraits> all = {{"adaptive", {kAdaptive, "firing"}},
                                                            {"paper", {kPaper, "firing"}},
                                                            {"critical", {kCritical, "critical", true}},
                                                            {"deephunter", {kDeepHunter, "kmnc", true}},
                                                            {"tensorfuzz", {kTensorFuzz, "tensorfuzz"}}};
  return all.at(options.strategy);
}

/// `words` are in the order of `Enum`, and `word` is one of them.
template <typename Enum>
Enum one_of(const std::string& word, std::initializer_list<std::string_view> words) {
  return static_cast<Enum>(std::ranges::find(words, word) - words.begin());
}

Source source_in(const Options& options) {
  return {.inputs = options.inputs,
          .expected = options.expected,
          .model = options.model,
          .data = options.data,
          .labels = options.labels,
          .classes = options.classes,
          .label_column = options.label_column,
          .decimal = one_of<DecimalMark>(options.decimal, {"auto", "point", "comma"}),
          .is_checked = options.check_reading,
          .samples = options.samples.value_or(INT64_MAX),
          .resize = options.resize.value_or(0),
          .cubic = options.interpolation == "bicubic",
          .wiring = Wiring::parse(options.outputs, options.hold, options.nnet_scaling),
          .tokenizer = options.tokenizer,
          .text_column = options.text_column,
          .sample_rate = options.sample_rate.value_or(0),
          .standardizes = options.standardize,
          .run_seconds = std::clamp(options.time.value_or(kInfinity) / 10, limits::kLeastRunSeconds,
                                    limits::kRunSeconds)};
}

RegionRule region_in(const Options& options) {
  const bool is_asked = options.transforms != "auto";
  const char* usual = traits_of_strategy(options).mutates_images ? "all" : "none";
  RegionRule region{.norm = options.edits.empty() ? norm_named(options.norm) : Norm::kEdits,
                    .radii = radii_in(options),
                    .range = options.range,
                    .mean = options.mean,
                    .deviation = options.deviation,
                    .layout = one_of<Layout>(options.layout, {"auto", "nchw", "nhwc", "flat"}),
                    .is_bgr = options.channels == "bgr",
                    .columns = options.columns,
                    .on_grid = options.grid == "u8",
                    .transforms = TransformLimits::parse(is_asked ? options.transforms : usual),
                    .quality = {options.min_psnr, options.min_ssim}};

  std::ranges::copy_if(region.radii, std::back_inserter(region.level_radii), [&](double radius) {
    return option_values::is_in_levels(radius) || std::ranges::count(options.level_epsilons, radius) > 0;
  });
  region.has_own_transforms = has_own_transforms(options);
  return region;
}

PropertyRule property_in(const Options& options) {
  const bool has_phrase = options.task == "transcribe";
  PropertyRule property{
      .terms = {options.at_least, options.at_most, options.tolerance, options.increasing, options.decreasing,
                options.protected_columns, !options.agrees_with.empty()},
      .names_elements = !options.elements.empty(),
      .names_classify = options.task == "classify",
      .cutoff = options.cutoff,
      .agrees_with = options.agrees_with,
      .classes = Selection::parse(has_phrase ? "" : options.target, 0),
      .disjuncts = Selection::parse(options.disjuncts, 1),
      .ensemble = options.ensemble,
      .defended = options.defended};
  if (options.property != Options().property) property.terms.task = options.property;
  if (conditions::kNamesTask.holds(options)) property.terms.task = options.task;
  property.terms.of_task = {.pixel_share = options.pixel_share,
                            .min_iou = options.min_iou,
                            .min_cosine = options.min_cosine,
                            .nms_iou = options.nms_iou,
                            .objects = options.objects,
                            .detector = options.detector == "auto" ? "" : options.detector,
                            .phrase = has_phrase ? options.target : ""};
  for (const std::string& event : detection_events()) {
    if (std::ranges::count(options.events, event, lowercase) > 0)
      property.terms.of_task.events.push_back(event);
  }
  for (const std::int64_t element : Selection::parse(options.elements, 0).numbers)
    property.terms.elements.push_back(
        static_cast<std::uint32_t>(std::min<std::int64_t>(element, UINT32_MAX)));
  return property;
}

BudgetRule budget_in(const Options& options) {
  const bool reads_clock = options.time || options.list_timeouts;
  const bool is_given = reads_clock || options.evaluations || options.spec_evaluations;
  return {.seconds = is_given ? options.time : kDefaultSeconds,
          .evaluations = options.evaluations,
          .until_settled = !is_given && !options.data.empty(),
          .counts_work = options.evaluations || (options.spec_evaluations && !reads_clock)};
}

StrategyRule strategy_in(const Options& options) {
  return {.kind = traits_of_strategy(options).kind,
          .scaling = one_of<StrategyRule::Scaling>(options.scaling, {"anisotropic", "isotropic", "fixed"}),
          .scale = options.scale.value_or(options.scaling == "fixed" ? 0.01 : StrategyRule().scale),
          .novelty = options.novelty,
          .lanes = options.batch,
          .corpus = options.corpus,
          .techniques = Techniques::without(options.without),
          .criterion = criterion_in(options),
          .profile = options.profile,
          .profile_threshold = options.threshold.value_or(Profile::kUsualThreshold),
          .profile_frequency = options.frequency.value_or(Profile::kUsualFrequency),
          .stepper = one_of<StrategyRule::Stepper>(options.stepper, {"auto", "kernel", "tensor"}),
          .paces_as_gpu = options.pace == "gpu",
          .cuda_graphs = options.cuda_graphs};
}

ResourceRule resources_in(const Options& options) {
  return {.threads = options.threads,
          .device = one_of<ResourceRule::Device>(options.device, {"auto", "cpu", "cuda"}),
          .engine = options.engine,
          .layout = options.innermost == "auto"
                        ? std::nullopt
                        : std::optional(options.innermost == "lanes" ? simd::Layout::kLanes
                                                                     : simd::Layout::kChannels),
          .may_use_nccl = options.collectives != "mpi",
          .model_bytes = ResourceRule::kMebibyte * static_cast<double>(options.model_memory),
          .spec_bytes = ResourceRule::kMebibyte * static_cast<double>(options.spec_memory),
          .rank_timeout = options.rank_timeout};
}

}  // namespace

CriterionChoice criterion_in(const Options& options) {
  const std::string name =
      options.coverage == "auto" ? traits_of_strategy(options).criterion : options.coverage;
  return CriterionChoice::named(name, options.threshold, options.k);
}

std::vector<double> radii_in(const Options& options) {
  const std::set<double> edits(options.edits.begin(), options.edits.end());
  if (!edits.empty()) return {edits.begin(), edits.end()};
  std::vector<double> radii = options.smaller_epsilons;
  if (options.epsilon) radii.push_back(*options.epsilon);
  return radii;
}

Plan resolve(const Options& options) {
  return {source_in(options),
          region_in(options),
          property_in(options),
          {options.per_spec, options.keep_going, options.spec_evaluations, options.list_timeouts},
          budget_in(options),
          strategy_in(options),
          resources_in(options),
          {options.out, options.resume, options.checkpoint_interval, options.quiet},
          options.seed};
}

}  // namespace harrow
