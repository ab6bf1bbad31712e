#include "campaign/attempt.h"

#include <random>

#include "campaign/merging.h"
#include "campaign/same_inputs.h"
#include "campaign/status.h"
#include "records/settling.h"
#include "region/region.h"
#include "store/checkpoints.h"
#include "store/stock.h"
#include "store/store_writer.h"
#include "support/build.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/output_file.h"

namespace harrow {
namespace {

namespace fs = std::filesystem;

/// What rank 0 has found out, for all ranks.
struct FolderClaim {
  std::string folder;
  bool resumes = false;
  std::uint64_t seed = 0;

  void carry(Message& message) { message.carry(folder, resumes, seed); }
};

FolderClaim claim_folder(const Plan& plan, Descriptor& lock) {
  const RunFolder folder =
      plan.output.folder.empty() ? RunFolder::create_under("runs") : RunFolder(plan.output.folder);
  make_folders(folder.path());
  lock = folder.lock();
  if (plan.output.resume && folder.holds_run()) return {folder.path(), true};
  folder.check_vacant();
  return {folder.path(), false, plan.seed ? *plan.seed : std::random_device()()};
}

void inherit(Attempt& attempt, const Stock& stock, const Plan& plan) {
  const Catalog& earlier = stock.catalog();
  const std::vector<Result> results = results_of(earlier);
  const Totals totals = totals_of(earlier, results);
  attempt.number = earlier.run().attempt + 1;
  attempt.seed = plan.seed.value_or(earlier.run().seed);
  // A killed attempt's status is more recent than its last checkpoint.
  attempt.earlier_seconds =
      std::max(totals.seconds, read_status(attempt.folder.status()).value_or(Status{}).seconds);
  attempt.earlier_evaluations = totals.evaluations;
  attempt.earlier_bytes = stock.bytes();
  for (const FindingEntry* finding : earlier.failures())
    attempt.earlier_findings.push_back({finding->row - 1, finding->id, finding->target, finding->epsilon,
                                        Entry::Stage::kPublished,
                                        work_of(*finding, totals.evaluations, totals.seconds)});
  for (const Result& result : results) {
    attempt.inheritance.evaluations.push_back(result.status == status::kUnsearched ? 0 : result.evaluations);
    attempt.inheritance.seconds.push_back(result.seconds.value_or(0));
    if (result.status == status::kNonfinite)
      attempt.inheritance.nonfinite_rows.push_back(static_cast<int>(result.row) - 1);
  }
}

/// Gives all ranks what inherit() has given rank 0.
void spread(Cluster& cluster, Attempt& attempt) {
  const auto carry = [&](Message& message) {
    message.carry(attempt.number, attempt.seed, attempt.earlier_seconds, attempt.earlier_evaluations,
                  attempt.earlier_bytes, attempt.earlier_findings, attempt.inheritance.evaluations,
                  attempt.inheritance.nonfinite_rows, attempt.inheritance.seconds);
  };
  Message sent;
  if (cluster.is_root()) carry(sent);
  const std::string bytes = cluster.broadcast(std::move(sent).bytes());
  Message arrived(bytes);
  if (!cluster.is_root()) carry(arrived);
}

/// Each rank checks its part of rank 0's `hashes`.
void check_same_files(const Hashes& hashes, Cluster& cluster) {
  struct Part {
    std::vector<format::HashRecord> files;
    void carry(Message& message) { message.carry_table(format::kHashColumns, files); }
  };
  std::vector<Part> parts(cluster.is_root() ? cluster.size() : 0);
  for (size_t turn = 0; const auto& [path, hash] : hashes)
    parts[turn++ % parts.size()].files.push_back({path, hash});
  std::vector<std::string> messages;
  std::ranges::transform(parts, std::back_inserter(messages), message_with<Part>);
  const Part own = value_in<Part>(cluster.scatter(messages));
  cluster.together([&] {
    for (const auto& [path, hash] : own.files) {
      if (hash_input(path) == hash) continue;
      reject(path,
             "this file has changed since the run began; restore it, or start a new run with another --out");
    }
  });
}

/// Returns, on rank 0, the hashes of the files where they lie now.
Hashes resume(Cluster& cluster, Attempt& attempt, const Plan& plan, const std::vector<Instance>& instances) {
  RankCrew crew(cluster);
  Stock stock(attempt.folder, crew);
  InputHashes hashes;
  crew.on_root([&] {
    inherit(attempt, stock, plan);
    hashes = match_inputs(stock.catalog(), instances, plan, attempt.folder.path());
  });
  spread(cluster, attempt);
  check_same_files(hashes.unchecked, cluster);
  attempt.bequest = stock.hand_over(attempt.number);
  cluster.together([&] { attempt.inheritance.snapshots = open_snapshots(attempt.folder.checkpoint()); });
  hashes.checked.merge(hashes.unchecked);
  return std::move(hashes.checked);
}

}  // namespace

Attempt begin_attempt(Cluster& cluster, const Plan& plan, const std::vector<Instance>& instances,
                      const DescribeJob& describe_job, const std::vector<std::string>& classes) {
  Attempt attempt;
  FolderClaim claim;
  cluster.together([&] {
    if (cluster.is_root()) claim = claim_folder(plan, attempt.lock);
  });
  claim = value_in<FolderClaim>(cluster.broadcast(message_with(claim)));
  attempt.folder = RunFolder(claim.folder);
  attempt.seed = claim.seed;
  const RunFolder& folder = attempt.folder;
  cluster.together([&] {
    if (fs::is_directory(folder.path())) return;
    reject(folder.path().string(),
           "rank {} does not see this folder; --out must be on a file system that all nodes share",
           cluster.rank());
  });
  Hashes hashes = claim.resumes ? resume(cluster, attempt, plan, instances) : Hashes();
  cluster.together([&] {
    if (!cluster.is_root()) return;
    const std::string job = describe_job(attempt.seed);
    Inventory start{{Manifest{attempt.number, cluster.size(), job, attempt.seed, build_name(), instances,
                              plan.source.data.empty() ? "" : std::string(region_of(plan.region.norm).name()),
                              plan.region.radii, classes},
                     std::move(hashes)}};
    make_folders(folder.segments());
    write_store(folder.manifest_segment(attempt.number), std::move(start), nullptr);
    publish_file(folder.job(), job);
  });
  return attempt;
}

}  // namespace harrow
