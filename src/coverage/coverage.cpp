#include "coverage/coverage.h"

#include <algorithm>
#include <utility>

namespace harrow {

void CoverageObservation::append(const CoverageObservation& more) {
  for (const int lane : more.lanes) lanes.push_back(static_cast<int>(novel.size()) + lane);
  novel.insert(novel.end(), more.novel.begin(), more.novel.end());
  cells.insert(cells.end(), more.cells.begin(), more.cells.end());
  distances.insert(distances.end(), more.distances.begin(), more.distances.end());
  signatures.insert(signatures.end(), more.signatures.begin(), more.signatures.end());
}

void Coverage::adopt(Criterion chosen, int outputs) {
  criterion = std::move(chosen);
  if (std::cmp_not_equal(map.size(), criterion.cells)) map = CoverageMap(criterion.cells);
  const size_t width = criterion.kind == Criterion::Kind::kTensorFuzz ? outputs : 0;
  if (signatures.width() != width) signatures = Signatures(width);
}

void Coverage::admit(CoverageObservation& observation) {
  for (const int lane : observation.lanes) observation.novel[lane] = 0;
  for (size_t i = 0; i < observation.cells.size(); ++i) {
    if (map.cells()[observation.cells[i]] == 0) observation.novel[observation.lanes[i]] = 1;
    map.cover(observation.cells[i]);
  }
  const size_t width = signatures.width();
  for (size_t lane = 0, admitted = 0; lane * width < observation.signatures.size(); ++lane) {
    const std::span signature = std::span(observation.signatures).subspan(lane * width, width);
    if (observation.novel[lane] != 0 && signatures.is_far(signature, criterion.threshold, admitted)) {
      signatures.add(signature);
      ++admitted;
    } else {
      observation.novel[lane] = 0;
    }
  }
}

std::vector<CoverageCount> Coverage::counts() const {
  if (criterion.kind == Criterion::Kind::kTensorFuzz) return {{.covered = signatures.added()}};
  std::vector<CoverageCount> counts;
  counts.reserve(criterion.parts.size());
  for (const Criterion::Part& part : criterion.parts) {
    counts.push_back({part.layer, part.label,
                      std::ranges::count(map.cells().subspan(part.first, part.cells), 1), part.cells});
  }
  return counts;
}

}  // namespace harrow
