#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "data/dataset.h"

// From labels as the data has them to the places of the model's scores. All throw InputError.
namespace harrow {

constexpr const char* kForRegression = "for a regression, give --tolerance, --at-least or --at-most";
constexpr const char* kForOtherOutputs =
    "to check the outputs' values instead, give --tolerance, --at-least or --at-most";

/// A whole number that may stand for a class. Some models call one -1.
bool is_class_number(double value);

/// The lines of a text file that are not blank.
std::vector<std::string> read_names(const std::filesystem::path& file);

/// Gives the samples these labels, one each. They are numbers if all can be read so, and else names.
void set_labels(std::span<const std::string> texts, Dataset& dataset);

/// A label on each line, or in the last column. A first cell that names a sample's file says whose it is.
void read_text_labels(std::string bytes, const std::string& file, Dataset& dataset);

/// Makes each label the place of its class among `count`, and returns the classes' names if they have any.
/// The model may have its `own` labels for them, and the user may have `given` names.
std::vector<std::string> number_labels(Dataset& dataset, std::int64_t count,
                                       const std::vector<std::string>& own,
                                       const std::vector<std::string>& given, const std::string& place);

}  // namespace harrow
