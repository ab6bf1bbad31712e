#include "coverage/coverage_map.h"

#include <stdexcept>

namespace harrow {

void CoverageMap::merge(std::span<const std::uint8_t> other) {
  if (other.size() != cells_.size()) throw std::logic_error("merged the coverage of different models");
  for (size_t cell = 0; cell < cells_.size(); ++cell) {
    if (other[cell] == 0 || cells_[cell] != 0) continue;
    cells_[cell] = 1;
    ++covered_;
  }
}

}  // namespace harrow
