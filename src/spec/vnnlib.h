#pragma once

#include <string>
#include <string_view>

#include "spec/spec.h"

namespace harrow {

/// Parses decoded VNN-LIB 1.0 text. Every input of the result is bounded on both sides in every disjunct.
/// Whatever it does not understand is an InputError that names `file` and the line; nothing is skipped.
Spec parse_vnnlib(std::string_view text, const std::string& file);

}  // namespace harrow
