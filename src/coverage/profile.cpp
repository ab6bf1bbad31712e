#include "coverage/profile.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "support/error.h"
#include "support/json.h"
#include "support/text.h"

namespace harrow {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile::Class, label, samples, critical)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile, model, xxh128, layers, source, threshold, frequency, low, high,
                                   classes)

namespace {

constexpr const char* kFormat = "harrow-profile";
constexpr int kVersion = 1;
constexpr float kLargestValue = std::numeric_limits<float>::max();

bool is_consistent(const Profile& profile) {
  const std::int64_t neurons = std::reduce(profile.layers.begin(), profile.layers.end(), std::int64_t{0});
  const auto fits = [&](const Profile::Class& one) {
    return std::ranges::adjacent_find(one.critical, std::greater_equal()) == one.critical.end() &&
           (one.critical.empty() || (one.critical.front() >= 0 && one.critical.back() < neurons));
  };
  return std::ssize(profile.low) == neurons && std::ssize(profile.high) == neurons &&
         std::ranges::all_of(profile.classes, fits) &&
         std::ranges::adjacent_find(profile.classes, std::greater_equal(), &Profile::Class::label) ==
             profile.classes.end();
}

}  // namespace

Census::Census(size_t neurons, double threshold)
    : threshold_(static_cast<float>(threshold)),
      low_(neurons, kLargestValue),
      high_(neurons, -kLargestValue) {}

void Census::count(std::int64_t label, std::span<const float> means, std::span<const float> scaled) {
  std::vector<std::int64_t>& counts = counts_.try_emplace(label, low_.size() + 1).first->second;
  ++counts.back();
  for (size_t neuron = 0; neuron < low_.size(); ++neuron) {
    if (!std::isfinite(means[neuron])) continue;
    counts[neuron] += scaled[neuron] > threshold_ ? 1 : 0;
    low_[neuron] = std::min(low_[neuron], means[neuron]);
    high_[neuron] = std::max(high_[neuron], means[neuron]);
  }
}

std::string Census::encode() const {
  return json_line(nlohmann::json::array({low_, high_, counts_}));
}

void Census::add(const std::string& encoded) {
  const nlohmann::json other = parse_json(encoded);
  for (size_t neuron = 0; neuron < low_.size(); ++neuron) {
    low_[neuron] = std::min(low_[neuron], other.at(0).at(neuron).get<float>());
    high_[neuron] = std::max(high_[neuron], other.at(1).at(neuron).get<float>());
  }
  for (const auto& [label, theirs] : other.at(2).get<decltype(counts_)>()) {
    std::vector<std::int64_t>& counts = counts_.try_emplace(label, theirs.size()).first->second;
    std::ranges::transform(counts, theirs, counts.begin(), std::plus());
  }
}

void Census::conclude(Profile& profile) const {
  profile.low = low_;
  profile.high = high_;
  for (size_t neuron = 0; neuron < low_.size(); ++neuron) {
    if (low_[neuron] > high_[neuron]) profile.low[neuron] = profile.high[neuron] = 0;  // never finite
  }
  for (const auto& [label, counts] : counts_) {
    Profile::Class& one = profile.classes.emplace_back(label, counts.back());
    for (int neuron = 0; neuron < std::ssize(low_); ++neuron) {
      if (static_cast<double>(counts[neuron]) / static_cast<double>(one.samples) > profile.frequency)
        one.critical.push_back(neuron);
    }
  }
}

std::string Profiles::text() const {
  const nlohmann::json all = {{"format", kFormat}, {"format_version", kVersion}, {"models", models}};
  return json_line(all) + "\n";
}

Profiles Profiles::parse(std::string bytes, const std::filesystem::path& file) {
  constexpr const char* kMend = "make one with `harrow profile`";
  try {
    const nlohmann::json all = parse_json(decode_text(std::move(bytes), file));
    if (all.at("format") != kFormat) reject(file.string(), "this is not a profile; {}", kMend);
    if (all.at("format_version").get<int>() > kVersion)
      reject(file.string(), "this profile is from a later release; {}", kMend);
    Profiles profiles{file, all.at("models")};
    if (!std::ranges::all_of(profiles.models, is_consistent))
      reject(file.string(), "the profile's neurons do not match its layers; {}", kMend);
    return profiles;
  } catch (const nlohmann::json::exception& fault) {
    reject(file.string(), "this is not a profile, or it is damaged ({}); {}", excerpt(fault.what()), kMend);
  }
}

const Profile* Profiles::of(const std::string& model, const std::string& xxh128,
                            const std::vector<int>& layers) const {
  for (const Profile& profile : models) {
    if (profile.xxh128 == xxh128 && profile.layers == layers) return &profile;
  }
  if (may_lack_some) return nullptr;
  reject(file.string(), "it has no profile of {} as that file is now; make one with `harrow profile`", model);
}

}  // namespace harrow
