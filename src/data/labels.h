#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/dataset.h"

// From labels as the data has them to the places of the model's scores. All throw InputError.
namespace harrow {

constexpr const char* kForRegression = "for a regression, give --tolerance, --at-least or --at-most";
constexpr const char* kForOtherOutputs =
    "say what its outputs mean with --task, such as tags, segment, embed, detect or transcribe; or, to check "
    "their values, give --tolerance, --at-least or --at-most";

struct Numbering {
  /// None if the classes have only numbers.
  std::vector<std::string> names;
  /// For the user: what has given the labels their places.
  const char* basis = "";
};

/// A whole number that may stand for a class. Some models call one -1.
bool is_class_number(double value);

/// The lines of a text file that are not blank.
std::vector<std::string> read_names(const std::filesystem::path& file);

/// Gives the samples these labels, one each. They are numbers if all can be read so, and else names.
void set_labels(std::span<const std::string> texts, Dataset& dataset);

/// The name of a sample's tags; see DataRequest::wants_tags. `place` is for the message.
std::string tag_set_of(std::span<const double> flags, const std::string& place);

/// Whether a column with this heading is meant for labels.
bool is_called_label(std::string_view heading);

/// Makes each label the place of its class among `count`, and says how.
/// The model may have its `own` labels for them, and the user may have `given` names.
Numbering number_labels(Dataset& dataset, std::int64_t count, const std::vector<std::string>& own,
                        const std::vector<std::string>& given, const std::string& place);

}  // namespace harrow
