#include "survey/profiler.h"

#include <map>
#include <numeric>
#include <utility>

#include "model/neurons.h"
#include "support/json.h"

namespace harrow {
namespace {

struct Subject {
  Profile profile;
  Census census;
};

std::vector<float> neurons_of(const Batch& batch, NeuronReading reading) {
  Engine& engine = batch.ensemble.engine();
  std::vector<float> outputs(static_cast<size_t>(batch.count) * engine.dimensions().outputs);
  std::vector<float> neurons(static_cast<size_t>(batch.count) * engine.dimensions().neurons);
  engine.evaluate({.lanes = batch.count,
                   .inputs = batch.points,
                   .outputs = outputs,
                   .neurons = neurons,
                   .reading = reading});
  return neurons;
}

}  // namespace

Profiles make_profiles(Sampler& sampler, const StrategyRule& rule,
                       const std::optional<Allowance>& allowance) {
  std::map<std::string, Subject> subjects;
  const auto subject_of = [&](const std::string& model, const std::string& xxh128,
                              const std::vector<int>& layers) -> Subject& {
    const Profile profile{model,
                          xxh128,
                          layers,
                          sampler.has_data() ? "data" : "boxes",
                          rule.profile_threshold,
                          rule.profile_frequency};
    const Census census(std::reduce(layers.begin(), layers.end()), profile.threshold);
    return subjects.try_emplace(model_key(xxh128, layers), profile, census).first->second;
  };
  const auto count = [&](const Batch& batch) {
    const Ensemble& ensemble = batch.ensemble;
    if (!subjects.contains(batch.key))
      subject_of(ensemble.model().name(), ensemble.model().hash(), layer_widths(ensemble.graph()));
    const std::vector<float> means = neurons_of(batch, NeuronReading::kMean);
    const std::vector<float> scaled = neurons_of(batch, NeuronReading::kScaled);
    const size_t width = means.size() / batch.count;
    for (size_t i = 0; i < static_cast<size_t>(batch.count); ++i) {
      subjects.at(batch.key).census.count(batch.labels[i], std::span(means).subspan(i * width, width),
                                          std::span(scaled).subspan(i * width, width));
    }
  };
  allowance ? sampler.for_some(*allowance, count) : sampler.for_each(count);

  nlohmann::json own = nlohmann::json::array();
  for (const auto& [key, subject] : std::exchange(subjects, {}))
    own.push_back(
        {subject.profile.model, subject.profile.xxh128, subject.profile.layers, subject.census.encode()});
  Cluster& cluster = sampler.cluster();
  const std::vector<std::string> parts = cluster.collect(json_line(own));
  Profiles profiles;
  std::string text;
  cluster.together([&] {
    for (const std::string& theirs : parts) {
      for (const nlohmann::json& part : parse_json(theirs))
        subject_of(part[0], part[1], part[2]).census.add(part[3]);
    }
    for (const auto& [key, subject] : subjects)
      subject.census.conclude(profiles.models.emplace_back(subject.profile));
    if (cluster.is_root() && cluster.size() > 1) text = profiles.text();
  });
  text = cluster.broadcast(text);
  return cluster.is_root() ? profiles : Profiles::parse(std::move(text), {});
}

}  // namespace harrow
