#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "options/option_table.h"
#include "options/resolve.h"
#include "store/run_folder.h"

namespace harrow::cli {

struct Flag {
  std::string name;
  /// Empty for a switch.
  std::string placeholder;
  std::string help;
  /// Each of its values counts, and not only the last.
  bool repeats = false;
};

/// What a command accepts, and its help.
struct Syntax {
  std::string name;
  std::vector<std::string> usages;
  std::string description;
  std::string example;
  size_t least_operands = 0;
  size_t most_operands = 0;
  /// Its own. It also takes the options that name it, but for those whose names are among these.
  std::vector<Flag> flags;
};

struct Arguments {
  std::string command;
  std::vector<std::string> operands;
  /// By name. A switch reads `true`, or `false` after `--no-NAME`.
  std::map<std::string, std::string> flags;
  /// Every value of each flag, for those that may repeat.
  std::map<std::string, std::vector<std::string>> repeated;

  [[nodiscard]] std::string flag(const std::string& name, const std::string& fallback) const;
  /// A whole number from 1 to `most`, if the flag is given. Throws InputError.
  [[nodiscard]] std::optional<std::int64_t> count(const std::string& name, std::int64_t most) const;
  [[nodiscard]] bool is_on(const std::string& name) const { return flag(name, "") == "true"; }

  /// `options`, overlaid with the file of `--job`, the flags, and the operands as inputs. Throws InputError.
  [[nodiscard]] Options overlay(Options options, const std::vector<Option>& table = option_table()) const;

  /// The same from the defaults, or under `--resume` from the run's earlier options. What a run has recorded
  /// in its job.ini is left out where the command would ignore it, and so is never refused for that.
  [[nodiscard]] Options resolve(const std::vector<Option>& table = option_table()) const;

  /// Sets the options that are among the flags. Throws InputError.
  void apply_to(Options& options, const std::vector<Option>& table = option_table()) const;
};

/// Returns nothing if `--help` or `--help=json` was given, after printing it. Throws InputError.
std::optional<Arguments> parse_arguments(const Syntax& syntax, const Words& words,
                                         const std::vector<Option>& table = option_table());

/// Throws InputError unless `operand` is the folder of a run.
RunFolder run_folder(const std::string& operand);

Flag network_flag();

/// `own`, and then the flags of a command that runs a job's samples through its model without searching.
std::vector<Flag> with_survey_flags(std::vector<Flag> own);

/// The options of such a command, checked. Throws InputError.
Options survey_options(const Arguments& arguments);

}  // namespace harrow::cli
