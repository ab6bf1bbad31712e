#pragma once

#include <span>

#include "data/columns.h"
#include "engine/ort/replayer.h"
#include "spec/declarations.h"

// What making specs for a model of one network needs to know of it. These throw InputError.
namespace harrow {

/// What the model itself says of each input: its name if it is a tensor of its own, its type, and its
/// categories.
Columns columns_of(const Model& model);

/// The answer at `point`, unless that is empty or the model fails there.
Answer example_of(const Replayer& replayer, std::span<const double> point);

NetworkDeclaration declaration_of(const Replayer& replayer, std::span<const double> point);

}  // namespace harrow
