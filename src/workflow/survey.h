#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "campaign/rank_resources.h"
#include "problem/input_cache.h"
#include "survey/sampler.h"
#include "workflow/shared_rows.h"

namespace harrow {

/// A Sampler with all that it needs, for a command that looks at samples without searching.
class Survey {
 public:
  /// Collective. The ranks start their devices while rank 0 lists the rows.
  Survey(Cluster& cluster, Plan plan)
      : plan_(std::move(plan)),
        files_(std::make_shared<InputCache>(Plan{.source = plan_.source})),
        listing_(cluster, plan_, *files_),
        resources_(cluster, plan_.resources),
        instances_(listing_.take().instances),
        sampler_(cluster, instances_, plan_, resources_.hardware(), files_) {}

  [[nodiscard]] Sampler& sampler() { return sampler_; }

 private:
  Plan plan_;
  std::shared_ptr<InputCache> files_;
  SharedRows listing_;
  RankResources resources_;
  std::vector<Instance> instances_;
  Sampler sampler_;
};

}  // namespace harrow
