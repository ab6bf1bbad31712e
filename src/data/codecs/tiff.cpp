#include <tiffio.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <memory>
#include <utility>

#include "data/codecs/codecs.h"

namespace harrow {
namespace {

/// Four samples of 16 bits for each pixel.
constexpr std::int64_t kMostTiffBytes = 8 * limits::kPixels;

struct TiffSource {
  std::string_view bytes;
  toff_t place = 0;
  bool ran_out = false;
  std::array<char, 256> error{"a strip or tile is not whole"};
};

tmsize_t take_tiff_bytes(thandle_t handle, void* to, tmsize_t count) {
  TiffSource& source = *static_cast<TiffSource*>(handle);
  const size_t taken =
      source.bytes.copy(static_cast<char*>(to), count, std::min<toff_t>(source.place, source.bytes.size()));
  source.place += taken;
  source.ran_out |= std::cmp_less(taken, count);
  return static_cast<tmsize_t>(taken);
}

toff_t tiff_size(thandle_t handle) {
  return static_cast<TiffSource*>(handle)->bytes.size();
}

toff_t seek_in_tiff(thandle_t handle, toff_t offset, int from) {
  toff_t& place = static_cast<TiffSource*>(handle)->place;
  return place = offset + (from == SEEK_CUR ? place : from == SEEK_END ? tiff_size(handle) : 0);
}

int note_tiff_error(TIFF* /*tiff*/, void* handle, const char* /*module*/, const char* format,
                    va_list values) {
  auto& error = static_cast<TiffSource*>(handle)->error;
  std::vsnprintf(error.data(), error.size(), format, values);
  return 1;
}

std::unique_ptr<TIFF, decltype(&TIFFClose)> open_tiff(TiffSource& source) {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                 TIFFOpenOptionsFree);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), kMostTiffBytes);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), note_tiff_error, &source);
  TIFFOpenOptionsSetWarningHandlerExtR(
      options.get(), [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
  return {TIFFClientOpenExt(
              "TIFF", "r", &source, take_tiff_bytes, take_tiff_bytes, seek_in_tiff,
              [](thandle_t) { return 0; }, tiff_size, nullptr, nullptr, options.get()),
          TIFFClose};
}

template <typename Value = std::uint16_t>
Value tiff_field(TIFF* tiff, std::uint32_t tag) {
  Value value = 0;
  TIFFGetFieldDefaulted(tiff, tag, &value);
  return value;
}

/// A pixel's colours, or its place in the palette, and then any alpha: 8 bits of each.
using TiffPixel = std::array<std::uint8_t, 5>;

struct TiffPicture {
  TIFF* tiff;
  std::int64_t height = tiff_field<std::uint32_t>(tiff, TIFFTAG_IMAGELENGTH);
  std::int64_t width = tiff_field<std::uint32_t>(tiff, TIFFTAG_IMAGEWIDTH);
  int bits = tiff_field(tiff, TIFFTAG_BITSPERSAMPLE);
  int samples = tiff_field(tiff, TIFFTAG_SAMPLESPERPIXEL);
  int space = tiff_field(tiff, TIFFTAG_PHOTOMETRIC);
  int colours = space == PHOTOMETRIC_SEPARATED                           ? 4
                : space == PHOTOMETRIC_RGB || space == PHOTOMETRIC_YCBCR ? 3
                                                                         : 1;
  std::vector<TiffPixel> pixels;

  std::uint8_t sample_at(const std::uint8_t* line, std::int64_t place) const {
    if (bits == 8) return line[place];
    if (bits == 16) return line[2 * place + (std::endian::native == std::endian::little ? 1 : 0)];
    const int top = (1 << bits) - 1;
    const int value = line[place * bits / 8] >> (8 - bits - place * bits % 8) & top;
    return space == PHOTOMETRIC_PALETTE ? value : value * 255 / top;
  }
};

void check_tiff_kind(const ImageFile& file, const TiffPicture& picture) {
  if (tiff_field(picture.tiff, TIFFTAG_SAMPLEFORMAT) != SAMPLEFORMAT_UINT)
    file.unsupported("a TIFF of floats or signed numbers");
  if (picture.bits > (picture.space == PHOTOMETRIC_PALETTE ? 8 : 16) ||
      !std::has_single_bit<unsigned>(picture.bits))
    file.unsupported(fmt::format("a TIFF of {} bits", picture.bits));
  // Grey with more than an alpha beside it is a stack of bands.
  if (picture.space > PHOTOMETRIC_YCBCR || picture.samples < picture.colours ||
      (picture.colours == 1 && picture.samples > 2))
    file.unsupported(
        fmt::format("a TIFF of {} channels in the colour space {}", picture.samples, picture.space));
}

/// Reads the strips or tiles. libtiff's RGBA reader would multiply by alpha, and it misreads grey with alpha.
bool read_tiff_samples(const ImageFile& file, TiffPicture& picture) {
  TIFF* tiff = picture.tiff;
  const bool tiled = TIFFIsTiled(tiff) != 0;
  const std::int64_t across = tiled ? tiff_field<std::uint32_t>(tiff, TIFFTAG_TILEWIDTH) : picture.width;
  const std::int64_t down =
      tiled ? tiff_field<std::uint32_t>(tiff, TIFFTAG_TILELENGTH)
            : std::min<std::int64_t>(tiff_field<std::uint32_t>(tiff, TIFFTAG_ROWSPERSTRIP), picture.height);
  const int together = tiff_field(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? 1 : picture.samples;
  const int kept = std::min(picture.samples, picture.colours + 1);
  file.check_size(down, across);
  const std::int64_t line_bytes = (across * together * picture.bits + 7) / 8;
  if (down * line_bytes > kMostTiffBytes) file.unsupported("a TIFF with such large strips or tiles");
  std::vector<std::uint8_t> block(down * line_bytes);
  std::uint32_t number = 0;
  for (int plane = 0; plane < kept; plane += together) {
    for (std::int64_t top = 0; top < picture.height; top += down) {
      const std::int64_t rows = std::min(down, picture.height - top);
      for (std::int64_t left = 0; left < picture.width; left += across) {
        const auto read = tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
        if (read(tiff, number++, block.data(), std::ssize(block)) < rows * line_bytes) return false;
        for (std::int64_t y = 0; y < rows; ++y) {
          for (std::int64_t x = 0; x < std::min(across, picture.width - left); ++x) {
            TiffPixel& pixel = picture.pixels[(top + y) * picture.width + left + x];
            for (int i = 0; i < std::min(together, kept); ++i)
              pixel[plane + i] = picture.sample_at(&block[y * line_bytes], x * together + i);
          }
        }
      }
    }
  }
  return true;
}

bool read_tiff_ycbcr(TiffPicture& picture) {
  std::vector<std::uint32_t> colours(picture.pixels.size());
  const int as_stored = tiff_field(picture.tiff, TIFFTAG_ORIENTATION);
  if (!TIFFReadRGBAImageOriented(picture.tiff, picture.width, picture.height, colours.data(), as_stored, 1))
    return false;
  std::ranges::transform(colours, picture.pixels.begin(), [](std::uint32_t colour) {
    return TiffPixel{std::uint8_t(TIFFGetR(colour)), std::uint8_t(TIFFGetG(colour)),
                     std::uint8_t(TIFFGetB(colour)), 255};
  });
  return true;
}

/// Leaves red, green and blue at the start of each pixel.
void convert_tiff_colours(const ImageFile& file, TiffPicture& picture) {
  std::uint16_t extras = 0;
  const std::uint16_t* kinds = nullptr;
  TIFFGetField(picture.tiff, TIFFTAG_EXTRASAMPLES, &extras, &kinds);
  const bool premultiplied =
      extras > 0 && kinds[0] == EXTRASAMPLE_ASSOCALPHA && picture.samples > picture.colours;
  std::array<const std::uint16_t*, Image::kChannels> palette{};
  auto& [reds, greens, blues] = palette;
  if (picture.space == PHOTOMETRIC_PALETTE &&
      !TIFFGetField(picture.tiff, TIFFTAG_COLORMAP, &reds, &greens, &blues))
    file.damaged("its palette is missing");
  for (TiffPixel& pixel : picture.pixels) {
    const TiffPixel stored = pixel;
    const auto plain = [&](int sample) -> int {
      const int alpha = stored[picture.colours];
      if (!premultiplied) return stored[sample];
      return alpha == 0 ? 0 : std::min(stored[sample] * 255 / alpha, 255);
    };
    for (int channel = 0; channel < Image::kChannels; ++channel) {
      switch (picture.space) {
        case PHOTOMETRIC_MINISWHITE: pixel[channel] = 255 - plain(0); break;
        case PHOTOMETRIC_PALETTE: pixel[channel] = palette[channel][stored[0]] >> 8; break;
        case PHOTOMETRIC_SEPARATED:
          pixel[channel] = ((255 - plain(channel)) * (255 - plain(3)) + 127) / 255;
          break;
        default: pixel[channel] = plain(picture.colours == 1 ? 0 : channel);
      }
    }
  }
}

}  // namespace

Image decode_tiff(const ImageFile& file) {
  TiffSource source{file.bytes};
  const auto tiff = open_tiff(source);
  if (source.ran_out) file.cut_short();  // libtiff would take a picture without its palette for grey
  if (!tiff) file.damaged(source.error.data());
  TiffPicture picture{tiff.get()};
  check_tiff_kind(file, picture);
  file.check_size(picture.height, picture.width);
  picture.pixels.resize(picture.height * picture.width);
  if (!(picture.space == PHOTOMETRIC_YCBCR ? read_tiff_ycbcr(picture) : read_tiff_samples(file, picture)))
    file.damaged(source.error.data());
  convert_tiff_colours(file, picture);
  // Pillow turns a TIFF, and no other kind of file, as its tag says.
  const int turn = tiff_field(tiff.get(), TIFFTAG_ORIENTATION) - ORIENTATION_TOPLEFT;
  const bool transposed = turn >= 4;
  Image image = transposed ? file.black_image(picture.width, picture.height)
                           : file.black_image(picture.height, picture.width);
  for (std::int64_t row = 0; row < image.height; ++row) {
    for (std::int64_t column = 0; column < image.width; ++column) {
      const std::int64_t y = turn % 4 >= 2 ? image.height - 1 - row : row;
      const std::int64_t x = turn % 4 == 1 || turn % 4 == 2 ? image.width - 1 - column : column;
      const TiffPixel& pixel = picture.pixels[transposed ? x * picture.width + y : y * picture.width + x];
      std::copy_n(pixel.begin(), Image::kChannels, pixel_at(image, row, column));
    }
  }
  return image;
}

}  // namespace harrow
