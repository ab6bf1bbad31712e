#include "harrow/store.h"

#include "store/merge.h"
#include "store/summary.h"

namespace harrow {

Store read_store(const std::filesystem::path& path) {
  const Catalog run = read_run(path);
  Store store{results_of(run), {}};
  store.findings.reserve(run.findings.size());
  for (const FindingEntry& entry : run.findings) store.findings.push_back(run.load(entry));
  return store;
}

}  // namespace harrow
