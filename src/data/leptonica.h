#pragma once

#include <leptonica/allheaders.h>

#include <cstdlib>
#include <memory>
#include <string_view>

#include "support/limits.h"

// Leptonica reads and writes all image files.
namespace harrow {

struct PictureDeleter {
  void operator()(PIX* picture) const { pixDestroy(&picture); }
};
using Picture = std::unique_ptr<PIX, PictureDeleter>;

inline const l_uint8* octets_of(std::string_view bytes) {
  return reinterpret_cast<const l_uint8*>(bytes.data());
}

/// Silences it, and holds its pictures to the limit.
inline void prepare_leptonica() {
  [[maybe_unused]] static const bool once = [] {
    leptSetStderrHandler([](const char*) {});
    // NOLINTNEXTLINE(cppcoreguidelines-no-malloc): it frees with free()
    setPixMemoryManager(
        [](size_t bytes) {
          return bytes > sizeof(l_uint32) * limits::kPixels ? nullptr : std::malloc(bytes);
        },
        std::free);
    return true;
  }();
}

}  // namespace harrow
