#include "data/images.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "data/codecs/codecs.h"
#include "support/error.h"

namespace harrow {
namespace {

double weight_at(double distance, bool cubic) {
  const double d = std::abs(distance);
  if (!cubic) return std::max(1 - d, 0.0);
  if (d < 1) return (1.5 * d - 2.5) * d * d + 1;  // Catmull and Rom's spline
  return d < 2 ? ((-0.5 * d + 2.5) * d - 4) * d + 2 : 0;
}

/// Scales and crops the rows, and returns them as columns. Twice is the whole job.
Image resample_rows(const Image& image, double factor, bool cubic, std::int64_t width) {
  const auto scaled =
      std::max(static_cast<std::int64_t>(static_cast<double>(image.width) * factor + 1e-9), width);
  const double step = static_cast<double>(image.width) / static_cast<double>(scaled);
  const double spread = std::max(step, 1.0);
  const double reach = cubic ? 2 * spread : spread;
  const double margin = std::nearbyint(static_cast<double>(scaled - width) / 2);
  Image turned{width, image.height, std::vector<std::uint8_t>(width * image.height * Image::kChannels)};
  std::vector<double> weights;
  for (std::int64_t column = 0; column < width; ++column) {
    const double centre = (margin + static_cast<double>(column) + 0.5) * step - 0.5;
    const auto first = std::max<std::int64_t>(std::llround(centre - reach), 0);
    const auto last = std::min<std::int64_t>(std::llround(centre + reach), image.width - 1);
    weights.clear();
    for (std::int64_t tap = first; tap <= last; ++tap)
      weights.push_back(weight_at((static_cast<double>(tap) - centre) / spread, cubic));
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    std::uint8_t* level = &turned.pixels[column * image.height * Image::kChannels];
    for (std::int64_t row = 0; row < image.height; ++row) {
      const std::uint8_t* pixel = &image.pixels[(row * image.width + first) * Image::kChannels];
      std::array<double, Image::kChannels> sums{};
      for (const double weight : weights) {
        for (double& sum : sums) sum += weight * *pixel++;
      }
      // Twice a number is exact, so this rounds a half up without a call.
      for (const double sum : sums)
        *level++ =
            static_cast<std::uint8_t>((static_cast<int>(2 * std::clamp(sum / total, 0.0, 255.0)) + 1) / 2);
    }
  }
  return turned;
}

}  // namespace

Image decode_image(std::string_view bytes, const std::string& file) {
  const ImageFile stored{bytes, file};
  if (bytes.starts_with("\x89PNG")) return decode_png(stored);
  if (bytes.starts_with("\xFF\xD8\xFF")) return decode_jpeg(stored);
  if (bytes.starts_with("BM")) return decode_bmp(stored);
  if (bytes.starts_with("GIF8")) return decode_gif(stored);
  if (bytes.starts_with("II*") || bytes.starts_with("II+") || bytes.starts_with({"MM\0", 3}))
    return decode_tiff(stored);
  if (bytes.starts_with("RIFF") && bytes.find("WEBP", 8) == 8) return decode_webp(stored);
  if (bytes.starts_with('P') && bytes.find_first_of("1234567") == 1) return decode_netpbm(stored);
  reject(file, "{}",
         bytes.empty() ? "the file is empty" : "this is no PNG, JPEG, BMP, Netpbm, GIF, TIFF or WebP image");
}

Image scale_and_crop(const Image& image, double factor, bool cubic, std::int64_t height, std::int64_t width) {
  if (factor == 1 && height == image.height && width == image.width) return image;
  return resample_rows(resample_rows(image, factor, cubic, width), factor, cubic, height);
}

}  // namespace harrow
