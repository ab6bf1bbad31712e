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

/// One for each model that has a violation. `rows` must have no ensemble. Throws InputError.
std::vector<Diagnosis> diagnose(const Contents& run, StoredRows& rows, const TrainingSource& training,
                                const std::string& engine, const Hardware& hardware);

/// How many inputs of this size a diagnosis may hold in one set.
size_t affordable_examples(size_t inputs);

}  // namespace harrow
