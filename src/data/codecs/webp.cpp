#include <webp/demux.h>

#include <algorithm>
#include <memory>

#include "data/codecs/codecs.h"

namespace harrow {

// A still picture is an animation of one frame.
Image decode_webp(const ImageFile& file) {
  const WebPData data{file.octets(), file.bytes.size()};
  int width = 0;
  int height = 0;
  if (!WebPGetInfo(data.bytes, data.size, &width, &height)) file.damaged("its header is no WebP header");
  Image image = file.black_image(height, width);
  const std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> decoder(
      WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  std::uint8_t* rgba = nullptr;
  int milliseconds = 0;
  if (!decoder || !WebPAnimDecoderGetNext(decoder.get(), &rgba, &milliseconds))
    file.damaged("its first frame is not whole");
  for (std::int64_t pixel = 0; pixel < image.height * image.width; ++pixel)
    std::copy_n(rgba + 4 * pixel, Image::kChannels, pixel_at(image, 0, pixel));
  return image;
}

}  // namespace harrow
