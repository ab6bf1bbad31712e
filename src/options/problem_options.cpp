#include <fmt/ranges.h>

#include "data/columns.h"
#include "data/palette.h"
#include "model/network.h"
#include "options/conditions.h"
#include "options/option_groups.h"
#include "options/option_kinds.h"
#include "options/resolve.h"
#include "property/detector.h"
#include "property/property.h"
#include "region/region.h"
#include "support/text.h"

namespace harrow::option_groups {
namespace {

using namespace conditions;
using namespace option_kinds;
using namespace option_values;

std::string any_text(std::string_view text) {
  return std::string(trim(text));
}

double any_number(std::string_view text) {
  const std::vector<double> numbers = number_list(text);
  if (numbers.size() != 1) expected("a number", text);
  return numbers[0];
}

/// Which of the two it must be depends on `--task`; see validate().
std::string classes_or_phrase(std::string_view text) {
  if (!text.empty() && trim(text).empty()) expected("classes or a phrase", text);
  try {
    return selection_from(0)(text);
  } catch (const InputError&) {
    return any_text(text);
  }
}

std::string held_inputs(std::string_view text) {
  Wiring::parse("", any_text(text));
  return any_text(text);
}

Option column_option() {
  return {{"column", "text", "NAME=RULE,...", "such as age=18..90,radius:2,whole or job=free; may repeat",
           /*repeats=*/true},
          [](Options& options, std::string_view text) {
            options.columns = values_of(text);
            parse_rules(options.columns);
          },
          [](const Options& options) { return text_of(options.columns); }};
}

Option epsilon_option() {
  return {{"epsilon", "numbers", "E,...",
           "the radius in the data's units, or N/255 for N grey levels; several give a curve"},
          [](Options& options, std::string_view text) {
            const bool is_none = lowercase(text) == "auto" || parse_number(text) == 0;
            options.smaller_epsilons = is_none ? std::vector<double>() : radii(text);
            options.level_epsilons = hidden_levels(text);
            options.epsilon.reset();
            if (options.smaller_epsilons.empty()) return;
            options.epsilon = options.smaller_epsilons.back();
            options.smaller_epsilons.pop_back();
          },
          [](const Options& options) {
            std::vector<std::string> words;
            for (const double radius : radii_in(options)) {
              const bool is_hidden = std::ranges::count(options.level_epsilons, radius) > 0;
              words.push_back(is_hidden ? fmt::format("{:.12g}/255", radius * Palette::kWhite)
                                        : fmt::to_string(radius));
            }
            return options.epsilon ? fmt::to_string(fmt::join(words, ",")) : "auto";
          }};
}

Option surveyed(Option option) {
  return std::move(option).taken_by({"profile", "coverage"});
}

Option property(Option option) {
  return std::move(option).not_with(kAnotherProperty).needing(kMadeSpecs);
}

}  // namespace

Group samples() {
  return {
      "Data",
      {"spec", "inspect"},
      Option::kSparse,
      {surveyed(path("model", "FILE", "the model for --data, or for a property on a box", &Options::model))
           .not_with(kSpecs),
       surveyed(path("data", "PATH",
                     "a folder of images or sounds, or .csv, .tsv, .txt, .npy, .npz, IDX or a CIFAR batch",
                     &Options::data))
           .not_with(kSpecs),
       surveyed(path("labels", "FILE",
                     "labels, as an array or text; for folders, the classes' names, one a line",
                     &Options::labels))
           .needing(kRobustData),
       or_auto(path("classes", "FILE", "the names of the model's classes, one a line", &Options::classes)),
       surveyed(option("samples", "N", "take only N samples, evenly spread (default: all)", &Options::samples,
                       whole_number(kHugeCount)))
           .needing(kData),
       epsilon_option().with(Option::kAsks).needing(kData).not_with(kOwnRadii, kCurve),
       choice("norm", norm_names(), "how that radius is measured (default linf)", &Options::norm)
           .with(Option::kAsks)
           .needing(kData)
           .not_with(kOwnRadii),
       surveyed(
           option(
               "cutoff", "T",
               "class 1 lies above this, for one output or two probabilities; or a tag, a mask or an object",
               &Options::cutoff, any_number))
           .with(Option::kAsks)
           .needing(kOfClasses),
       toggle("check-reading",
              "stop where the model seems to be given the data in the wrong way (default: on)",
              &Options::check_reading)
           .needing(kData)}};
}

Group pixels() {
  return {"Values and images",
          {"spec", "profile", "coverage", "inspect"},
          Option::kSparse,
          {numbers("range", "LOW,HIGH", "the values that data may take (default 0,1 where it fits)",
                   &Options::range)
               .with(Option::kBinds | Option::kAsks),
           numbers("mean", "M,...", "subtracted from each channel (default 0)", &Options::mean)
               .with(Option::kBinds),
           numbers("std", "S,...", "then divides each channel (default 1)", &Options::deviation)
               .with(Option::kBinds),
           choice("layout", {"auto", "nchw", "nhwc", "flat"},
                  "where the input has its channels; flat if it is no image", &Options::layout)
               .with(Option::kBinds),
           choice("channels", {"rgb", "bgr"}, "the order in which the model takes colours (default rgb)",
                  &Options::channels)
               .with(Option::kBinds),
           option("resize", "N", "scale an image's shorter side to N before cropping it", &Options::resize,
                  whole_number(1 << 14))
               .needing(kImageFolder),
           choice("interpolation", {"bilinear", "bicubic"}, "how images are scaled (default bilinear)",
                  &Options::interpolation)
               .needing(kImageFolder)}};
}

Group tables() {
  return {
      "Tables",
      {"spec", "profile", "coverage", "inspect"},
      Option::kSparse,
      {option("label-column", "NAME|N|none", "the column of the table, or of --labels, that has the labels",
              &Options::label_column, any_text)
           .needing(kLabelColumns),
       choice("decimal", {"auto", "point", "comma"}, "the decimal mark, where the table does not show it",
              &Options::decimal)
           .needing(kTable),
       column_option().with(Option::kAsks).needing(kMadeSpecs)}};
}

Group texts_and_sound() {
  return {
      "Texts and sound",
      {"inspect"},
      Option::kSparse,
      {or_auto(path("tokenizer", "FILE", "the model's tokenizer.json; for transcribe, its vocab.json will do",
                    &Options::tokenizer))
           .with(Option::kBinds)
           .needing(kData),
       numbers("edits", "N,...",
               "the radius of a text: characters inserted, deleted or changed; several give a curve",
               &Options::edits)
           .with(Option::kBinds | Option::kAsks)
           .needing(kTokenizer)
           .needing(kAdaptive)
           .not_with(kForNumbers),
       option("text-column", "NAME|N", "the column of the table that has the texts", &Options::text_column,
              any_text)
           .needing(kTexts),
       option("sample-rate", "HZ", "the rate at which the model takes sound (default 16000)",
              &Options::sample_rate, whole_number(1 << 20))
           .with(Option::kBinds)
           .needing(kMayBeSound),
       option("standardize", "", "give the model each clip with mean 0 and variance 1, as for wav2vec2",
              &Options::standardize, truth)
           .with(Option::kBinds)
           .needing(kMayBeSound)}};
}

Group tasks() {
  std::vector<std::string> kinds = task_names();
  std::vector<std::string> detectors = Detector::names();
  for (std::vector<std::string>* words : {&kinds, &detectors}) words->insert(words->begin(), "auto");
  return {"Tasks",
          {"spec", "inspect"},
          Option::kSparse | Option::kAsks,
          {surveyed(choice("task", kinds,
                           "what the model's outputs mean (default: classes, or what the files prove)",
                           &Options::task))
               .with(Option::kBinds)
               .needing(kData)
               .not_with(kAnotherProperty)
               .not_with(kForFormulas, kNamesTask),
           option("pixel-share", "SHARE", "segment: so many pixels change class (default 5%)",
                  &Options::pixel_share, share_number)
               .needing(kSegments),
           option("min-iou", "IOU",
                  "segment: the masks overlap less; detect: boxes match from here on (default 0.5)",
                  &Options::min_iou, share_number)
               .needing(kOverlaps),
           option("min-cosine", "C", "embed: the cosine falls below this (default 0.9)", &Options::min_cosine,
                  number_from(-1, 1))
               .needing(kEmbeds),
           names("events", "EVENT,...", "detect: which of vanish, relabel and appear count (default: all)",
                 &Options::events)
               .needing(kDetects),
           option("objects", "N", "detect: only the N most confident objects can be lost (default: all)",
                  &Options::objects, whole_number(kHugeCount))
               .needing(kDetects),
           choice("detector", detectors, "detect: whose outputs the model has (default: by their shapes)",
                  &Options::detector)
               .needing(kDetects),
           option("nms-iou", "IOU",
                  "detect: a box suppresses those that overlap it more (default: as its makers have it)",
                  &Options::nms_iou, share_number)
               .needing(kDetects)}};
}

Group properties() {
  Group group{
      "Properties in place of robustness",
      {"spec", "inspect"},
      Option::kSparse | Option::kAsks | Option::kProperty,
      {property(option("at-least", "LOW", "the outputs stay at least this", &Options::at_least, any_number)),
       property(option("at-most", "HIGH", "the outputs stay at most this", &Options::at_most, any_number)),
       option("tolerance", "T", "they stay this near their original values; or the slack of the next four",
              &Options::tolerance, number_from(0, 1e300))
           .not_with(kLoneAnswerOnBox)
           .needing(kMadeSpecs),
       property(names("increasing", "COLUMN,...", "no output falls where one of these rises",
                      &Options::increasing)),
       property(names("decreasing", "COLUMN,...", "no output rises where one of these rises",
                      &Options::decreasing)),
       property(names("protected", "COLUMN,...", "the answer does not change with these",
                      &Options::protected_columns)),
       property(
           or_auto(path("agrees-with", "MODEL", "this model gives the same answer", &Options::agrees_with))),
       option("elements", "N,...|all", "the outputs that a property speaks of, counted from 0 (default: all)",
              &Options::elements, selection_from(0))
           .adding()
           .needing(kOfValues)}};
  if (const std::vector<std::string> kinds = properties_without_terms(); kinds.size() > 1)
    group.options.push_back(
        property(choice("property", kinds, "another property, by its name", &Options::property)));
  return group;
}

Group wiring() {
  return {"The model's inputs and outputs",
          {"spec", "profile", "coverage", "inspect", "verify", "replay"},
          Option::kSparse | Option::kBinds,
          {option("outputs", "NAME,...", "the model's outputs that specs read (default: by their sizes)",
                  &Options::outputs, any_text)
               .adding(),
           option("hold", "NAME=NUMBER,...", "fills inputs that specs leave out, such as a mask",
                  &Options::hold, held_inputs)
               .adding()
               .with(Option::kAsks),
           toggle("nnet-scaling", "a .nnet file's inputs are raw, and are scaled as it says (default: on)",
                  &Options::nnet_scaling)}};
}

Group findings() {
  return {
      "What counts as a finding",
      {},
      Option::kBinds | Option::kAsks,
      {option("transforms", "LIST", "image transforms: all, none, or such as blur,rotation=10",
              &Options::transforms, transform_list)
           .adding()
           .not_with(kWithPaper, kNamesTransforms),
       choice("grid", {"none", "u8"}, "u8: only 8-bit images count, after a PNG round trip", &Options::grid)
           .not_with(kTwoRows),
       option("target", "CLASS,...|all|TEXT", "reach each of these classes; under transcribe, this phrase",
              &Options::target, classes_or_phrase)
           .adding()
           .not_with(kAnyProperty, kNamesClasses)
           .not_with(kCurve, kNamesClasses)
           .not_with(kDisjuncts),
       option("disjuncts", "N,...|all", "reach each of these disjuncts, counted from 1", &Options::disjuncts,
              selection_from(1))
           .adding()
           .not_with(kCurve),
       option("min-psnr", "DB", "a finding's least PSNR against its original", &Options::min_psnr,
              number_from(0, 200)),
       option("min-ssim", "S", "a finding's least SSIM against its original", &Options::min_ssim,
              number_from(0, 1)),
       or_auto(paths("ensemble", "MODEL", "a further model that each finding must break; may repeat",
                     &Options::ensemble))
           .not_with(kTwoAnswers)}};
}

}  // namespace harrow::option_groups
