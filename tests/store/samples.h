#pragma once

#include <algorithm>

#include "records/catalog.h"
#include "support/random.h"
#include "support/tensors.h"

namespace harrow::testing {

inline std::vector<Tensor> random_tensors(Random& random) {
  std::vector<Tensor> tensors;
  for (const char* name : {"Z", "A"}) {  // not in alphabetical order
    const Shape shape = std::vector<Shape>{{}, {3}, {1, 2, 2}, {0, 2}}[random.below(4)];
    std::vector<double> values(element_count(shape));
    for (double& value : values) value = random.uniform(0, 200);
    if (random.chance(0.8F))
      tensors.push_back(
          make_tensor(name, static_cast<ElementType>(random.below(element_types().size())), shape, values));
  }
  return tensors;
}

inline Finding random_finding(std::int64_t row, Random& random) {
  return {random.bits(),
          row,
          kViolation,
          random_tensors(random),
          random_tensors(random),
          random.uniform(),
          random.uniform(),
          0,
          "restart",
          "Z A real [3]\n",
          row - 2,
          random_tensors(random),
          row * 10};
}

/// All of it in memory, with the findings by row and time.
inline Contents contents_of(const Catalog& run) {
  Contents contents{run};
  for (const FindingEntry& entry : run.findings) contents.findings.push_back(run.load(entry));
  return contents;
}

inline void sort_findings(Contents& contents) {
  std::ranges::sort(contents.findings, {}, [](const Finding& f) { return std::tie(f.row, f.seconds, f.id); });
}

inline Manifest manifest_of(size_t rows) {
  return {
      1,          1,         "time = 1\n",
      UINT64_MAX, "a build", std::vector<Instance>(rows, {"m \u00e9.onnx", "=p", "/m.onnx", "/p", "", "{}"})};
}

}  // namespace harrow::testing
