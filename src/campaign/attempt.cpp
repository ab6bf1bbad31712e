#include "campaign/attempt.h"

#include <random>

#include "campaign/same_inputs.h"
#include "campaign/status.h"
#include "records/settling.h"
#include "region/region.h"
#include "store/checkpoints.h"
#include "store/merge.h"
#include "store/store_writer.h"
#include "support/build.h"
#include "support/bytes.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/json.h"
#include "support/output_file.h"

namespace harrow {
namespace {

namespace fs = std::filesystem;

/// Each rank checks its part of the files.
void check_same_files(const Hashes& hashes, const Cluster& cluster) {
  int turn = 0;
  for (const auto& [path, hash] : hashes) {
    if (turn++ % cluster.size() != cluster.rank() || hash_input(path) == hash) continue;
    reject(path,
           "this file has changed since the run began; restore it, or start a new run with another --out");
  }
}

/// Rank 0's part: takes the folder, and reads what earlier attempts left.
InputHashes claim_folder(Attempt& attempt, const Plan& plan, const std::vector<Instance>& instances) {
  attempt.folder =
      plan.output.folder.empty() ? RunFolder::create_under("runs") : RunFolder(plan.output.folder);
  const RunFolder& folder = attempt.folder;
  make_folders(folder.path());
  attempt.lock = folder.lock();
  if (!plan.output.resume || !folder.holds_run()) {
    folder.check_vacant();
    attempt.seed = plan.seed ? *plan.seed : std::random_device()();
    return {};
  }
  const auto [earlier, totals] = merge_run(folder);
  attempt.number = earlier.run().attempt + 1;
  attempt.seed = plan.seed.value_or(earlier.run().seed);
  // A killed attempt's status is more recent than its last checkpoint.
  attempt.earlier_seconds = std::max(totals.seconds, read_status(folder.status()).value_or(Status{}).seconds);
  attempt.earlier_evaluations = totals.evaluations;
  attempt.earlier_bytes = static_cast<std::int64_t>(fs::file_size(folder.store()));
  for (const FindingEntry* finding : earlier.failures())
    attempt.earlier_findings.push_back({finding->row - 1, finding->id, finding->target, finding->epsilon,
                                        Entry::Stage::kPublished,
                                        work_of(*finding, totals.evaluations, totals.seconds)});
  for (const Result& result : results_of(earlier)) {
    attempt.inheritance.evaluations.push_back(result.status == status::kUnsearched ? 0 : result.evaluations);
    attempt.inheritance.seconds.push_back(result.seconds.value_or(0));
    if (result.status == status::kNonfinite)
      attempt.inheritance.nonfinite_rows.push_back(static_cast<int>(result.row) - 1);
  }
  return match_inputs(earlier, instances, plan, folder.path());
}

/// Calls `visit` with the name and the place of each thing that rank 0 has found.
void for_each_part(Attempt& attempt, std::string& folder, std::string& findings, Hashes& hashes, auto visit) {
  visit("folder", folder);
  visit("number", attempt.number);
  visit("seed", attempt.seed);
  visit("earlier_seconds", attempt.earlier_seconds);
  visit("earlier_evaluations", attempt.earlier_evaluations);
  visit("earlier_bytes", attempt.earlier_bytes);
  visit("earlier_findings", findings);
  visit("evaluations", attempt.inheritance.evaluations);
  visit("nonfinite_rows", attempt.inheritance.nonfinite_rows);
  visit("seconds", attempt.inheritance.seconds);
  visit("hashes", hashes);
}

/// Gives all ranks those. CBOR, unlike JSON, carries strings that are not UTF-8.
void spread(Cluster& cluster, Attempt& attempt, Hashes& hashes) {
  std::string folder = attempt.folder.path();
  std::string findings = bytes_of(std::span<const Entry>(attempt.earlier_findings));
  nlohmann::json message;
  for_each_part(attempt, folder, findings, hashes,
                [&](const char* name, auto& part) { message[name] = part; });
  std::string bytes;
  nlohmann::json::to_cbor(message, bytes);
  message = nlohmann::json::from_cbor(cluster.broadcast(bytes));
  if (cluster.is_root()) return;
  for_each_part(attempt, folder, findings, hashes,
                [&](const char* name, auto& part) { message[name].get_to(part); });
  attempt.folder = RunFolder(folder);
  attempt.earlier_findings = values_in<Entry>(findings);
}

}  // namespace

Attempt begin_attempt(Cluster& cluster, const Plan& plan, const std::vector<Instance>& instances,
                      const DescribeJob& describe_job, const std::vector<std::string>& classes) {
  Attempt attempt;
  InputHashes hashes;
  cluster.together([&] {
    if (cluster.is_root()) hashes = claim_folder(attempt, plan, instances);
  });
  spread(cluster, attempt, hashes.unchecked);
  const RunFolder& folder = attempt.folder;
  cluster.together([&] {
    if (!fs::is_directory(folder.path())) {
      reject(folder.path().string(),
             "rank {} does not see this folder; --out must be on a file system that all nodes share",
             cluster.rank());
    }
    check_same_files(hashes.unchecked, cluster);
    if (attempt.number > 1) attempt.inheritance.snapshots = open_snapshots(folder.checkpoint());
  });
  cluster.together([&] {
    if (!cluster.is_root()) return;
    hashes.checked.merge(hashes.unchecked);
    const RunTables start{
        Manifest{attempt.number, cluster.size(), describe_job(attempt.seed), attempt.seed, build_name(),
                 instances, plan.source.data.empty() ? "" : std::string(region_of(plan.region.norm).name()),
                 plan.region.radii, classes},
        std::move(hashes.checked)};
    make_folders(folder.segments());
    write_store(folder.manifest_segment(attempt.number), start, [](const auto& /*no finding*/) {}, nullptr);
    publish_file(folder.job(), start.run().options);
  });
  return attempt;
}

}  // namespace harrow
