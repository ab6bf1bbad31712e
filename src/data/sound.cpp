#include "data/sound.h"

#include <sndfile.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <memory>
#include <mutex>
#include <numeric>

#include "support/error.h"
#include "support/input_file.h"
#include "support/limits.h"

namespace harrow {
namespace {

/// A file in memory, as libsndfile reads and writes it.
struct SoundBuffer {
  std::string bytes;
  sf_count_t at = 0;

  static SoundBuffer& of(void* self) { return *static_cast<SoundBuffer*>(self); }

  /// Throws InputError.
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> open(int mode, SF_INFO& info, const std::string& file) {
    SF_VIRTUAL_IO calls{[](void* self) -> sf_count_t { return std::ssize(of(self).bytes); },
                        [](sf_count_t offset, int whence, void* self) {
                          const sf_count_t base = whence == SEEK_SET   ? 0
                                                  : whence == SEEK_CUR ? of(self).at
                                                                       : std::ssize(of(self).bytes);
                          return of(self).at = std::max<sf_count_t>(base + offset, 0);
                        },
                        [](void* to, sf_count_t count, void* self) -> sf_count_t {
                          auto& [content, place] = of(self);
                          if (place >= std::ssize(content)) return 0;
                          const auto taken =
                              static_cast<sf_count_t>(content.copy(static_cast<char*>(to), count, place));
                          place += taken;
                          return taken;
                        },
                        [](const void* from, sf_count_t count, void* self) {
                          auto& [content, place] = of(self);
                          content.resize(std::max(std::ssize(content), place + count));
                          content.replace(place, count, static_cast<const char*>(from), count);
                          place += count;
                          return count;
                        },
                        [](void* self) { return of(self).at; }};
    static std::mutex mutex;  // the library keeps why a file did not open in one place for all
    const std::scoped_lock lock(mutex);
    SNDFILE* opened = sf_open_virtual(&calls, mode, &info, this);
    if (opened == nullptr)
      reject(file, "{}",
             bytes.empty() ? "the file is empty"
                           : fmt::format("this is no whole WAV or FLAC file ({})", sf_strerror(nullptr)));
    return {opened, sf_close};
  }
};

/// The library takes a WAV file for as long as it is. One that was streamed declares no size, or a huge one.
bool lacks_data(SNDFILE* sound, const SoundBuffer& read) {
  constexpr unsigned kStreamed = 0x7FFF0000;
  constexpr size_t kLeastHeader = 44;
  SF_CHUNK_INFO chunk{.id = "data", .id_size = 4};
  const SF_CHUNK_ITERATOR* found = sf_get_chunk_iterator(sound, &chunk);
  return found != nullptr && sf_get_chunk_size(found, &chunk) == SF_ERR_NO_ERROR &&
         chunk.datalen < kStreamed && chunk.datalen + kLeastHeader > read.bytes.size();
}

}  // namespace

bool is_sound(std::string_view name) {
  return has_extension(name, ".wav") || has_extension(name, ".flac");
}

Clip decode_sound(std::string_view bytes, const std::string& file) {
  constexpr double kMostOvershoot = 2;  // as from resampling
  SoundBuffer buffer{std::string(bytes)};
  SF_INFO info{};
  const auto sound = buffer.open(SFM_READ, info, file);
  Clip clip{info.samplerate};
  std::vector<double> frame(info.channels);
  while (sf_readf_double(sound.get(), frame.data(), 1) == 1) {
    if (std::ssize(clip.values) == limits::kVariables)
      reject(file, "it has more values than the limit of {}", limits::kVariables);
    const double value = std::reduce(frame.begin(), frame.end()) / info.channels;
    if (!(std::abs(value) <= kMostOvershoot))
      reject(file, "it holds {}, and sound runs from -1 to 1; scale it", value);
    clip.values.push_back(std::clamp(value, -1.0, Clip::kLoudest));
  }
  if (sf_error(sound.get()) != SF_ERR_NO_ERROR || lacks_data(sound.get(), buffer) ||
      (info.frames != SF_COUNT_MAX && std::ssize(clip.values) < info.frames))
    reject(file, "the sound is cut short or damaged after {} values", clip.values.size());
  if (clip.values.empty()) reject(file, "it holds no sound");
  return clip;
}

std::string encode_wav(const Clip& clip) {
  std::vector<short> levels(clip.values.size());  // NOLINT(google-runtime-int): the library's type
  std::ranges::transform(clip.values, levels.begin(), [](double value) {
    return std::lround(std::clamp(value, -1.0, Clip::kLoudest) / Clip::kStep);
  });
  SoundBuffer buffer;
  SF_INFO info{
      .samplerate = static_cast<int>(clip.rate), .channels = 1, .format = SF_FORMAT_WAV | SF_FORMAT_PCM_16};
  sf_write_short(buffer.open(SFM_WRITE, info, "a WAV file").get(), levels.data(), std::ssize(levels));
  return std::move(buffer.bytes);
}

double signal_to_noise(std::span<const double> original, std::span<const double> changed) {
  double signal = 0;
  double noise = 0;
  for (size_t i = 0; i < original.size(); ++i) {
    signal += original[i] * original[i];
    noise += (changed[i] - original[i]) * (changed[i] - original[i]);
  }
  return 10 * std::log10(signal / noise);
}

}  // namespace harrow
