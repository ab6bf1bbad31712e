#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "spec/lexer.h"
#include "spec/spec.h"

namespace harrow {

/// Is shown each assertion on its own, and the line where it starts.
using AssertionObserver = std::function<void(size_t line, const Clause& assertion)>;

/// Parses VNN-LIB 1.0 or 2.0. Every input of the result is bounded on both sides in every disjunct. Whatever
/// it does not understand is an InputError that names `file` and the line; nothing is skipped.
Spec parse_vnnlib(TextSource source, const std::string& file, const AssertionObserver& observe = {});

inline Spec parse_vnnlib(std::string_view text, const std::string& file) {
  return parse_vnnlib(source_of(text), file);
}

}  // namespace harrow
