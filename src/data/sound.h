#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace harrow {

/// One channel of sound.
struct Clip {
  /// 16-bit values lie this far apart, from -1 up to kLoudest.
  static constexpr double kStep = 0x1p-15;
  static constexpr double kLoudest = 1 - kStep;

  /// In hertz.
  std::int64_t rate = 0;
  std::vector<double> values;
};

/// Whether its name says that it is a WAV or a FLAC file.
bool is_sound(std::string_view name);

/// The mean of the file's channels, cut off at the ends of 16 bits. Throws InputError.
Clip decode_sound(std::string_view bytes, const std::string& file);

/// Each value is rounded to 16 bits.
std::string encode_wav(const Clip& clip);

/// In decibels: the power of `original` over that of the change to `changed`.
double signal_to_noise(std::span<const double> original, std::span<const double> changed);

}  // namespace harrow
