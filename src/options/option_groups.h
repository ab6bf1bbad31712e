#pragma once

#include <string>
#include <vector>

#include "options/option.h"

/// The declarations of `harrow run`'s options, by heading.
namespace harrow::option_groups {

struct Group {
  std::string heading;
  /// Besides `run` and `sweep`. All of its options have these commands and these traits.
  std::vector<std::string> commands;
  unsigned traits = 0;
  std::vector<Option> options;
};

// What is searched, in problem_options.cpp.
Group samples();
Group pixels();
Group tables();
Group texts_and_sound();
Group tasks();
Group properties();
Group wiring();
Group findings();

// How it is searched, in search_options.cpp.
Group results();
Group budgets();
Group search();
Group coverage();
Group machine();

}  // namespace harrow::option_groups
