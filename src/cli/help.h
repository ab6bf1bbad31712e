#pragma once

#include <vector>

#include "cli/arguments.h"

namespace harrow::cli {

/// `flags` are all that the command takes, one heading after the other.
void print_help(const Syntax& syntax, const std::vector<Option>& flags);

/// docs/options.md describes the form.
void print_help_as_json(const Syntax& syntax, const std::vector<Option>& flags);

}  // namespace harrow::cli
