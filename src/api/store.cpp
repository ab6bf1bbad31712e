#include "harrow/store.h"

#include "store/merge.h"
#include "store/results.h"

namespace harrow {

Store read_store(const std::filesystem::path& path) {
  const Contents contents = read_run(path);
  Store store{results_of(contents), {}};
  for (const Finding* finding : in_order(contents)) store.findings.push_back(*finding);
  return store;
}

}  // namespace harrow
