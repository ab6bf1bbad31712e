#include "campaign/attempt.h"

#include <random>

#include "campaign/same_inputs.h"
#include "campaign/status.h"
#include "records/run_options.h"
#include "records/settling.h"
#include "store/checkpoints.h"
#include "store/merge.h"
#include "store/store_writer.h"
#include "support/build.h"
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
InputHashes claim_folder(Attempt& attempt, const Options& options, const std::vector<Instance>& instances) {
  attempt.folder = options.out.empty() ? RunFolder::create_under("runs") : RunFolder(options.out);
  const RunFolder& folder = attempt.folder;
  make_folders(folder.path());
  attempt.lock = folder.lock();
  if (!options.resume || !folder.holds_run()) {
    folder.check_vacant();
    attempt.seed = options.seed ? *options.seed : std::random_device()();
    return {};
  }
  const auto [earlier, totals] = merge_run(folder);
  attempt.number = earlier.run().attempt + 1;
  attempt.seed = options.seed.value_or(earlier.run().seed);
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
  return match_inputs(earlier, instances, options, folder.path());
}

/// Gives all ranks what rank 0 found. CBOR, unlike JSON, carries paths that are not UTF-8.
void spread(Cluster& cluster, Attempt& attempt, Hashes& hashes) {
  nlohmann::json message = {attempt.folder.path().string(),
                            attempt.number,
                            attempt.seed,
                            attempt.earlier_seconds,
                            attempt.earlier_evaluations,
                            hashes,
                            attempt.earlier_bytes,
                            attempt.inheritance.evaluations,
                            attempt.inheritance.nonfinite_rows,
                            attempt.inheritance.seconds,
                            nlohmann::json::array()};
  for (const Entry& entry : attempt.earlier_findings)
    message.back().push_back({entry.row, entry.id, entry.target, entry.epsilon, entry.work});
  std::string bytes;
  nlohmann::json::to_cbor(message, bytes);
  message = nlohmann::json::from_cbor(cluster.broadcast(bytes));
  if (cluster.is_root()) return;
  attempt.folder = RunFolder(message[0].get<std::string>());
  attempt.number = message[1];
  attempt.seed = message[2];
  attempt.earlier_seconds = message[3];
  attempt.earlier_evaluations = message[4];
  hashes = message[5].get<Hashes>();
  attempt.earlier_bytes = message[6];
  message[7].get_to(attempt.inheritance.evaluations);
  message[8].get_to(attempt.inheritance.nonfinite_rows);
  message[9].get_to(attempt.inheritance.seconds);
  for (const nlohmann::json& entry : message.back())
    attempt.earlier_findings.push_back(
        {entry[0], entry[1], entry[2], entry[3], Entry::Stage::kPublished, entry[4]});
}

}  // namespace

Attempt begin_attempt(Cluster& cluster, const Options& options, const std::vector<Instance>& instances,
                      const DescribeJob& describe_job, const std::vector<std::string>& classes) {
  Attempt attempt;
  InputHashes hashes;
  cluster.together([&] {
    if (cluster.is_root()) hashes = claim_folder(attempt, options, instances);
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
                 instances, options.data.empty() ? "" : options.norm, epsilons_of(options), classes},
        std::move(hashes.checked)};
    make_folders(folder.segments());
    write_store(folder.manifest_segment(attempt.number), start, [](const auto& /*no finding*/) {}, nullptr);
    publish_file(folder.job(), start.run().options);
  });
  return attempt;
}

}  // namespace harrow
