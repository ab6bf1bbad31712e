#include <gif_lib.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "data/codecs/codecs.h"

namespace harrow {
namespace {

int take_gif_bytes(GifFileType* gif, GifByteType* to, int count) {
  std::string_view& rest = *static_cast<std::string_view*>(gif->UserData);
  const size_t taken = rest.copy(reinterpret_cast<char*>(to), count);
  rest.remove_prefix(taken);
  return static_cast<int>(taken);
}

void check_gif(const ImageFile& file, bool went_well, int error) {
  if (went_well) return;
  if (error == D_GIF_ERR_READ_FAILED) file.cut_short();
  const char* cause = GifErrorString(error);
  file.damaged(cause ? cause : "a block is no GIF block");
}

/// Returns the index of the colour around the frame: the transparent one, if there is one.
int skip_to_gif_frame(const ImageFile& file, GifFileType* gif) {
  const auto check = [&](int status) { check_gif(file, status == GIF_OK, gif->Error); };
  GraphicsControlBlock control{};
  for (GifRecordType record{}; check(DGifGetRecordType(gif, &record)), record == EXTENSION_RECORD_TYPE;) {
    int code = 0;
    GifByteType* block = nullptr;
    check(DGifGetExtension(gif, &code, &block));
    if (code == GRAPHICS_EXT_FUNC_CODE && block) DGifExtensionToGCB(block[0], block + 1, &control);
    while (block) check(DGifGetExtensionNext(gif, &block));
  }
  check(DGifGetImageDesc(gif));
  return std::max(control.TransparentColor, 0);
}

Rgb gif_colour(const ColorMapObject* palette, GifPixelType index) {
  if (!palette) return {index, index, index};
  if (index >= palette->ColorCount) return {};
  return {palette->Colors[index].Red, palette->Colors[index].Green, palette->Colors[index].Blue};
}

}  // namespace

// DGifSlurp would hold all frames, and of any size.
Image decode_gif(const ImageFile& file) {
  std::string_view rest = file.bytes;
  int error = 0;
  const std::unique_ptr<GifFileType, void (*)(GifFileType*)> gif(
      DGifOpen(&rest, take_gif_bytes, &error), [](GifFileType* opened) { DGifCloseFile(opened, nullptr); });
  check_gif(file, gif != nullptr, error);
  const int around = skip_to_gif_frame(file, gif.get());
  const GifImageDesc& frame = gif->Image;
  const ColorMapObject* palette = frame.ColorMap ? frame.ColorMap : gif->SColorMap;
  file.check_size(frame.Height, frame.Width);
  Image image = file.black_image(std::max(gif->SHeight, frame.Top + frame.Height),
                                 std::max(gif->SWidth, frame.Left + frame.Width));
  std::vector<GifPixelType> indices(image.height * image.width, around);
  // The first row and the step of each pass.
  using Passes = std::vector<std::pair<int, int>>;
  for (const auto& [first, step] :
       frame.Interlace ? Passes{{0, 8}, {4, 8}, {2, 4}, {1, 2}} : Passes{{0, 1}}) {
    for (int row = first; row < frame.Height; row += step) {
      const int status =
          DGifGetLine(gif.get(), &indices[(frame.Top + row) * image.width + frame.Left], frame.Width);
      check_gif(file, status == GIF_OK, gif->Error);
    }
  }
  for (std::uint8_t* level = image.pixels.data(); const GifPixelType index : indices)
    level = std::ranges::copy(gif_colour(palette, index), level).out;
  return image;
}

}  // namespace harrow
