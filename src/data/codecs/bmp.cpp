#include <algorithm>
#include <bit>

#include "data/codecs/codecs.h"

namespace harrow {
namespace {

enum class BmpCompression : std::uint8_t { kNone, kRunsOf8, kRunsOf4, kMasks };

/// The little-endian number of `count` bytes at `place`.
std::uint32_t bmp_number(const ImageFile& file, std::int64_t place, int count) {
  if (place + count > std::ssize(file.bytes)) file.cut_short();
  std::uint32_t number = 0;
  while (count-- > 0) number = number << 8 | file.octets()[place + count];
  return number;
}

/// The value of a pixel in a row of them that starts at `first`.
std::uint32_t bmp_value(const ImageFile& file, std::int64_t first, std::int64_t pixel, int bits) {
  const std::uint32_t number = bmp_number(file, first + pixel * bits / 8, (bits + 7) / 8);
  return bits >= 8 ? number : number >> (8 - bits - pixel * bits % 8) & ((1 << bits) - 1);
}

struct BmpHeader {
  std::int64_t first_pixel = 0;
  std::int64_t width = 0;
  /// Rows go upwards, unless this is negative.
  std::int64_t height = 0;
  int bits = 0;
  BmpCompression compression = BmpCompression::kNone;
  /// For up to 8 bits.
  std::array<Rgb, 256> palette{};
  /// For more.
  std::array<std::uint32_t, Image::kChannels> masks{0xFF0000, 0xFF00, 0xFF};

  Rgb colour(std::uint32_t value) const {
    if (bits <= 8) return palette[value];
    Rgb levels{};
    std::ranges::transform(masks, levels.begin(), [&](std::uint32_t mask) {
      return mask >> std::countr_zero(mask) == 255 ? (value & mask) >> std::countr_zero(mask)
                                                   : std::uint64_t{value & mask} * 255 / mask;
    });
    return levels;
  }
};

BmpHeader read_bmp_header(const ImageFile& file) {
  const auto at = [&](std::int64_t place, int count = 4) { return bmp_number(file, place, count); };
  const std::int64_t size = at(14);
  const bool old = size == 12;  // as in OS/2
  if (!old && (size < 40 || size > 124)) file.damaged("its header is no BMP header");
  BmpHeader header{.first_pixel = at(10),
                   .width = static_cast<std::int32_t>(at(18, old ? 2 : 4)),
                   .height = static_cast<std::int32_t>(old ? at(20, 2) : at(22)),
                   .bits = static_cast<int>(at(old ? 24 : 28, 2))};
  const std::uint32_t compression = old ? 0 : at(30);
  // The depths that each compression has.
  static const std::array<std::vector<int>, 4> depths{{{1, 2, 4, 8, 16, 24, 32}, {8}, {4}, {16, 24, 32}}};
  if (compression >= depths.size() || std::ranges::count(depths[compression], header.bits) == 0)
    file.unsupported(fmt::format("a BMP of {} bits with the compression {}", header.bits, compression));
  header.compression = static_cast<BmpCompression>(compression);
  if (header.bits == 16) header.masks = {0x7C00, 0x3E0, 0x1F};
  if (header.compression == BmpCompression::kMasks) header.masks = {at(54), at(58), at(62)};
  if (std::ranges::count(header.masks, 0) > 0) file.damaged("a colour has no bits");
  const std::int64_t entry = old ? 3 : 4;
  const std::int64_t listed = old ? 0 : at(46);
  const std::int64_t colours = header.bits > 8 ? 0 : listed > 0 ? listed : 1 << header.bits;
  // Some programs leave the palette out of the pixels' offset.
  if (header.first_pixel <= 14 + size) header.first_pixel = 14 + size + entry * colours;
  for (std::int64_t index = 0; index < std::min(colours, std::ssize(header.palette)); ++index) {
    for (int channel = 0; channel < Image::kChannels; ++channel)
      header.palette[index][channel] = at(14 + size + entry * index + 2 - channel, 1);
  }
  return header;
}

/// `paint` takes a row, a column and a value. Rows may run over their ends.
template <typename Paint>
void unpack_bmp_runs(const ImageFile& file, const BmpHeader& header, const Paint& paint) {
  std::int64_t place = header.first_pixel;
  const auto next = [&] { return bmp_number(file, place++, 1); };
  for (std::int64_t row = 0, column = 0; row < std::abs(header.height);) {
    const std::int64_t repeats = next();
    const std::int64_t code = next();
    if (repeats > 0) {
      for (std::int64_t i = 0; i < repeats; ++i)
        paint(row, column++, bmp_value(file, place - 1, i % (8 / header.bits), header.bits));
    } else if (code == 0) {
      ++row;
      column = 0;
    } else if (code == 1) {
      return;
    } else if (code == 2) {
      column += next();
      row += next();
    } else {
      for (std::int64_t i = 0; i < code; ++i) paint(row, column++, bmp_value(file, place, i, header.bits));
      place += (code * header.bits + 15) / 16 * 2;
    }
  }
}

}  // namespace

Image decode_bmp(const ImageFile& file) {
  const BmpHeader header = read_bmp_header(file);
  Image image = file.black_image(std::abs(header.height), header.width);
  const auto paint = [&](std::int64_t row, std::int64_t column, std::uint32_t value) {
    if (column >= image.width) return;
    std::ranges::copy(header.colour(value),
                      pixel_at(image, header.height > 0 ? image.height - 1 - row : row, column));
  };
  const bool has_runs =
      header.compression == BmpCompression::kRunsOf8 || header.compression == BmpCompression::kRunsOf4;
  const std::int64_t row_bytes = (header.width * header.bits + 31) / 32 * 4;
  for (std::int64_t row = 0; row < image.height; ++row) {
    // What the runs skip has the first colour.
    for (std::int64_t column = 0; column < image.width; ++column)
      paint(row, column,
            has_runs ? 0 : bmp_value(file, header.first_pixel + row * row_bytes, column, header.bits));
  }
  if (has_runs) unpack_bmp_runs(file, header, paint);
  return image;
}

}  // namespace harrow
