#include "survey/ablation.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "model/neurons.h"
#include "support/json.h"
#include "support/random.h"

namespace harrow {
namespace {

using Mask = std::vector<bool>;

size_t hidden_neurons(const Profile& profile) {
  return profile.layers.empty() ? 0 : profile.low.size() - profile.layers.back();
}

/// The critical neurons, the others, and then the random sets.
std::vector<Mask> masks_of(const Profile& profile, const Profile::Class& one) {
  const size_t hidden = hidden_neurons(profile);
  Mask critical(profile.low.size(), false);
  for (const int neuron : one.critical) critical[neuron] = std::cmp_less(neuron, hidden);
  std::vector<Mask> masks = {critical, critical};
  for (size_t neuron = 0; neuron < hidden; ++neuron) masks[1][neuron].flip();
  Random random(one.label);
  for (int repeat = 0; repeat < Ablation::kRandomMasks; ++repeat) {
    for (size_t left = hidden; left > 1; --left) Mask::swap(critical[left - 1], critical[random.below(left)]);
    masks.push_back(critical);
  }
  return masks;
}

/// kNoLabel where no score alone is the highest.
std::vector<std::int64_t> predictions(Engine& engine, const Batch& batch) {
  const auto width = static_cast<size_t>(engine.dimensions().outputs);
  std::vector<float> outputs(batch.count * width);
  engine.evaluate({.lanes = batch.count, .inputs = batch.points, .outputs = outputs});
  std::vector<std::int64_t> labels;
  for (size_t first = 0; first < outputs.size(); first += width) {
    const std::span scores = std::span(outputs).subspan(first, width);
    const auto best = std::ranges::max_element(scores);
    labels.push_back(std::ranges::count(scores, *best) == 1 ? best - scores.begin() : kNoLabel);
  }
  return labels;
}

/// By profile and label: the samples, and then the changes under each mask.
using Counts =
    std::map<std::pair<size_t, std::int64_t>, std::array<std::int64_t, 3 + Ablation::kRandomMasks>>;

Counts count_changes(Sampler& sampler, const Profiles& profiles) {
  Counts counts;
  std::optional<Counts::key_type> current;
  std::vector<std::unique_ptr<Engine>> engines;
  sampler.for_each([&](const Batch& batch) {
    const auto profile = std::ranges::find(profiles.models, batch.key,
                                           [](const Profile& p) { return model_key(p.xxh128, p.layers); });
    const Counts::key_type key(profile - profiles.models.begin(), batch.labels[0]);
    const Ensemble& ensemble = batch.ensemble;
    if (std::exchange(current, key) != key) {
      engines.clear();
      for (const Mask& mask :
           masks_of(*profile, *std::ranges::find(profile->classes, batch.labels[0], &Profile::Class::label)))
        engines.push_back(make_engine(ensemble.choice().name, with_masked_neurons(ensemble.graph(), mask),
                                      sampler.hardware()));
    }
    const std::vector<std::int64_t> before = predictions(ensemble.engine(), batch);
    const auto is_right = [&](std::int64_t label) {
      return batch.labels[0] == kNoLabel || label == batch.labels[0];
    };
    counts[key][0] += std::ranges::count_if(before, is_right);
    for (size_t mask = 0; mask < engines.size(); ++mask) {
      const std::vector<std::int64_t> after = predictions(*engines[mask], batch);
      for (size_t i = 0; i < after.size(); ++i)
        counts[key][1 + mask] += is_right(before[i]) && after[i] != before[i] ? 1 : 0;
    }
  });
  return counts;
}

}  // namespace

std::vector<std::map<std::int64_t, Ablation>> ablate(Sampler& sampler, const Profiles& profiles) {
  std::vector<std::map<std::int64_t, Ablation>> results(profiles.models.size());
  for (const std::string& theirs : sampler.cluster().collect(json_line(count_changes(sampler, profiles)))) {
    for (const auto& [key, counts] : parse_json(theirs).get<Counts>()) {
      Ablation& ablation = results[key.first][key.second];
      ablation.samples += counts[0];
      ablation.without_critical += static_cast<double>(counts[1]);
      ablation.without_others += static_cast<double>(counts[2]);
      ablation.without_random += static_cast<double>(std::reduce(counts.begin() + 3, counts.end()));
    }
  }
  for (size_t i = 0; i < results.size(); ++i) {
    const auto hidden = static_cast<std::int64_t>(hidden_neurons(profiles.models[i]));
    for (const Profile::Class& one : profiles.models[i].classes) {
      Ablation& ablation = results[i][one.label];
      ablation.critical_neurons = std::ranges::lower_bound(one.critical, hidden) - one.critical.begin();
      ablation.other_neurons = hidden - ablation.critical_neurons;
      ablation.without_random /= Ablation::kRandomMasks;
    }
  }
  return results;
}

}  // namespace harrow
