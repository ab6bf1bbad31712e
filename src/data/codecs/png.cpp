#include <png.h>

#include <new>

#include "data/codecs/codecs.h"

namespace harrow {
namespace {

struct PngReader {
  png_structp png = nullptr;
  png_infop info = nullptr;

  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }
};

[[noreturn]] void refuse_png(png_structp png, const char* cause) {
  static_cast<ImageFile*>(png_get_error_ptr(png))->damaged(cause);
}

void take_png_bytes(png_structp png, png_bytep to, size_t count) {
  ImageFile& rest = *static_cast<ImageFile*>(png_get_io_ptr(png));
  if (rest.bytes.size() < count) rest.cut_short();
  rest.bytes.remove_prefix(rest.bytes.copy(reinterpret_cast<char*>(to), count));
}

}  // namespace

// libpng's simplified reader would apply gamma, and blend with a background.
Image decode_png(const ImageFile& file) {
  ImageFile rest = file;
  PngReader reader;
  auto& [png, info] = reader;
  png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &rest, refuse_png, [](png_structp, const char*) {});
  info = png_create_info_struct(png);
  if (!info) throw std::bad_alloc();
  png_set_read_fn(png, &rest, take_png_bytes);
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);  // all but those with pixels
  png_read_info(png, info);
  Image image = file.black_image(png_get_image_height(png, info), png_get_image_width(png, info));
  png_set_expand(png);
  png_set_strip_16(png);
  png_set_strip_alpha(png);
  png_set_gray_to_rgb(png);
  for (int pass = png_set_interlace_handling(png); pass > 0; --pass) {
    for (std::int64_t row = 0; row < image.height; ++row) png_read_row(png, pixel_at(image, row, 0), nullptr);
  }
  return image;
}

std::string png_file_of(const Scanlines& picture) {
  png_image header{.version = PNG_IMAGE_VERSION,
                   .width = static_cast<png_uint_32>(picture.width),
                   .height = static_cast<png_uint_32>(picture.height),
                   .format = picture.channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB,
                   .flags = PNG_IMAGE_FLAG_FAST};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(header);
  std::string file(size, '\0');
  if (!png_image_write_to_memory(&header, file.data(), &size, 0, picture.levels.data(), 0, nullptr))
    throw InputError(fmt::format("cannot encode a PNG image: {}", header.message));
  file.resize(size);
  return file;
}

}  // namespace harrow
