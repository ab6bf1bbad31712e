#include "problem/stored_rows.h"

#include <algorithm>
#include <utility>

#include "problem/binding.h"
#include "problem/ensemble.h"

namespace harrow {

StoredRows::StoredRows(const Contents& run, Options rules)
    : instances_(run.run().instances), rules_(std::move(rules)), cache_(rules_, run.hashes) {}

std::vector<const Finding*> StoredRows::by_model(std::vector<const Finding*> findings) const {
  std::ranges::stable_sort(findings, {},
                           [&](const Finding* f) -> const auto& { return instance(f->row).onnx_path; });
  return findings;
}

StoredRows::Row StoredRows::open(std::int64_t row) {
  if (std::exchange(row_, 0) != row) {
    std::shared_ptr<const SpecPlan> plan = cache_.spec_of(instance(row));
    if (std::string use = use_of(instance(row), plan->spec()); !last_.oracle || use != use_) {
      last_.oracle.reset();
      auto oracle = std::make_shared<Oracle>();
      for (const ModelFiles& files : member_files(instance(row).models(), rules_))
        oracle->add(cache_.read_model(files, plan->spec()));
      last_.oracle = std::move(oracle);
      use_ = std::move(use);
    }
    last_.domain = std::make_shared<const Domain>(std::move(plan), last_.oracle->model(), rules_);
  }
  row_ = row;
  return last_;
}

}  // namespace harrow
