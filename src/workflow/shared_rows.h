#pragma once

#include <functional>
#include <future>
#include <memory>
#include <string>

#include "cluster/cluster.h"
#include "problem/data_rows.h"

namespace harrow {

/// Collective. Rank 0 runs `make`, and all ranks get its text, or throw its error.
std::string made_by_root(Cluster& cluster, const std::function<std::string()>& make);

/// The rows of a plan on all ranks. Rank 0 alone lists them and checks their reading, while the others load
/// the model. With several ranks another thread does that, so that the caller can start its device meanwhile.
class SharedRows {
 public:
  /// `files` must outlive it. A lone rank throws here what take() would.
  SharedRows(Cluster& cluster, const Plan& plan, InputCache& files);

  /// Collective; call it once. Only rank 0 gets the lines for the user. Throws InputError on all ranks alike.
  Rows take();

 private:
  Cluster& cluster_;
  InputCache& files_;
  Rows rows_;
  std::future<std::string> message_;  // last, as its thread uses the others
};

}  // namespace harrow
