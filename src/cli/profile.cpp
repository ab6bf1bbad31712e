
#include "cli/arguments.h"
#include "cli/failures.h"
#include "options/resolve.h"
#include "problem/data_rows.h"
#include "support/console.h"
#include "support/error.h"
#include "support/exit_status.h"
#include "support/json.h"
#include "support/output_file.h"
#include "support/text.h"
#include "survey/ablation.h"
#include "survey/profiler.h"
#include "workflow/survey.h"

namespace harrow {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Ablation, critical_neurons, other_neurons, samples,
                                                  without_critical, without_others, without_random)

namespace cli {
namespace {

using Ablations = std::vector<std::map<std::int64_t, Ablation>>;

Syntax profile_syntax() {
  return {"profile",
          {"--model FILE --data PATH --to FILE [options]", "LIST.csv... --to FILE [options]",
           "MODEL SPEC... --to FILE [options]"},
          "Saves each neuron's range and each class's critical neurons, for `--profile`. With specs and no "
          "data, it\n"
          "profiles on random points of their boxes. Under an MPI launcher the ranks share the samples.",
          "harrow profile --model net.onnx --data train.npz --to net.profile.json --ablate",
          0,
          SIZE_MAX,
          with_survey_flags(
              {{"to", "FILE", "where to save the profile"},
               {"ablate", "", "mask the critical neurons, the others and random ones; count changed labels"},
               {"threshold", "T", "a neuron is active above this scaled value (default 0.1)"},
               {"frequency", "P", option_named("frequency").help}})};
}

void print_profiles_as_json(const Profiles& profiles, const Ablations& ablations) {
  nlohmann::json models = nlohmann::json::array();
  for (size_t i = 0; i < profiles.models.size(); ++i) {
    const Profile& profile = profiles.models[i];
    nlohmann::json classes = nlohmann::json::array();
    for (const Profile::Class& one : profile.classes) {
      classes.push_back({{"label", one.label}, {"samples", one.samples}, {"critical", one.critical.size()}});
      if (!ablations.empty()) classes.back()["ablation"] = ablations[i].at(one.label);
    }
    models.push_back({{"model", profile.model},
                      {"source", profile.source},
                      {"neurons", profile.low.size()},
                      {"classes", classes}});
  }
  fmt::print("{}", json_text(nlohmann::json{{"models", models}}));
}

void print_profile(const Profile& profile, const std::map<std::int64_t, Ablation>* ablations) {
  fmt::print("{}: {} in {}, profiled on {}\n", profile.model, count_of(std::ssize(profile.low), "neuron"),
             count_of(std::ssize(profile.layers), "layer"),
             profile.source == "data" ? "data" : "random points of the specs' boxes, as there is no data");
  fmt::print("  class  samples  critical{}\n",
             ablations == nullptr ? "" : "    right  changed without: critical   others   random");
  for (const Profile::Class& one : profile.classes) {
    fmt::print("  {:>5}  {:>7}  {:>8}", one.label == kNoLabel ? "none" : std::to_string(one.label),
               one.samples, one.critical.size());
    if (ablations != nullptr) {
      const Ablation& ablation = ablations->at(one.label);
      fmt::print("  {:>7}  {:>25}  {:>7}  {:>7.1f}", ablation.samples, ablation.without_critical,
                 ablation.without_others, ablation.without_random);
    }
    fmt::print("\n");
  }
}

}  // namespace

int profile_command(const Words& words) {
  return on_all_ranks([&](Cluster& cluster) {
    const std::optional<Arguments> arguments = parse_arguments(profile_syntax(), words);
    if (!arguments) return kExitFinished;
    const std::filesystem::path file = arguments->flag("to", "");
    Options options;
    cluster.together([&] {
      if (file.empty()) reject("harrow profile", "say where to save it with --to FILE");
      options = survey_options(*arguments);
    });
    Survey survey(cluster, for_survey(resolve(options)));
    Sampler& sampler = survey.sampler();
    cluster.together([&] {
      if (cluster.is_root() && file.has_parent_path()) make_folders(file.parent_path());
    });
    const Profiles profiles = make_profiles(sampler, resolve(options).strategy);
    if (profiles.models.empty())
      throw InputError(sampler.faults().empty() ? "harrow profile: there is no sample" : sampler.faults()[0]);
    cluster.together([&] {
      if (cluster.is_root()) publish_file(file, profiles.text());
    });
    const Ablations ablations = arguments->is_on("ablate") ? ablate(sampler, profiles) : Ablations();
    if (cluster.is_root()) {
      for (const std::string& fault : sampler.faults()) console::error(fault);
      if (arguments->is_on("json")) {
        print_profiles_as_json(profiles, ablations);
      } else {
        for (size_t i = 0; i < profiles.models.size(); ++i)
          print_profile(profiles.models[i], ablations.empty() ? nullptr : &ablations[i]);
        fmt::print("Saved {}\n", file.string());
      }
    }
    return sampler.faults().empty() ? kExitFinished : kExitInput;
  });
}

}  // namespace cli
}  // namespace harrow
