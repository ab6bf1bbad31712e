#include "data/images.h"

#include <png.h>
#include <turbojpeg.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "support/error.h"
#include "support/limits.h"
#include "support/text.h"

namespace harrow {
namespace {

Image blank_image(std::int64_t height, std::int64_t width, const std::string& file) {
  if (height * width > limits::kPixels)
    reject(file, "the image has more pixels than the limit of {}", limits::kPixels);
  return {height, width, std::vector<std::uint8_t>(height * width * Image::kChannels)};
}

/// libpng reports an error by a long jump, so the functions that it may leave own nothing.
class PngReader {
 public:
  explicit PngReader(std::string_view bytes)
      : rest_(bytes),
        png_(png_create_read_struct(
            PNG_LIBPNG_VER_STRING, nullptr, [](png_structp png, png_const_charp) { png_longjmp(png, 1); },
            [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {
    if (info_ == nullptr) throw std::bad_alloc();
    png_set_read_fn(png_, &rest_, [](png_structp png, png_bytep data, size_t size) {
      auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
      if (rest.copy(reinterpret_cast<char*>(data), size) < size) png_longjmp(png, 1);
      rest.remove_prefix(size);
    });
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  bool read_header() {
    if (setjmp(png_jmpbuf(png_)) != 0) return false;
    png_read_info(png_, info_);
    png_set_expand(png_);
    png_set_scale_16(png_);
    png_set_strip_alpha(png_);
    png_set_gray_to_rgb(png_);
    passes_ = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    return true;
  }

  [[nodiscard]] std::int64_t height() const { return png_get_image_height(png_, info_); }
  [[nodiscard]] std::int64_t width() const { return png_get_image_width(png_, info_); }

  bool read_pixels(Image& image) {
    if (setjmp(png_jmpbuf(png_)) != 0) return false;
    for (std::int64_t row = 0; row < passes_ * image.height; ++row) {
      png_read_row(png_, &image.pixels[row % image.height * image.width * Image::kChannels], nullptr);
    }
    return true;
  }

 private:
  std::string_view rest_;
  png_structp png_;
  png_infop info_;
  int passes_ = 1;
};

Image decode_png(std::string_view bytes, const std::string& file) {
  if (PngReader reader(bytes); reader.read_header()) {
    Image image = blank_image(reader.height(), reader.width(), file);
    if (reader.read_pixels(image)) return image;
  }
  reject(file, "the PNG image is cut short or damaged; copy it again");
}

Image decode_jpeg(std::string_view bytes, const std::string& file) {
  const std::unique_ptr<void, decltype(&tjDestroy)> decoder(tjInitDecompress(), tjDestroy);
  if (!decoder) throw std::bad_alloc();
  const auto check = [&](int status) {
    const std::string cause = tjGetErrorStr2(decoder.get());
    // Other viewers pass over warnings too, unless pixels are missing.
    const bool harmless = tjGetErrorCode(decoder.get()) == TJERR_WARNING &&
                          lowercase(cause).find("premature") == std::string::npos;
    if (status != 0 && !harmless) reject(file, "cannot decode the JPEG image: {}", cause);
  };
  const auto* data = reinterpret_cast<const unsigned char*>(bytes.data());
  int width = 0;
  int height = 0;
  int subsampling = 0;
  int colours = 0;
  check(tjDecompressHeader3(decoder.get(), data, bytes.size(), &width, &height, &subsampling, &colours));
  if (width <= 0 || height <= 0) reject(file, "the JPEG file holds no image");
  Image image = blank_image(height, width, file);
  const bool inks = colours == TJCS_CMYK || colours == TJCS_YCCK;
  std::vector<std::uint8_t> plates(inks ? image.pixels.size() / 3 * 4 : 0);
  check(tjDecompress2(decoder.get(), data, bytes.size(), (inks ? plates : image.pixels).data(), width, 0,
                      height, inks ? TJPF_CMYK : TJPF_RGB, TJFLAG_ACCURATEDCT | TJFLAG_LIMITSCANS));
  for (size_t i = 0; inks && i < image.pixels.size(); ++i) {  // inks are stored inverted
    image.pixels[i] = static_cast<std::uint8_t>((plates[i + i / 3] * plates[i / 3 * 4 + 3] + 127) / 255);
  }
  return image;
}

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
  for (std::int64_t column = 0; column < width; ++column) {
    const double centre = (margin + static_cast<double>(column) + 0.5) * step - 0.5;
    const auto first = std::max<std::int64_t>(std::llround(centre - reach), 0);
    const auto last = std::min<std::int64_t>(std::llround(centre + reach), image.width - 1);
    for (std::int64_t line = 0; line < image.height * Image::kChannels; ++line) {
      const std::uint8_t* row =
          &image.pixels[line / Image::kChannels * image.width * Image::kChannels + line % Image::kChannels];
      double sum = 0;
      double total = 0;
      for (std::int64_t tap = first; tap <= last; ++tap) {
        const double weight = weight_at((static_cast<double>(tap) - centre) / spread, cubic);
        sum += weight * row[tap * Image::kChannels];
        total += weight;
      }
      turned.pixels[column * image.height * Image::kChannels + line] =
          static_cast<std::uint8_t>(std::lround(std::clamp(sum / total, 0.0, 255.0)));
    }
  }
  return turned;
}

}  // namespace

Image decode_image(std::string_view bytes, const std::string& file) {
  if (bytes.starts_with("\x89PNG")) return decode_png(bytes, file);
  if (bytes.starts_with("\xFF\xD8")) return decode_jpeg(bytes, file);
  reject(file, "{}", bytes.empty() ? "the file is empty" : "this is neither a PNG nor a JPEG image");
}

Image scale_and_crop(const Image& image, double factor, bool cubic, std::int64_t height, std::int64_t width) {
  return resample_rows(resample_rows(image, factor, cubic, width), factor, cubic, height);
}

}  // namespace harrow
