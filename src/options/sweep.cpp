#include "options/sweep.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "support/csv.h"
#include "support/error.h"
#include "support/hash.h"
#include "support/input_file.h"
#include "support/limits.h"

namespace harrow {
namespace {

/// The named studies, each with the axes and the repeats of the unnamed one that it does not set itself.
std::vector<Study> completed(const std::vector<Study>& studies, const std::set<std::string>& pinned) {
  const auto unnamed = std::ranges::find(studies, "", &Study::name);
  const Study common = unnamed == studies.end() ? Study{} : *unnamed;
  std::vector<Study> whole;
  for (const Study& study : studies) {
    if (study.name.empty()) continue;
    Study& joined =
        whole.emplace_back(study.name, common.axes, study.repeats ? study.repeats : common.repeats);
    std::erase_if(joined.axes,
                  [&](const Axis& axis) { return std::ranges::count(study.axes, axis.key, &Axis::key) > 0; });
    joined.axes.insert(joined.axes.end(), study.axes.begin(), study.axes.end());
  }
  if (whole.empty()) whole.push_back(common);
  for (Study& study : whole)
    std::erase_if(study.axes, [&](const Axis& axis) { return pinned.contains(axis.key); });
  return whole;
}

/// Stops counting beyond the limit.
std::int64_t combinations_of(const Study& study) {
  std::int64_t count = 1;
  for (const Axis& axis : study.axes)
    count = std::min(count * std::ssize(axis.values), limits::kSweepRuns + 1);
  return count;
}

/// Sets the values of the study's combination number `index`, in which the last axis runs fastest.
std::map<std::string, std::string> apply_combination(const Study& study, std::int64_t index,
                                                     Options& options) {
  std::map<std::string, std::string> values;
  std::int64_t stride = combinations_of(study);
  for (const Axis& axis : study.axes) {
    stride /= std::ssize(axis.values);
    const std::string& value = axis.values[index / stride % std::ssize(axis.values)];
    const auto [entry, first] = values.try_emplace(axis.key, value);
    if (!first) entry->second += " " + value;
    set_option(options, axis.key, value, first);
  }
  return values;
}

/// Only what differs from the defaults and bears on the results counts, so that options which later releases
/// add leave the name as it is.
std::string folder_name(Options options) {
  const std::uint64_t seed = options.seed.value_or(0);
  options.seed.reset();
  std::set<std::string> lines;
  for (size_t i = 0; i < options.inputs.size(); ++i)
    lines.insert(fmt::format("input {} = {}", i, identify_input(options.inputs[i]).string()));
  for (const Option& option : option_table()) {
    if (option.has(Option::kIncidental) || !option.is_set(options)) continue;
    for (const std::string& value : values_of(option.print(options)))
      lines.insert(option.name + " = " + (option.is_path() ? identify_input(value).string() : value));
  }
  constexpr size_t kDigits = 12;
  return fmt::format("{}-seed{}", content_hash(fmt::to_string(fmt::join(lines, "\n"))).substr(0, kDigits),
                     seed);
}

/// A key that variants share may apply to only some of them.
class IdleKeys {
 public:
  /// Resets those of a variant's `options` that it would ignore.
  void drop(const Variant& variant, Options& options) {
    for (const Option& option : option_table()) {
      if (option.needs.empty() || !option.is_set(options)) continue;
      if (const std::string why = why_ignored(option, options); why.empty()) {
        used_.insert(option.name);
      } else {
        dropped_.try_emplace(option.name, fmt::format("with {}: {}", describe(variant), why));
        option.reset(options);
      }
    }
  }

  /// Throws InputError for a key that applies to no variant.
  void check(const std::string& place) const {
    for (const auto& [key, why] : dropped_) {
      if (!used_.contains(key)) reject(place, "{}", why);
    }
  }

 private:
  std::set<std::string> used_;
  std::map<std::string, std::string> dropped_;
};

void check_size(const std::vector<Study>& studies, const std::string& place) {
  std::int64_t count = 0;
  for (const Study& study : studies) {
    count += combinations_of(study) * study.repeats.value_or(1);
    if (study.repeats > 1 && std::ranges::count(study.axes, "seed", &Axis::key) > 0)
      reject(place, "repeats already varies the seed; give the first seed above the sweep, or drop repeats");
  }
  if (count > limits::kSweepRuns)
    reject(place, "the sweep has more than {} runs; split it", limits::kSweepRuns);
}

}  // namespace

Sweep plan_sweep(const Options& base, const std::vector<Study>& studies, const std::set<std::string>& pinned,
                 const std::string& place) {
  const std::vector<Study> whole = completed(studies, pinned);
  check_size(whole, place);
  Sweep sweep;
  IdleKeys idle;
  std::map<std::string, size_t> run_in_folder;
  const auto add = [&](const Study& study, std::int64_t repeat, std::int64_t index) {
    Options options = base;
    Variant variant{study.name, repeat, apply_combination(study, index, options)};
    idle.drop(variant, options);
    options.seed = options.seed.value_or(1) + repeat - 1;
    options.out = base.out / folder_name(options);
    options.resume = true;
    try {
      validate(options);
    } catch (const InputError& fault) {
      reject(place, "with {}: {}", describe(variant), fault.what());
    }
    const auto [entry, is_new] = run_in_folder.try_emplace(options.out, sweep.runs.size());
    if (is_new) sweep.runs.push_back(std::move(options));
    variant.run = entry->second;
    sweep.variants.push_back(std::move(variant));
  };
  for (std::int64_t repeat = 1, more = 1; more > 0; ++repeat) {
    more = std::ranges::count_if(whole, [&](const Study& study) { return study.repeats > repeat; });
    for (const Study& study : whole) {
      const std::int64_t count = repeat <= study.repeats.value_or(1) ? combinations_of(study) : 0;
      for (std::int64_t index = 0; index < count; ++index) add(study, repeat, index);
    }
  }
  idle.check(place);
  return sweep;
}

std::string sweep_csv(const Sweep& sweep, const std::string& heading, const std::vector<std::string>& cells) {
  std::set<std::string> keys;
  for (const Variant& variant : sweep.variants) {
    for (const auto& [key, value] : variant.values) keys.insert(key);
  }
  std::string text = "folder,study,repeat";
  for (const std::string& key : keys) text += "," + key;
  if (!cells.empty()) text += "," + heading;
  for (const Variant& variant : sweep.variants) {
    text += fmt::format("\n{},{},{}", sweep.runs[variant.run].out.filename().string(),
                        csv_text_cell(variant.study), variant.repeat);
    for (const std::string& key : keys)
      text += "," + (variant.values.contains(key) ? csv_text_cell(variant.values.at(key)) : "");
    if (!cells.empty()) text += "," + cells[variant.run];
  }
  return text + "\n";
}

std::string describe(const Variant& variant) {
  std::string text = variant.study.empty() ? "" : variant.study + ": ";
  for (const auto& [key, value] : variant.values) text += fmt::format("{}={}, ", key, value);
  return text + fmt::format("repeat {}", variant.repeat);
}

}  // namespace harrow
