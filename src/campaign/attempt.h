#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "campaign/ledger.h"
#include "cluster/cluster.h"
#include "plan/plan.h"
#include "records/worker.h"
#include "store/run_folder.h"
#include "store/segment_writer.h"

namespace harrow {

/// One start of the program on a run's folder, and what it inherits from earlier ones.
struct Attempt {
  RunFolder folder{""};
  /// Held by rank 0.
  Descriptor lock;
  std::int64_t number = 1;
  std::uint64_t seed = 0;

  double earlier_seconds = 0;
  std::int64_t earlier_evaluations = 0;
  std::vector<Entry> earlier_findings;
  /// The size of the files with their findings.
  std::int64_t earlier_bytes = 0;
  Inheritance inheritance;
  Bequest bequest;
};

/// Makes the text of job.ini, once the seed is known.
using DescribeJob = std::function<std::string(std::uint64_t seed)>;

/// Collective. Claims the folder and publishes the manifest. To resume, the ranks read what is there between
/// them, and rewrite no finding. It throws InputError, naming the row or the file, if the inputs no longer
/// have the same content.
Attempt begin_attempt(Cluster& cluster, const Plan& plan, const std::vector<Instance>& instances,
                      const DescribeJob& describe_job, const std::vector<std::string>& classes = {});

}  // namespace harrow
