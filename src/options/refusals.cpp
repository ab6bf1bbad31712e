#include <algorithm>
#include <cmath>

#include "options/conditions.h"
#include "options/option_table.h"
#include "options/option_values.h"
#include "options/resolve.h"
#include "property/task_property.h"
#include "support/error.h"
#include "support/text.h"

namespace harrow {
namespace {

/// For the first of `rules` whose condition is `broken_if`. Empty if there is none.
std::string refusal_by(const std::vector<OptionRule>& rules, bool broken_if, std::string_view verb,
                       const Option& option, const Options& options) {
  if (rules.empty() || !option.is_set(options)) return "";
  for (const auto& [condition, value] : rules) {
    if ((value.holds != nullptr && !value.holds(options)) || condition.holds(options) != broken_if) continue;
    const std::string flag = "--" + option.name;
    return fmt::format("{}: it {} {}; {}, or leave {} out",
                       value.holds == nullptr ? flag : flag + " " + option.print(options), verb,
                       condition.text, condition.mend, flag);
  }
  return "";
}

constexpr double kMostEdits = 1 << 16;

/// A program may have set the members to anything.
void check_values(const Options& options) {
  if (std::ranges::any_of(options.inputs, &std::filesystem::path::empty))
    throw InputError("the name of an input file is empty");
  for (const Option& option : option_table()) {
    if (!option.print) continue;
    Options parsed = options;
    try {
      option.parse(parsed, option.print(options));
      if (option.print(parsed) != option.print(options))
        option_values::expected("lower case", option.print(options));
    } catch (const InputError& fault) {
      reject("--" + option.name, "{}", fault.what());
    }
  }
  if (!options.range.empty() && (options.range.size() != 2 || options.range[0] >= options.range[1]))
    reject("--range", "expected the least and the greatest value, such as 0,255");
  if (std::ranges::any_of(options.deviation, [](double deviation) { return deviation <= 0; }))
    reject("--std", "each number must be above 0");
  if (options.at_least && options.at_most && options.at_least > options.at_most)
    reject("--at-least", "it is above --at-most");
  if (std::ranges::any_of(options.edits, [](double count) {
        return count < 1 || count > kMostEdits || count != std::floor(count);
      }))
    reject("--edits", "expected whole numbers from 1 to {}", kMostEdits);
  for (const std::string& event : options.events) {
    if (std::ranges::count(detection_events(), lowercase(event)) == 0)
      reject("--events", "expected vanish, relabel or appear, found {}", excerpt(event));
  }
  if (options.pixel_share == 0 || options.min_iou == 0)
    reject(options.min_iou == 0 ? "--min-iou" : "--pixel-share", "it must be above 0");

  if (options.min_cosine == -1) reject("--min-cosine", "no cosine is below -1");
  try {
    if (options.task != "transcribe") Selection::parse(options.target, 0);
  } catch (const InputError& fault) {
    reject("--target", "{}; a phrase needs --task transcribe", fault.what());
  }
  for (const double epsilon : radii_in(options)) {
    if (options.norm == "l0" && epsilon != std::floor(epsilon))
      reject("--epsilon", "under --norm l0 it counts the values that may change, and {} is no whole number",
             epsilon);
  }
}

void check_complete(const Options& options, std::string_view command) {
  if (options.resume && options.out.empty()) reject("--resume", "say which run with --out DIR");
  if (options.data.empty()) {
    if (!options.model.empty() && !conditions::kAnyProperty.holds(options))
      reject("--model", "it needs --data, or a property on a box");
  } else if (options.model.empty()) {
    reject("--data", "it needs --model FILE and --epsilon E");
  } else if (lacks_radius(options) && command != "inspect") {
    reject("--data",
           "it needs --epsilon E, a number above 0, or --transforms; or for texts --edits N and --tokenizer "
           "FILE");
  }
}

}  // namespace

bool lacks_radius(const Options& options) {
  if (options.epsilon || !options.edits.empty()) return false;
  if (options.norm != "linf") return true;
  if (conditions::kOwnRadii.holds(options) || has_own_transforms(options)) return false;
  return !conditions::kAnyProperty.holds(options) || conditions::kNamesTask.holds(options) ||
         (options.tolerance && options.agrees_with.empty());
}

std::string why_ignored(const Option& option, const Options& options) {
  return refusal_by(option.needs, /*broken_if=*/false, "needs", option, options);
}

void validate(const Options& options, std::string_view command) {
  check_values(options);
  for (const Option& option : option_table()) {
    std::string refusal =
        refusal_by(option.conflicts, /*broken_if=*/true, "does not go with", option, options);
    if (refusal.empty() && option.is_taken_by(command)) refusal = why_ignored(option, options);
    if (!refusal.empty()) throw InputError(refusal);
  }
  check_complete(options, command);
}

}  // namespace harrow
