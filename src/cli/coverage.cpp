
#include "cli/arguments.h"
#include "cli/failures.h"
#include "options/resolve.h"
#include "problem/data_rows.h"
#include "support/console.h"
#include "support/error.h"
#include "support/exit_status.h"
#include "support/json.h"
#include "support/text.h"
#include "survey/test_set.h"
#include "workflow/run_profiles.h"
#include "workflow/survey.h"

namespace harrow::cli {
namespace {

Syntax coverage_syntax() {
  return {
      "coverage",
      {"--model FILE --data PATH --coverage NAME [options]"},
      "Measures what a test set covers, without fuzzing. Under an MPI launcher the ranks share the samples.",
      "harrow coverage --model net.onnx --data test.npz --coverage kmnc --profile net.profile.json",
      0,
      0,
      with_survey_flags({})};
}

CoverageCount total_of(std::span<const CoverageCount> counts) {
  CoverageCount total;
  for (const CoverageCount& count : counts) {
    total.covered += count.covered;
    total.cells += count.cells;
  }
  return total;
}

void print_coverage_as_json(const TestSetCoverage& result, std::string_view criterion) {
  nlohmann::json parts = nlohmann::json::array();
  for (const CoverageCount& count : result.counts)
    parts.push_back(
        {{"layer", count.layer}, {"label", count.label}, {"covered", count.covered}, {"cells", count.cells}});
  const CoverageCount total = total_of(result.counts);
  const nlohmann::json all = {{"criterion", criterion},   {"samples", result.samples},
                              {"covered", total.covered}, {"cells", total.cells},
                              {"xxh128", result.xxh128},  {"parts", parts}};
  fmt::print("{}", json_text(all));
}

std::string share_of(const CoverageCount& count) {
  const double share = 100 * static_cast<double>(count.covered) / static_cast<double>(count.cells);
  return fmt::format("{} of {}{}", count.covered, count_of(count.cells, "cell"),
                     count.cells == 0 ? "" : fmt::format(" ({:.1f}%)", share));
}

void print_coverage(const TestSetCoverage& result, const CriterionChoice& choice) {
  const CoverageCount total = total_of(result.counts);
  const bool signatures = choice.kind == Criterion::Kind::kTensorFuzz;
  fmt::print("{} over {}: {}\n", choice.name(), count_of(result.samples, "sample"),
             signatures ? count_of(total.covered, "distinct signature") : share_of(total));
  if (signatures) return;
  for (const auto& [name, member] :
       {std::pair("layer", &CoverageCount::layer), {"class", &CoverageCount::label}}) {
    std::map<std::int64_t, std::vector<CoverageCount>> groups;
    for (const CoverageCount& count : result.counts) groups[count.*member].push_back(count);
    groups.erase(kNoLabel);
    for (const auto& [number, counts] : groups)
      fmt::print("  {} {}: {}\n", name, number, share_of(total_of(counts)));
  }
}

}  // namespace

int coverage_command(const Words& words) {
  return on_all_ranks([&](Cluster& cluster) {
    const std::optional<Arguments> arguments = parse_arguments(coverage_syntax(), words);
    if (!arguments) return kExitFinished;
    Options options;
    CriterionChoice choice;
    cluster.together([&] {
      options = survey_options(*arguments);
      choice = resolve(options).strategy.criterion;
      if (options.data.empty())
        reject("harrow coverage", "give the test set with --model FILE and --data PATH");
      if (choice.kind == Criterion::Kind::kNone)
        reject("harrow coverage", "choose a criterion with --coverage");
      if (choice.needs_profile() && options.profile.empty())
        reject("--coverage", "{} needs a --profile of the training data; make one with `harrow profile`",
               choice.name());
    });
    const Profiles profiles = choice.needs_profile() ? read_profiles(cluster, options.profile) : Profiles();
    Survey survey(cluster, for_survey(resolve(options)));
    Sampler& sampler = survey.sampler();
    const TestSetCoverage result = measure_test_set(sampler, choice, profiles);
    if (cluster.is_root()) {
      for (const std::string& fault : sampler.faults()) console::error(fault);
      if (result.samples > 0 && arguments->is_on("json")) print_coverage_as_json(result, choice.name());
      if (result.samples > 0 && !arguments->is_on("json")) print_coverage(result, choice);
    }
    return sampler.faults().empty() ? kExitFinished : kExitInput;
  });
}

}  // namespace harrow::cli
