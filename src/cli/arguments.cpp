#include "cli/arguments.h"

#include <algorithm>
#include <boost/program_options.hpp>

#include "api/option_table.h"
#include "cluster/launch.h"
#include "support/error.h"
#include "support/text.h"

namespace harrow::cli {
namespace {

namespace po = boost::program_options;

void print_help(const Syntax& syntax) {
  for (const std::string& usage : syntax.usages) {
    fmt::print("{} harrow {} {}\n", &usage == syntax.usages.data() ? "Usage:" : "      ", syntax.name, usage);
  }
  fmt::print("\n{}\n", syntax.description);
  if (!syntax.flags.empty()) fmt::print("\nOptions:\n");
  constexpr size_t kColumn = 24;
  for (const Flag& flag : syntax.flags) {
    const std::string head = fmt::format("--{} {}", flag.name, flag.placeholder);
    const std::string gap = head.size() < kColumn ? std::string(kColumn - head.size(), ' ')
                                                  : "\n" + std::string(kColumn + 2, ' ');
    fmt::print("  {}{}{}\n", head, gap, flag.help);
  }
  fmt::print("\nExample:\n  {}\n", syntax.example);
}

po::parsed_options split(const Syntax& syntax, const Words& words, po::options_description& known) {
  known.add_options()("help,h", "");
  for (const Flag& flag : syntax.flags) {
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

}  // namespace

std::string Arguments::flag(const std::string& name, const std::string& fallback) const {
  const auto found = flags.find(name);
  return found == flags.end() ? fallback : found->second;
}

void Arguments::apply_to(Options& options) const {
  for (const Option& option : option_table()) {
    try {
      if (flags.contains(option.name)) option.parse(options, flags.at(option.name));
    } catch (const InputError& fault) {
      reject("--" + option.name, "{}", fault.what());
    }
  }
}

std::optional<Arguments> parse_arguments(const Syntax& syntax, const Words& words) {
  po::options_description known;
  Arguments arguments;
  for (const po::option& given :
       split(syntax, words, known).options) {  // of a repeated flag, the last counts
    const std::string& key = given.string_key;
    if (key.empty()) {
      arguments.operands.push_back(given.value.at(0));
    } else if (!given.value.empty()) {
      arguments.flags[key] = arguments.repeated[key].emplace_back(given.value[0]);
    } else if (key.starts_with("no-")) {
      arguments.flags[key.substr(3)] = "false";
    } else {
      arguments.flags[key] = "true";
    }
  }
  if (arguments.flags.contains("help")) {
    if (speaks_for_launch()) print_help(syntax);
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

Flag flag_of_option(const std::string& name) {
  const Option& option = *std::ranges::find(option_table(), name, &Option::name);
  return {option.name, option.placeholder, option.help};
}

}  // namespace harrow::cli
