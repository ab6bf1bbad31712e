#include "cli/help.h"

#include <fmt/format.h>

#include "support/json.h"
#include "support/text.h"

namespace harrow::cli {
namespace {

nlohmann::json rules_as_json(const std::vector<OptionRule>& rules) {
  nlohmann::json all = nlohmann::json::array();
  for (const auto& [condition, value] : rules)
    all.push_back({{"condition", condition.text}, {"value", value.text}});
  return all;
}

}  // namespace

void print_help(const Syntax& syntax, const std::vector<Option>& flags) {
  for (const std::string& usage : syntax.usages) {
    fmt::print("{} harrow {} {}\n", &usage == syntax.usages.data() ? "Usage:" : "      ", syntax.name, usage);
  }
  fmt::print("\n{}\n", syntax.description);
  constexpr size_t kColumn = 24;
  const std::string next_line = "\n" + std::string(kColumn + 2, ' ');
  std::string_view heading;
  for (const Option& flag : flags) {
    if (flag.heading != heading) fmt::print("\n{}:\n", flag.heading);
    heading = flag.heading;
    const std::string head = fmt::format("--{} {}", flag.name, flag.placeholder);
    fmt::print("  {}{}{}", head, head.size() < kColumn ? std::string(kColumn - head.size(), ' ') : next_line,
               flag.help);
    for (const auto& [condition, value] : flag.needs)
      fmt::print("{}{} needs {}", next_line, value.text.empty() ? "it" : value.text, condition.text);
    fmt::print("\n");
  }
  fmt::print("\nExample:\n  {}\n", syntax.example);
}

void print_help_as_json(const Syntax& syntax, const std::vector<Option>& flags) {
  nlohmann::json all = nlohmann::json::array();
  for (const Option& flag : flags) {
    all.push_back({{"name", flag.name},
                   {"kind", flag.kind},
                   {"placeholder", flag.placeholder},
                   {"choices", split(flag.kind == "choice" ? flag.placeholder : "", '|')},
                   {"help", flag.help},
                   {"heading", flag.heading},
                   {"is_key", flag.parse != nullptr},
                   {"default", flag.print ? flag.print({}) : ""},
                   {"repeats", flag.repeats},
                   {"adds", flag.adds},
                   {"commands", flag.commands},
                   {"needs", rules_as_json(flag.needs)},
                   {"conflicts", rules_as_json(flag.conflicts)},
                   {"binds", flag.has(Option::kBinds)},
                   {"asks", flag.has(Option::kAsks)},
                   {"is_property", flag.has(Option::kProperty)}});
  }
  fmt::print("{}", json_text(nlohmann::json{{"command", syntax.name}, {"options", all}}));
}

}  // namespace harrow::cli
