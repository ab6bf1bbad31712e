#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "options/option.h"

namespace harrow {

struct DiffOptions;

/// Those of `harrow run`, one heading after the other.
const std::vector<Option>& option_table();

/// It must be in that table.
const Option& option_named(std::string_view name);

/// Those that have one of the `traits`.
std::vector<Option> options_with(unsigned traits);
const std::vector<Option>& binding_options();
const std::vector<Option>& question_options();

/// The options of `harrow diff`: some of a run's, and its own, which read and write `own` whatever they are
/// given.
std::vector<Option> diff_table(DiffOptions& own);

/// The message that refuses `option` for having no effect among `options`. Empty if it has one, or is not
/// set.
std::string why_ignored(const Option& option, const Options& options);

/// Throws InputError for a value that no flag could have given, for options that do not go together, and for
/// one that `command` takes and would ignore.
void validate(const Options& options, std::string_view command = "run");

/// Whether the samples would stay as they are, and so pass any test of robustness or of a tolerance.
bool lacks_radius(const Options& options);

}  // namespace harrow
