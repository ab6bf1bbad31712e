#include "options/option_table.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "options/option_groups.h"

namespace harrow {

std::vector<std::string> values_of(std::string_view text) {
  std::vector<std::string> values;
  std::istringstream stream{std::string(text)};
  for (std::string value; std::getline(stream, value, kNextValue);) values.push_back(value);
  return values;
}

std::string text_of(const std::vector<std::string>& values) {
  return fmt::to_string(fmt::join(values, std::string_view(&kNextValue, 1)));
}

const std::vector<Option>& option_table() {
  static const std::vector<Option> table = [] {
    using namespace option_groups;
    std::vector<Option> all;
    for (const auto make : {results, budgets, samples, pixels, tables, texts_and_sound, tasks, properties,
                            wiring, findings, search, coverage, machine}) {
      Group group = make();
      for (Option& option : group.options) {
        option.heading = group.heading;
        option.traits |= group.traits;
        option.commands.insert(option.commands.begin(), group.commands.begin(), group.commands.end());
        option.commands.insert(option.commands.begin(), "run");
        // What job.ini leaves out, a sweep sets itself.
        if (option.print) option.commands.emplace_back("sweep");
        all.push_back(std::move(option));
      }
    }
    return all;
  }();
  return table;
}

const Option& option_named(std::string_view name) {
  return *std::ranges::find(option_table(), name, &Option::name);
}

std::vector<Option> options_with(unsigned traits) {
  std::vector<Option> some;
  std::ranges::copy_if(option_table(), std::back_inserter(some),
                       [&](const Option& option) { return option.has(traits); });
  return some;
}

const std::vector<Option>& binding_options() {
  static const std::vector<Option> table = options_with(Option::kBinds);
  return table;
}

const std::vector<Option>& question_options() {
  static const std::vector<Option> table = options_with(Option::kAsks);
  return table;
}

}  // namespace harrow
