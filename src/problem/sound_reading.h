#pragma once

#include <string>

#include "data/sound.h"
#include "problem/data_listing.h"

// How clips enter a model. Both throw InputError.
namespace harrow {

/// Gives `recipe` the model's rate, and says whether it takes clips standardized: by the options, or by a
/// configuration of Hugging Face's beside it. `first` is the data's first clip.
void settle_sound(const Plan& plan, const Clip& first, const std::string& file, Recipe& recipe);

/// The values of a clip. One that is shorter than a model's fixed input is followed by silence.
std::vector<double> sound_sample(const Recipe& recipe, Clip clip, const std::string& file);

}  // namespace harrow
