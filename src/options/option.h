#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "harrow/options.h"

namespace harrow {

/// No file name and no argument can hold it.
constexpr char kNextValue = '\0';

/// The values in an option's text; none if that is empty.
std::vector<std::string> values_of(std::string_view text);
std::string text_of(const std::vector<std::string>& values);

/// Something that is true of some runs.
struct OptionCondition {
  /// It follows "needs" or "does not go with".
  std::string_view text;
  bool (*holds)(const Options&) = nullptr;
  /// What to do about a refusal, besides leaving the option out.
  std::string_view mend;
};

/// It never bears on an option that has its default value.
struct OptionRule {
  OptionCondition condition;
  /// If there is one, the rule is only for such values of the option.
  OptionCondition value;
};

/// All that is declared of an option, but for how it is read and written.
struct OptionFacts {
  enum Trait : std::uint8_t {
    /// It decides what counts as a finding, so `--resume` cannot change it.
    kBinds = 1,
    /// It is part of what a run asks of its model. Runs that differ in it cannot be compared.
    kAsks = 2,
    /// It ranks findings, so it is read back with those that bind.
    kRanks = 4,
    /// On `--resume`, any new budget replaces all the old ones.
    kBudget = 8,
    /// It has no bearing on the results, nor on the name of a sweep's folder.
    kIncidental = 16,
    /// Without `--data`, job.ini leaves its default out.
    kSparse = 32,
    /// It asks for another property than robustness, which reads no labels.
    kProperty = 64,
  };

  std::string name;
  /// `switch`, `choice`, `integer`, `number`, `numbers`, `text` or `path`. In a job file, a path is relative
  /// to that file.
  std::string kind;
  /// Stands for the value in the help. Empty for a switch, which reads `true` or `false`.
  std::string placeholder;
  std::string help;
  /// It may be given several times. Its text then has kNextValue between the values.
  bool repeats = false;
  /// It names things, with commas between them, and a repeated flag adds to those.
  bool adds = false;
  /// For a path: `auto` stands for none, and not for a file.
  bool takes_auto = false;
  /// In the help and in the manual.
  std::string heading;
  /// Those that take it as a flag with this meaning.
  std::vector<std::string> commands;
  unsigned traits = 0;
  /// Unless all of these hold, it would have no effect.
  std::vector<OptionRule> needs;
  /// If one of these holds, it asks for what cannot be done.
  std::vector<OptionRule> conflicts;

  [[nodiscard]] bool is_path() const { return kind == "path"; }
  [[nodiscard]] bool has(unsigned any_traits) const { return (traits & any_traits) != 0; }
  [[nodiscard]] bool is_taken_by(std::string_view command) const {
    return std::ranges::count(commands, command) > 0;
  }
};

/// One option, declared once for the command line, job files, the help and the manual. The inputs are not
/// among them.
template <typename Owner>
struct OptionOf : OptionFacts {
  /// Throws InputError with the cause alone; the caller knows the place.
  std::function<void(Owner&, std::string_view)> parse;
  /// Null for an option that job.ini leaves out, so that the job can be run again.
  /// It leaves out empty text too.
  std::function<std::string(const Owner&)> print;

  [[nodiscard]] bool is_set(const Owner& options) const { return print && print(options) != print({}); }
  void reset(Owner& options) const { parse(options, print({})); }

  OptionOf&& adding() && {
    adds = true;
    return std::move(*this);
  }
  OptionOf&& with(unsigned more_traits) && {
    traits |= more_traits;
    return std::move(*this);
  }
  OptionOf&& taken_by(std::initializer_list<const char*> more) && {
    commands.insert(commands.end(), more.begin(), more.end());
    return std::move(*this);
  }
  OptionOf&& needing(const OptionCondition& condition, const OptionCondition& value = {}) && {
    needs.push_back({condition, value});
    return std::move(*this);
  }
  OptionOf&& not_with(const OptionCondition& condition, const OptionCondition& value = {}) && {
    conflicts.push_back({condition, value});
    return std::move(*this);
  }
};
using Option = OptionOf<Options>;

}  // namespace harrow
