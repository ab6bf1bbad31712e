#pragma once

#include <functional>
#include <optional>

#include "diagnose/diagnosis.h"
#include "diagnose/examples.h"
#include "engine/choice.h"
#include "problem/stored_rows.h"

namespace harrow {

/// Gives the training data, if there is any, as the model of this row and domain takes it.
using TrainingSource = std::function<std::optional<Examples>(const Instance&, const Domain&)>;

/// One for each model that has a violation, as far as `go_on` allows. `rows` must have no ensemble. Throws
/// InputError.
std::vector<Diagnosis> diagnose(const Catalog& run, StoredRows& rows, const TrainingSource& training,
                                const std::string& engine, const Hardware& hardware, const GoOn& go_on);

/// How many inputs of this size a diagnosis may hold in one set.
size_t affordable_examples(size_t inputs);

}  // namespace harrow
