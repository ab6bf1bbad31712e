#include "store/deflate.h"

#include <libdeflate.h>

#include <memory>
#include <new>

namespace harrow {

std::vector<std::byte> deflated(std::span<const std::byte> bytes) {
  constexpr int kFastest = 1;  // on photographs, higher levels save a tenth for over twice the time
  const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor(
      libdeflate_alloc_compressor(kFastest), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  std::vector<std::byte> stream(libdeflate_zlib_compress_bound(compressor.get(), bytes.size()));
  stream.resize(
      libdeflate_zlib_compress(compressor.get(), bytes.data(), bytes.size(), stream.data(), stream.size()));
  return stream;
}

}  // namespace harrow
