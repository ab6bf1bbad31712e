#include "fuzz/outbox.h"

#include <algorithm>
#include <functional>

#include "support/bytes.h"

namespace harrow {
namespace {

constexpr size_t kMostPosted = 32;

/// The position follows it. A header of zeros ends a block.
struct Header {
  std::int32_t inputs;
  std::int32_t row;
  std::int32_t disjunct;
  float margin;
  float energy;
  std::int32_t novel;
  Transform transform;
};

}  // namespace

void Outbox::post(int row, const Seed& seed) {
  // Among equals the newer goes first: a later best point replaces an earlier one.
  const auto place = std::ranges::lower_bound(posted_, seed.energy, std::greater(),
                                              [](const RowSeed& posted) { return posted.seed.energy; });
  posted_.insert(place, {row, seed});
  if (posted_.size() > kMostPosted) posted_.pop_back();
}

void Outbox::pack(std::span<std::byte> block) {
  ByteWriter writer(block);
  for (std::deque<RowSeed>* queue : {&handed_over_, &posted_}) {
    for (; !queue->empty(); queue->pop_front()) {
      const auto& [row, seed] = queue->front();
      const size_t size = packed_size(seed.position->size());
      if (size > block.size()) continue;  // it would never fit
      if (size > writer.room()) return;
      const Header header{static_cast<std::int32_t>(seed.position->size()),
                          row,
                          static_cast<std::int32_t>(seed.disjunct),
                          seed.margin,
                          seed.energy,
                          seed.novel ? 1 : 0,
                          seed.transform};
      writer.write(std::span(&header, 1));
      writer.write(std::span(*seed.position));
    }
  }
}

std::vector<RowSeed> Outbox::unpack(std::span<const std::byte> block) {
  std::vector<RowSeed> seeds;
  for (ByteReader reader(block); reader.left() >= sizeof(Header);) {
    Header header{};
    reader.read(std::span(&header, 1));
    if (header.inputs == 0) break;
    std::vector<float> position(header.inputs);
    reader.read(std::span(position));
    seeds.push_back(
        {header.row,
         {share(std::move(position)), header.disjunct, header.margin, header.energy, header.novel != 0}});
    seeds.back().seed.transform = header.transform;
  }
  return seeds;
}

size_t Outbox::packed_size(size_t inputs) {
  return sizeof(Header) + inputs * sizeof(float);
}

}  // namespace harrow
