#include "fuzz/saved_seeds.h"

#include <algorithm>
#include <cstring>

#include "support/tensors.h"

namespace harrow {
namespace {

/// The columns of a snapshot's `traits`.
enum Trait : std::uint8_t { kDisjunct, kMargin, kEnergy, kNovel, kTraits };
/// A row of `lineages`, which the first format version lacks: the transform, and then the closeness.
constexpr std::int64_t kLineage = Transform::kCount + 1;

}  // namespace

std::vector<Tensor> save_seeds(std::span<const Seed> seeds) {
  if (seeds.empty()) return {};
  const std::int64_t count = std::ssize(seeds);
  Tensor positions{"positions", ElementType::kFloat32, {count, std::ssize(*seeds[0].position)}, {}};
  std::vector<double> traits;
  std::vector<double> lineages;
  for (const Seed& seed : seeds) {
    const std::span<const std::byte> bytes = std::as_bytes(std::span(*seed.position));
    positions.bytes.insert(positions.bytes.end(), bytes.begin(), bytes.end());
    traits.insert(traits.end(),
                  {static_cast<double>(seed.disjunct), seed.margin, seed.energy, seed.novel ? 1.0 : 0.0});
    lineages.insert(lineages.end(), seed.transform.amounts.begin(), seed.transform.amounts.end());
    lineages.push_back(seed.closeness);
  }
  return {std::move(positions), make_tensor("traits", ElementType::kFloat64, {count, kTraits}, traits),
          make_tensor("lineages", ElementType::kFloat32, {count, kLineage}, lineages)};
}

std::vector<Seed> restore_seeds(std::span<const Tensor> tensors) {
  if (tensors.size() < 2 || tensors[0].type != ElementType::kFloat32 || tensors[0].shape.size() != 2)
    return {};
  const std::vector<double> traits = tensors[1].values();
  const std::vector<double> lineages = tensors.size() > 2 ? tensors[2].values() : std::vector<double>();
  const size_t count = traits.size() / kTraits;
  const size_t seed_bytes = sizeof(float) * tensors[0].shape[1];
  if (tensors[0].bytes.size() != count * seed_bytes) return {};
  std::vector<Seed> seeds;
  for (size_t i = 0; i < count; ++i) {
    const double* trait = &traits[i * kTraits];
    const bool in_range = trait[kDisjunct] >= 0 && trait[kDisjunct] <= INT32_MAX;  // which NaN is not
    if (!in_range) continue;
    std::vector<float> position(tensors[0].shape[1]);
    std::memcpy(position.data(), &tensors[0].bytes[i * seed_bytes], seed_bytes);
    Seed& seed = seeds.emplace_back(share(std::move(position)), static_cast<std::int64_t>(trait[kDisjunct]),
                                    static_cast<float>(trait[kMargin]), static_cast<float>(trait[kEnergy]),
                                    trait[kNovel] != 0);
    seed.lineage = std::ssize(seeds);
    if (lineages.size() < (i + 1) * kLineage) continue;
    std::copy_n(&lineages[i * kLineage], Transform::kCount, seed.transform.amounts.begin());
    seed.closeness = static_cast<float>(lineages[i * kLineage + Transform::kCount]);
  }
  return seeds;
}

}  // namespace harrow
