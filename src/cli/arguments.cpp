#include "cli/arguments.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/program_options.hpp>

#include "cli/help.h"
#include "cluster/launch.h"
#include "options/job_file.h"
#include "options/option_table.h"
#include "options/option_values.h"
#include "options/resolve.h"
#include "spec/instances.h"
#include "support/console.h"
#include "support/error.h"
#include "support/text.h"

namespace harrow::cli {
namespace {

namespace po = boost::program_options;

std::vector<Option> flags_of(const Syntax& syntax, const std::vector<Option>& table) {
  std::vector<Option> all;
  all.reserve(syntax.flags.size() + table.size());
  for (const Flag& flag : syntax.flags) {
    all.push_back({{.name = flag.name,
                    .kind = flag.placeholder.empty() ? "switch" : "text",
                    .placeholder = flag.placeholder,
                    .help = flag.help,
                    .repeats = flag.repeats,
                    .heading = "Options",
                    .commands = {syntax.name}}});
  }
  std::ranges::copy_if(table, std::back_inserter(all), [&](const Option& option) {
    return option.is_taken_by(syntax.name) && std::ranges::count(syntax.flags, option.name, &Flag::name) == 0;
  });
  return all;
}

po::parsed_options split_words(const Syntax& syntax, const std::vector<Option>& flags, const Words& words,
                               po::options_description& known) {
  known.add_options()("help,h", "");
  for (const Option& flag : flags) {
    if (flag.placeholder.empty()) {
      known.add_options()(flag.name.c_str(), "")(("no-" + flag.name).c_str(), "");
    } else {
      known.add_options()(flag.name.c_str(), po::value<std::string>());
    }
  }
  // An abbreviation that works today could become ambiguous in a later release.
  const int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
  try {
    return po::command_line_parser(words).options(known).style(style).run();
  } catch (const po::error& fault) {
    reject("harrow " + syntax.name, "{}; see `harrow {} --help`", fault.what(), syntax.name);
  }
}

bool is_job_of_a_run(const std::filesystem::path& file) {
  const RunFolder folder(std::filesystem::absolute(file).parent_path());
  return file.filename() == folder.job().filename() && folder.holds_run() && std::filesystem::exists(file);
}

/// Those of the run in `folder`, but without its budgets if one is `given`.
Options earlier_options(const RunFolder& folder, const Options& given, const std::vector<Option>& table) {
  Options earlier;
  read_job_file(folder.job(), earlier, table);
  follow_moved_files(earlier, folder.path(), table);
  const std::vector<Option> budgets = options_with(Option::kBudget);
  if (std::ranges::any_of(budgets, [&](const Option& budget) { return budget.is_set(given); })) {
    for (const Option& budget : budgets) budget.reset(earlier);
  }
  return earlier;
}

}  // namespace

std::string Arguments::flag(const std::string& name, const std::string& fallback) const {
  const auto found = flags.find(name);
  return found == flags.end() ? fallback : found->second;
}

std::optional<std::int64_t> Arguments::count(const std::string& name, std::int64_t most) const {
  if (!flags.contains(name)) return std::nullopt;
  try {
    return option_values::whole_number(most)(flags.at(name));
  } catch (const InputError& fault) {
    reject("--" + name, "{}", fault.what());
  }
}

Options Arguments::overlay(Options options, const std::vector<Option>& table) const {
  if (flags.contains("job")) read_job_file(flags.at("job"), options, table);
  apply_to(options, table);
  if (!operands.empty()) options.inputs.assign(operands.begin(), operands.end());
  if (repeated.contains("network"))
    put_model_first(options.inputs, models_of_networks(repeated.at("network")));
  return options;
}

Options Arguments::resolve(const std::vector<Option>& table) const {
  Options options = overlay({}, table);
  Options asked = options;
  if (flags.contains("job") && is_job_of_a_run(flags.at("job"))) {
    asked = {};
    apply_to(asked, table);
  }
  const RunFolder folder(options.out);
  if (options.resume && option_named("resume").is_taken_by(command) && !options.out.empty() &&
      is_job_of_a_run(folder.job()))
    options = overlay(earlier_options(folder, options, table), table);
  for (const Option& option : table) {
    if (!option.is_taken_by(command) || option.is_set(asked) || why_ignored(option, options).empty())
      continue;
    option.reset(options);
    if (speaks_for_launch())
      console::note(fmt::format("the earlier run's --{} has no effect here, and is left out", option.name));
  }
  return options;
}

void Arguments::apply_to(Options& options, const std::vector<Option>& table) const {
  for (const Option& option : table) {
    try {
      if (!flags.contains(option.name)) continue;
      if (option.adds) {
        option.parse(options, fmt::to_string(fmt::join(repeated.at(option.name), ",")));
      } else {
        option.parse(options, option.repeats ? text_of(repeated.at(option.name)) : flags.at(option.name));
      }
    } catch (const InputError& fault) {
      reject("--" + option.name, "{}", fault.what());
    }
  }
}

std::optional<Arguments> parse_arguments(const Syntax& syntax, const Words& words,
                                         const std::vector<Option>& table) {
  const std::vector<Option> flags = flags_of(syntax, table);
  if (std::ranges::count(words, "--help=json") > 0) {
    if (speaks_for_launch()) print_help_as_json(syntax, flags);
    return std::nullopt;
  }
  po::options_description known;
  Arguments arguments{syntax.name};
  std::map<std::string, int> times;
  for (const po::option& given : split_words(syntax, flags, words, known).options) {
    const std::string& key = given.string_key;
    if (key.empty()) {
      arguments.operands.push_back(given.value.at(0));
      continue;
    }
    const bool turns_off = given.value.empty() && key.starts_with("no-");
    const std::string name = turns_off ? key.substr(3) : key;
    ++times[name];
    arguments.flags[name] = !given.value.empty() ? arguments.repeated[name].emplace_back(given.value[0])
                            : turns_off          ? "false"
                                                 : "true";
  }
  for (const Option& flag : flags) {
    if (flag.repeats || flag.adds || times[flag.name] < 2 || !speaks_for_launch()) continue;
    console::note(fmt::format("--{} is given {} times; the last value counts, which is {}", flag.name,
                              times[flag.name], excerpt(arguments.flags[flag.name])));
  }
  if (arguments.flags.contains("help")) {
    if (speaks_for_launch()) print_help(syntax, flags);
    return std::nullopt;
  }
  const size_t count = arguments.operands.size();
  if (count < syntax.least_operands || count > syntax.most_operands) {
    reject("harrow " + syntax.name, "{}; usage: harrow {} {}",
           count > syntax.most_operands ? "unexpected " + excerpt(arguments.operands.back())
                                        : "an argument is missing",
           syntax.name, syntax.usages.front());
  }
  return arguments;
}

RunFolder run_folder(const std::string& operand) {
  RunFolder folder(operand);
  if (!folder.holds_run()) reject(operand, "no run here; give the folder that `harrow run` wrote");
  return folder;
}

Flag network_flag() {
  return {"network", "NAME=FILE",
          "once for each network that is not equal-to another; for VNN-LIB 1.0, FILE will do",
          /*repeats=*/true};
}

std::vector<Flag> with_survey_flags(std::vector<Flag> own) {
  own.push_back({"json", "", "print JSON instead of a table"});
  own.push_back({"job", "FILE", "read options and inputs from an INI file"});
  return own;
}

Options survey_options(const Arguments& arguments) {
  Options options = arguments.resolve();
  if (!options.data.empty()) {
    if (options.model.empty()) reject("--data", "it needs --model FILE");
    options.epsilon = 1;  // only the samples are used, so any box will do
    options.smaller_epsilons.clear();
  }
  validate(options, arguments.command);
  return options;
}

}  // namespace harrow::cli
