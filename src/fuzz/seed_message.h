#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "search/corpus.h"
#include "support/bytes.h"

namespace harrow {

/// A seed between ranks.
struct SeedMessage {
  static SeedMessage of(const Seed& seed) {
    return {bytes_of(std::span(*seed.position)),
            seed.transform,
            seed.disjunct,
            seed.lineage,
            seed.tries,
            seed.margin,
            seed.energy,
            seed.closeness,
            seed.novel};
  }

  [[nodiscard]] Seed seed() const {
    return {.position = share(values_in<float>(position)),
            .disjunct = disjunct,
            .margin = margin,
            .energy = energy,
            .novel = novel,
            .transform = transform,
            .closeness = closeness,
            .lineage = lineage,
            .tries = tries};
  }

  std::string position;
  Transform transform;
  std::int64_t disjunct = 0, lineage = 0;
  int tries = 0;
  float margin = 0, energy = 0, closeness = 1;
  bool novel = false;
};

}  // namespace harrow
