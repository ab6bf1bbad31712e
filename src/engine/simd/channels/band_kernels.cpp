#include "engine/simd/channels/band_kernels.h"

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/simd/channels/band_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "engine/simd/channels/parts-inl.h"

HWY_BEFORE_NAMESPACE();
namespace harrow::simd::channels::HWY_NAMESPACE {
namespace {

constexpr hn::RebindToSigned<Tag> kIntegers;

/// Calls `body` with each vector of changes, the place of its piece, and its Part of that.
HWY_INLINE void for_changes(const Changes& changes, const auto& body) {
  const std::int64_t period = std::ssize(changes.factors);
  for (std::int64_t first = 0; first < changes.count; first += period) {
    const Changes piece = changes.part(first, HWY_MIN(period, changes.count - first));
    for_parts(piece.count, [&](auto part) HWY_ATTR {
      const Vector value = part.load(piece.values);
      body((piece.anchor == nullptr ? value : value - part.widen(piece.anchor)) *
               part.load(piece.factors.data()),
           first, part);
    });
  }
}

// The bits of magnitudes have their order, and NaN comes last in it.
HWY_FLATTEN float unit_for(const Changes changes) {
  constexpr float kLeast = 1e-30F;
  auto greatest = hn::BitCast(kIntegers, splat(kLeast));
  for_changes(changes, [&](Vector change, std::int64_t /*first*/, auto /*part*/) HWY_ATTR {
    greatest = hn::Max(greatest, hn::BitCast(kIntegers, hn::Abs(change)));
  });
  return std::bit_cast<float>(hn::ReduceMax(kIntegers, greatest)) * (1.0F / (kZeroByte - 1));
}

// In a sum with 1.5 * 2^23, the last bits are the nearest integer.
HWY_FLATTEN void round_to_bytes(const Changes changes, float unit, std::uint8_t* bytes, std::uint8_t zero) {
  const Vector scale = splat(1 / unit);
  const Vector shift = splat(0x1.8p23F + static_cast<float>(zero));
  for_changes(changes, [&](Vector change, std::int64_t first, auto part) HWY_ATTR {
    const auto bits = hn::BitCast(hn::RebindToUnsigned<Tag>(), hn::MulAdd(change, scale, shift));
    part.store(hn::TruncateTo(hn::Rebind<std::uint8_t, Tag>(), bits), bytes + first);
  });
}

/// A few rows at a time, so that none waits for its own unit.
HWY_FLATTEN void round_rows(const Changes changes, std::int64_t length, std::uint8_t* bytes, float* units) {
  constexpr std::int64_t kCachedFloats = 2048;
  const std::int64_t rows = changes.count / length;
  const std::int64_t together = kCachedFloats / length + 1;
  for (std::int64_t first = 0; first < rows; first += together) {
    const std::int64_t end = HWY_MIN(first + together, rows);
    for (std::int64_t row = first; row < end; ++row)
      units[row] = HWY_NAMESPACE::unit_for(changes.part(row * length, length));
    for (std::int64_t row = first; row < end; ++row)
      HWY_NAMESPACE::round_to_bytes(changes.part(row * length, length), units[row], bytes + row * length,
                                    kZeroByte);
  }
}

HWY_FLATTEN void raise_to_magnitudes(const float* values, float factor, std::span<float> greatest) {
  for_parts(std::ssize(greatest), [&](auto part) HWY_ATTR {
    part.store(hn::Max(hn::Abs(part.load(values)) * splat(factor), part.load(greatest.data())),
               greatest.data());
  });
}

HWY_FLATTEN void narrow(const float* values, std::int64_t count, Half* halves) {
  for_parts(count, [&](auto part) HWY_ATTR { part.narrow(part.load(values), halves); });
}

HWY_FLATTEN void deliver(const Sums all) {
  for (std::int64_t row = 0, at = 0; row < all.rows; ++row, at += all.length) {
    float* target = all.target + at;
    if (all.row_units == nullptr) {
      const float* sums = static_cast<const float*>(all.sums) + at;
      for_parts(all.length, [&](auto part) HWY_ATTR {
        const Vector value = all.bias == nullptr ? part.load(sums) : part.load(sums) + part.load(all.bias);
        part.write(value, target, all.accumulates);
        if (all.anchor != nullptr) part.narrow(value, all.anchor + at);
      });
      continue;
    }
    const std::int32_t* sums = static_cast<const std::int32_t*>(all.sums) + at;
    const Vector unit = splat(all.row_units[row]);
    for_parts(all.length, [&](auto part) HWY_ATTR {
      const Vector count = hn::ConvertTo(kTag, part.load(sums) - part.load(all.zeros));
      Vector value = count * unit * part.load(all.column_units);
      if (all.anchor != nullptr) {
        value += part.widen(all.anchor + at);
      } else if (all.bias != nullptr) {
        value += part.load(all.bias);
      }
      part.write(value, target, all.accumulates);
    });
  }
}

}  // namespace
}  // namespace harrow::simd::channels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace harrow::simd::channels {

HWY_EXPORT(unit_for);
HWY_EXPORT(round_to_bytes);
HWY_EXPORT(round_rows);
HWY_EXPORT(raise_to_magnitudes);
HWY_EXPORT(narrow);
HWY_EXPORT(deliver);

float unit_for(const Changes& changes) {
  return HWY_DYNAMIC_DISPATCH(unit_for)(changes);
}

void round_to_bytes(const Changes& changes, float unit, std::uint8_t* bytes, std::uint8_t zero) {
  HWY_DYNAMIC_DISPATCH(round_to_bytes)(changes, unit, bytes, zero);
}

void round_rows(const Changes& changes, std::int64_t length, std::uint8_t* bytes, float* units) {
  HWY_DYNAMIC_DISPATCH(round_rows)(changes, length, bytes, units);
}

void raise_to_magnitudes(const float* values, float factor, std::span<float> greatest) {
  HWY_DYNAMIC_DISPATCH(raise_to_magnitudes)(values, factor, greatest);
}

void narrow(const float* values, std::int64_t count, Half* halves) {
  HWY_DYNAMIC_DISPATCH(narrow)(values, count, halves);
}

void deliver(const Sums& sums) {
  HWY_DYNAMIC_DISPATCH(deliver)(sums);
}

}  // namespace harrow::simd::channels
#endif
