#pragma once

#include <string>
#include <vector>

#include "spec/lexer.h"
#include "spec/spec.h"

namespace harrow {

/// What a result file claims.
struct Witness {
  /// Numbered as the spec's variables are. NaN where it gives no value.
  std::vector<double> inputs;
  std::vector<double> outputs;
  /// Why it is no assignment to the spec's inputs; empty if it is one.
  std::string fault;
};

/// Reads a result file in the form of either version of VNN-LIB, with or without its first line. Throws
/// InputError for text that is not one.
Witness parse_witness(TextSource source, const std::string& file, const Spec& spec);

}  // namespace harrow
