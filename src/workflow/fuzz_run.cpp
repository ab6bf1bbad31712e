#include "workflow/fuzz_run.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "campaign/campaign.h"
#include "campaign/loading_display.h"
#include "campaign/rank_resources.h"
#include "campaign/stop_signals.h"
#include "cluster/launch.h"
#include "fuzz/fuzz_worker.h"
#include "fuzz/kernel_choice.h"
#include "options/job_file.h"
#include "options/option_table.h"
#include "options/resolve.h"
#include "problem/data_rows.h"
#include "problem/input_cache.h"
#include "store/merge.h"
#include "support/console.h"
#include "support/error.h"
#include "support/exit_status.h"
#include "support/input_file.h"
#include "support/text.h"
#include "workflow/earlier_findings.h"
#include "workflow/run_profiles.h"
#include "workflow/shared_rows.h"

namespace harrow {
namespace {

/// Whether files that the run in `out` began with have only moved.
bool have_same_content(const std::filesystem::path& out, const std::vector<std::filesystem::path>& earlier,
                       const std::vector<std::filesystem::path>& later) {
  const Hashes hashes = read_run(out).hashes;
  return std::ranges::equal(earlier, later, [&](const auto& was, const auto& is) {
    const auto known = hashes.find(identify_input(was));
    return known == hashes.end() || known->second == hash_input(is);
  });
}

/// Findings that are stored must go on passing `harrow replay`, which goes by the latest attempt's options.
void check_same_rules(const Options& options) {
  const RunFolder folder(options.out);
  if (!options.resume || !folder.holds_run() || !std::filesystem::exists(folder.job())) return;
  const Options earlier = rules_in(read_input(folder.job()), folder.job());
  for (const Option& option : binding_options()) {
    if (option.print(earlier) == option.print(options)) continue;
    if (option.name == "ensemble" && have_same_content(options.out, earlier.ensemble, options.ensemble))
      continue;
    if (option.name == "tokenizer" && !earlier.tokenizer.empty() && !options.tokenizer.empty() &&
        have_same_content(options.out, {earlier.tokenizer}, {options.tokenizer}))
      continue;
    reject("--" + option.name,
           "the run in {} began with {}; keep that, or start a new run with another --out",
           folder.path().string(), option.print(earlier).empty() ? "none" : excerpt(option.print(earlier)));
  }
}

/// Whether the run of `--start-from` is gone, but every row has had its findings in an earlier attempt.
bool has_used_precedents(const Options& options) {
  if (!options.resume || !RunFolder(options.out).holds_run() || std::filesystem::exists(options.start_from))
    return false;
  if (std::ranges::count(results_of(read_run(options.out)), status::kUnsearched, &Result::status) == 0)
    return true;
  reject(options.start_from.string(),
         "this run is gone, and some rows have yet to start from its findings; restore it, or give "
         "--start-from auto");
}

void check_named_models(const Options& options, std::span<const Instance> instances) {
  for (const std::filesystem::path& file : options.defended) {
    if (std::ranges::count(instances, identify_input(file).native(), &Instance::onnx_path) == 0)
      reject("--defended", "no row of this run has the model {}", file.string());
  }
}

void check_timeouts(std::span<const Instance> instances) {
  for (const Instance& row : instances) {
    if (row.timeout > 0 || !row.error.empty()) continue;
    if (row.list.empty())
      reject("--list-timeouts", "it needs instance lists; for a model and its specs, use --time");
    reject(row.list, "--list-timeouts needs seconds in the third column, and the row of {} has none",
           excerpt(row.vnnlib));
  }
}

/// Collective. Rank 0 shows the reading, and checks the options that depend on the rows. Returns what
/// `--start-from` has for those.
EarlierFindings accept_rows(Cluster& cluster, const Options& options, const Rows& rows) {
  const std::string start_from = made_by_root(cluster, [&] {
    announce(rows);
    check_named_models(options, rows.instances);
    if (options.list_timeouts) check_timeouts(rows.instances);
    return options.start_from.empty() || has_used_precedents(options) ? "" : options.start_from.string();
  });
  return start_from.empty() ? nullptr : earlier_findings(cluster, start_from, rows.instances);
}

void announce_search(const Attempt& attempt, const RankResources& resources, size_t specs) {
  const std::string resumed =
      attempt.number == 1 ? "" : fmt::format(", resumed after {:.0f} s", attempt.earlier_seconds);
  console::line(fmt::format("Searching {} on {} with {} ({}), seed {}, into {}{}",
                            count_of(static_cast<std::int64_t>(specs), "spec"),
                            count_of(resources.cluster().size(), "rank"),
                            count_of(resources.threads(), "thread"), resources.device(), attempt.seed,
                            attempt.folder.path().string(), resumed));
}

}  // namespace

std::string gate_failure(const Totals& totals, const Options& options) {
  constexpr double kRounding = 1e-12;  // as of 90.1% and 901 of 1000
  const std::string advice =
      totals.budget_for_all.empty() ? "" : fmt::format("; give {} to search all", totals.budget_for_all);
  const auto is_below = [&](std::optional<double> share) {
    return options.fail_below && share.value_or(-1) < *options.fail_below - kRounding;
  };
  if (is_below(totals.robust_accuracy)) {
    return fmt::format("--fail-below {}: the robust accuracy is {}{}", percent(options.fail_below),
                       percent(totals.robust_accuracy), advice);
  }
  if (is_below(totals.robust_outlook)) {
    return fmt::format(
        "--fail-below {}: the robust accuracy is {} and still falling, so a longer search could take it to "
        "{}; "
        "give {}",
        percent(options.fail_below), percent(totals.robust_accuracy), percent(totals.robust_outlook),
        totals.longer_budget);
  }
  std::vector<std::string> others;
  for (const char* one : status::kAll) {
    if (const std::int64_t rows = totals.rows(one); rows > 0 && std::string_view(one) != status::kSurvived)
      others.push_back(fmt::format("{} {}", rows, one));
  }
  if (!options.fail_on_violation || others.empty()) return "";
  return fmt::format("--fail-on-violation: not every row has survived: {}{}", fmt::join(others, ", "),
                     advice);
}

int exit_status(const Totals& totals, const Options& options) {
  if (totals.state == "stopped") return kExitResumable;
  if (totals.errors > 0) return kExitInput;
  return gate_failure(totals, options).empty() ? kExitFinished : kExitViolation;
}

std::string resolved_job(Options options, std::uint64_t seed, const std::vector<Option>& table) {
  options.seed = seed;
  if (const BudgetRule budget = resolve(options).budget; !budget.until_settled) options.time = budget.seconds;
  return job_file_text(options, table);
}

FinishedRun fuzz(Cluster& cluster, const Options& options, const Stopwatch& clock) {
  const StopSignals signals;
  std::optional<StopSignals::Interruptible> nothing_to_save(signals);
  std::optional<LoadingDisplay> display(std::in_place, cluster.is_root() && !options.quiet, clock.seconds());
  Plan plan;
  cluster.together([&] {
    validate(options);
    plan = resolve(options);
    if (!cluster.is_root()) return;
    // A run that is going on has passed that check, or was let off it.
    if (options.resume && RunFolder(options.out).holds_run()) plan.source.is_checked = false;
    check_same_rules(options);
  });
  cluster.set_timeout(options.rank_timeout);
  Profiles profiles = options.profile.empty() ? Profiles() : read_profiles(cluster, options.profile);
  auto files = std::make_shared<InputCache>(plan);
  SharedRows listing(cluster, plan, *files);
  RankResources resources(cluster, plan.resources, plan.budget.seconds, plan.budget.counts_work);
  Rows rows = listing.take();
  std::vector<Instance>& instances = rows.instances;
  plan.region.radii = rows.radii;
  plan.region.level_radii.clear();
  EarlierFindings precedents = accept_rows(cluster, options, rows);
  display.reset();
  nothing_to_save.reset();

  Attempt attempt = begin_attempt(
      cluster, plan, instances,
      [&](std::uint64_t seed) { return resolved_job(options, seed, option_table()); }, rows.classes);
  attempt.inheritance.earlier_findings = std::move(precedents);
  if (cluster.is_root() && !options.quiet) announce_search(attempt, resources, instances.size());
  if (cluster.size() > 1) resources.link_gpus(plan.resources);

  const Budget budget(plan.budget, attempt, cluster, clock, allocation_seconds_left());
  if (options.profile.empty() && plan.strategy.criterion.needs_profile())
    profiles = own_profiles(cluster, attempt, instances, plan, resources.hardware(), budget, files);
  Hardware hardware = resources.hardware();
  if (allows_kernel(plan)) hardware.fits_chunk_kernel = kernel::fits;
  const std::unique_ptr<Worker> worker = make_fuzz_worker(
      std::move(instances), plan, hardware, {attempt.seed, attempt.number, cluster.rank(), cluster.size()},
      std::move(profiles), make_stepper, std::move(files));
  return {attempt.folder.path(), run_campaign(resources, *worker, attempt, budget, plan)};
}

}  // namespace harrow
