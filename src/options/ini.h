#pragma once

#include <string>
#include <string_view>
#include <vector>

/// The spelling of a job file's values. A value ends where a comment starts after white space. In quotes
/// anything goes, and a doubled quote is one. In `$'...'`, as in bash, `\xHH` is any byte. Readers throw
/// InputError with the cause alone.
namespace harrow::ini {

bool starts_comment(std::string_view text);

std::string read_value(std::string_view text);

/// One or more values, with `|` between them.
std::vector<std::string> read_alternatives(std::string_view text);

std::string write_value(const std::string& value);

}  // namespace harrow::ini
