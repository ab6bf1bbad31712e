#include "support/unicode.h"

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <cmath>

namespace harrow {

std::u32string characters_of(std::string_view utf8) {
  return boost::locale::conv::utf_to_utf<char32_t>(utf8.data(), utf8.data() + utf8.size());
}

std::string utf8_of(std::u32string_view characters) {
  return boost::locale::conv::utf_to_utf<char>(characters.data(), characters.data() + characters.size());
}

std::vector<double> point_of_text(std::u32string_view text, size_t inputs) {
  std::vector<double> point(text.begin(), text.end());
  point.resize(inputs);
  return point;
}

std::u32string text_at(std::span<const double> point) {
  std::u32string text;
  for (const double value : point) {
    if (const double code = std::round(value); code >= 1 && code <= kLastCharacter)
      text += static_cast<char32_t>(code);
  }
  return text;
}

}  // namespace harrow
