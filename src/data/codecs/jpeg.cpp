#include <algorithm>
#include <cstdio>  // jpeglib.h needs it first
#include <cstdlib>
#include <memory>

#include "data/codecs/codecs.h"

// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

namespace harrow {
namespace {

std::string jpeg_message(j_common_ptr jpeg) {
  std::array<char, JMSG_LENGTH_MAX> text{};
  jpeg->err->format_message(jpeg, text.data());
  return text.data();
}

[[noreturn]] void refuse_jpeg(j_common_ptr jpeg) {
  static_cast<const ImageFile*>(jpeg->client_data)->damaged(jpeg_message(jpeg));
}

/// Viewers pass over a file's lesser faults too.
void judge_jpeg_warning(j_common_ptr jpeg, int /*level*/) {
  if (jpeg->err->msg_code == JWRN_JPEG_EOF) static_cast<const ImageFile*>(jpeg->client_data)->cut_short();
}

/// The inks are stored as Adobe does it, with 255 for none.
void mix_inks(const std::vector<std::uint8_t>& inks, std::uint8_t* level) {
  for (size_t first = 0; first < inks.size(); first += 4) {
    for (size_t ink = 0; ink < 3; ++ink) *level++ = (inks[first + ink] * inks[first + 3] + 127) / 255;
  }
}

}  // namespace

Image decode_jpeg(const ImageFile& file) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct jpeg{.err = jpeg_std_error(&errors), .client_data = const_cast<ImageFile*>(&file)};
  errors.error_exit = refuse_jpeg;
  errors.emit_message = judge_jpeg_warning;
  const std::unique_ptr<jpeg_decompress_struct, decltype(&jpeg_destroy_decompress)> owner(
      &jpeg, jpeg_destroy_decompress);
  jpeg_create_decompress(&jpeg);
  jpeg_mem_src(&jpeg, file.octets(), file.bytes.size());
  jpeg_read_header(&jpeg, TRUE);
  if (jpeg.data_precision != 8) file.unsupported(fmt::format("a JPEG of {} bits", jpeg.data_precision));
  Image image = file.black_image(jpeg.image_height, jpeg.image_width);
  const bool has_inks = jpeg.out_color_space == JCS_CMYK;
  if (!has_inks) jpeg.out_color_space = JCS_RGB;
  std::vector<std::uint8_t> inks(has_inks ? 4 * image.width : 0);
  jpeg_start_decompress(&jpeg);
  for (std::int64_t row = 0; row < image.height; ++row) {
    JSAMPROW line = has_inks ? inks.data() : pixel_at(image, row, 0);
    jpeg_read_scanlines(&jpeg, &line, 1);
    mix_inks(inks, pixel_at(image, row, 0));
  }
  return image;
}

std::string jpeg_file_of(Scanlines picture, int quality) {
  if (std::max(picture.height, picture.width) > JPEG_MAX_DIMENSION)
    throw InputError(fmt::format("a JPEG image has at most {} pixels a side", JPEG_MAX_DIMENSION));
  jpeg_error_mgr errors{};
  jpeg_compress_struct jpeg{.err = jpeg_std_error(&errors)};
  errors.error_exit = [](j_common_ptr failed) {
    throw InputError("cannot encode a JPEG image: " + jpeg_message(failed));
  };
  const std::unique_ptr<jpeg_compress_struct, decltype(&jpeg_destroy_compress)> owner(&jpeg,
                                                                                      jpeg_destroy_compress);
  jpeg_create_compress(&jpeg);
  jpeg.image_height = picture.height;
  jpeg.image_width = picture.width;
  jpeg.input_components = static_cast<int>(picture.channels);
  jpeg.in_color_space = picture.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, quality, TRUE);
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&jpeg, &bytes, &size);
  jpeg_start_compress(&jpeg, TRUE);
  for (std::int64_t row = 0; row < picture.height; ++row) {
    JSAMPROW line = &picture.levels[row * picture.width * picture.channels];
    jpeg_write_scanlines(&jpeg, &line, 1);
  }
  jpeg_finish_compress(&jpeg);
  const std::unique_ptr<unsigned char, decltype(&std::free)> buffer(bytes, std::free);
  return {reinterpret_cast<const char*>(bytes), size};
}

}  // namespace harrow
