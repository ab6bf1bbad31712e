#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "harrow/options.h"

namespace harrow {

/// No file name and no argument can hold it.
constexpr char kNextValue = '\0';

/// One option, declared once for the command line, job files and job.ini. The inputs are not among them.
template <typename Owner>
struct OptionOf {
  std::string name;
  /// Stands for the value in the help. Empty for a switch, which reads `true` or `false`.
  std::string placeholder;
  std::string help;
  /// Throws InputError with the cause alone; the caller knows the place.
  std::function<void(Owner&, std::string_view)> parse;
  /// Null for an option that job.ini leaves out, so that the job can be run again.
  /// It leaves out empty text too.
  std::function<std::string(const Owner&)> print;
  /// In a job file, its value is relative to that file.
  bool is_path = false;
  /// It may be given several times. Its text then has kNextValue between the values.
  bool repeats = false;
  /// For a path: `auto` stands for none, and not for a file.
  bool takes_auto = false;
  /// It names things, with commas between them, and a repeated flag adds to those.
  bool adds = false;
};
using Option = OptionOf<Options>;

/// The values in an option's text; none if that is empty.
std::vector<std::string> values_of(std::string_view text);
std::string text_of(const std::vector<std::string>& values);

struct DiffOptions;

const std::vector<Option>& option_table();

/// It must be in that table.
const Option& option_named(std::string_view name);

/// The options of `harrow diff`: some of those, and its own, which read and write `own` whatever they are
/// given.
std::vector<Option> diff_table(DiffOptions& own);

/// The part of the table that makes specs from data.
const std::vector<Option>& data_options();

/// Those that give it another property than robustness.
const std::vector<Option>& property_options();

/// Those that say how a spec meets a model's file.
const std::vector<Option>& wiring_options();

/// The options that decide what counts as a finding. They cannot change within a run.
const std::vector<Option>& binding_options();

/// Those that say what a run asks of its model. Runs that differ in one cannot be compared.
const std::vector<Option>& question_options();

/// Throws InputError for a value that no flag could have given.
void validate(const Options& options);

}  // namespace harrow
