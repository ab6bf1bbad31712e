#include "problem/sound_reading.h"

#include "problem/task_reading.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/json.h"
#include "support/text.h"

namespace harrow {

void settle_sound(const Plan& plan, const Clip& first, const std::string& file, Recipe& recipe) {
  constexpr std::int64_t kSpeechRate = 16000;
  if (!plan.region.range.empty() || !plan.region.mean.empty() || !plan.region.deviation.empty() ||
      plan.region.on_grid || !plan.region.level_radii.empty() || plan.region.has_own_transforms ||
      plan.region.quality.any() || plan.source.resize > 0) {
    reject(plan.source.data.string(),
           "sound runs from -1 to 1 in steps of 16 bits, so the options for pixels and a radius in grey "
           "levels do not go with it; give a radius such as 0.002");
  }
  recipe.range = {-1, Clip::kLoudest};
  recipe.sample_rate = plan.source.sample_rate;
  recipe.standardizes = plan.source.standardizes.value_or(false);
  std::filesystem::path own = beside_model(plan, "preprocessor_config.json");
  if (own.empty()) own = beside_model(plan, "processor_config.json");
  if (!own.empty()) {
    try {
      const nlohmann::json whole = parse_json(decode_text(read_input(own), own));
      const nlohmann::json config = whole.value("feature_extractor", whole);
      if (recipe.sample_rate == 0) recipe.sample_rate = config.value("sampling_rate", 0);
      recipe.standardizes = plan.source.standardizes.value_or(config.value("do_normalize", false));
    } catch (const nlohmann::json::exception& fault) {
      reject(own.string(), "it does not say how the model takes sound ({})", fault.what());
    }
  }
  if (recipe.sample_rate == 0 && first.rate != kSpeechRate) {
    reject(file,
           "it has {0} Hz, and most models take {1}; resample the clips, or give --sample-rate {0} if this "
           "one takes that",
           first.rate, kSpeechRate);
  }
  if (recipe.sample_rate == 0) recipe.sample_rate = kSpeechRate;
}

std::vector<double> sound_sample(const Recipe& recipe, Clip clip, const std::string& file) {
  if (clip.rate != recipe.sample_rate)
    reject(file, "it has {} Hz, and the model takes {}; resample it", clip.rate, recipe.sample_rate);
  const std::int64_t length = element_count(recipe.shape);
  if (recipe.has_own_sizes) return std::move(clip.values);
  if (std::ssize(clip.values) > length)
    reject(file, "it has {} values, and the model takes {}; cut it, or export the model with an open length",
           clip.values.size(), length);
  clip.values.resize(length);
  return std::move(clip.values);
}

}  // namespace harrow
