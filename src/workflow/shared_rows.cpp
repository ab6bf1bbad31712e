#include "workflow/shared_rows.h"

#include "problem/data_listing.h"
#include "problem/packed_rows.h"

namespace harrow {

std::string made_by_root(Cluster& cluster, const std::function<std::string()>& make) {
  std::string own;
  cluster.together([&] {
    if (cluster.is_root()) own = make();
  });
  return cluster.broadcast(own);
}

SharedRows::SharedRows(Cluster& cluster, const Plan& plan, InputCache& files)
    : cluster_(cluster), files_(files) {
  if (cluster.size() == 1) {
    rows_ = rows_of(plan, files);
    return;
  }
  message_ = std::async(std::launch::async, [this, plan, is_root = cluster.is_root()] {
    if (!is_root) {
      load_model_ahead(plan, files_);
      return std::string();
    }
    rows_ = rows_of(plan, files_);
    return pack_rows(rows_, files_);
  });
}

Rows SharedRows::take() {
  if (cluster_.size() == 1) return std::move(rows_);
  const std::string message = made_by_root(cluster_, [&] { return message_.get(); });
  cluster_.together([&] {
    if (cluster_.is_root()) return;
    message_.get();
    rows_ = unpack_rows(message, files_);
  });
  return std::move(rows_);
}

}  // namespace harrow
