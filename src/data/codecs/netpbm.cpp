#include <algorithm>
#include <charconv>
#include <cmath>

#include "data/codecs/codecs.h"
#include "support/text.h"

// P1 to P7, as the manual pages pbm(5), pgm(5), ppm(5) and pam(5) define them.
namespace harrow {
namespace {

class NetpbmText {
 public:
  explicit NetpbmText(const ImageFile& file) : file_(file), rest_(file.bytes.substr(2)) {}

  /// Takes one character of white space after the word too. A comment may stand even inside a word.
  std::string word(size_t longest = std::string::npos) {
    std::string word;
    while (!rest_.empty() && word.size() < longest) {
      const char next = rest_.front();
      rest_.remove_prefix(1 + (next == '#' ? std::min(rest_.find_first_of("\r\n"), rest_.size() - 1) : 0));
      if (next == '#') continue;
      if (next != ' ' && (next < '\t' || next > '\r'))
        word += next;
      else if (!word.empty())
        break;
    }
    if (word.empty()) file_.cut_short();
    return word;
  }

  std::int64_t number(size_t longest = std::string::npos) {
    const std::string digits = word(longest);
    std::uint32_t value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (error != std::errc() || *end != '\0')
      file_.damaged(excerpt(digits) + " stands where a number belongs");
    return value;
  }

  std::string_view rest() const { return rest_; }

 private:
  const ImageFile& file_;
  std::string_view rest_;
};

struct NetpbmHeader {
  std::int64_t width = 0;
  std::int64_t height = 0;
  std::int64_t white = 0;
  /// Samples of a pixel: grey, or red, green and blue, and then perhaps alpha.
  std::int64_t depth = 0;
};

NetpbmHeader read_pam_header(const ImageFile& file, NetpbmText& text) {
  NetpbmHeader header;
  std::string type;
  for (std::string key = text.word(); key != "ENDHDR"; key = text.word()) {
    if (key == "WIDTH")
      header.width = text.number();
    else if (key == "HEIGHT")
      header.height = text.number();
    else if (key == "MAXVAL")
      header.white = text.number();
    else if (key == "DEPTH")
      header.depth = text.number();
    else if (key == "TUPLTYPE")
      type = text.word();
    else
      file.damaged(excerpt(key) + " is no word of a PAM header");
  }
  const bool has_alpha = type.ends_with("_ALPHA");
  const std::string colours = type.substr(0, type.rfind("_ALPHA"));
  const bool grey = colours == "GRAYSCALE" || colours == "BLACKANDWHITE" || type.empty();
  const bool rgb = colours == "RGB" || type.empty();
  const bool known = header.depth == 1 + has_alpha ? grey : header.depth == 3 + has_alpha && rgb;
  if (!known)
    file.unsupported(fmt::format("a PAM of the type {} and the depth {}", excerpt(type), header.depth));
  return header;
}

/// The level of each value. Grey of over 8 bits goes by its high byte, as it does in PNG and TIFF.
std::vector<std::uint8_t> netpbm_levels(const NetpbmHeader& header) {
  const int shift = header.depth < 3 && header.white > 255 ? 8 : 0;
  std::vector<std::uint8_t> levels(header.white + 1);
  for (std::int64_t value = 0; value <= header.white; ++value) {
    const double share = static_cast<double>(value) / static_cast<double>(header.white);
    levels[value] = std::lrint(share * ((256 << shift) - 1)) >> shift;
  }
  return levels;
}

}  // namespace

Image decode_netpbm(const ImageFile& file) {
  const int kind = file.bytes[1] - '0';
  const bool plain = kind <= 3;
  const bool bitmap = kind == 1 || kind == 4;  // 1 is black
  NetpbmText text(file);
  const NetpbmHeader header = kind == 7 ? read_pam_header(file, text)
                                        : NetpbmHeader{text.number(), text.number(),
                                                       bitmap ? 1 : text.number(), kind % 3 == 0 ? 3 : 1};
  if (header.white < 1 || header.white > 65535) file.damaged("its maximum is not from 1 to 65535");
  file.check_size(header.height, header.width);
  const std::int64_t sample_bytes = !plain && header.white > 255 ? 2 : 1;
  const std::int64_t row_bytes =
      kind == 4 ? (header.width + 7) / 8 : header.width * header.depth * sample_bytes;
  if (std::ssize(text.rest()) < header.height * row_bytes) file.cut_short();
  const std::uint8_t* line = file.octets() + file.bytes.size() - text.rest().size();
  const auto value_at = [&](std::int64_t place) -> std::int64_t {
    if (plain) return bitmap ? text.number(1) : text.number();
    if (bitmap) return line[place / 8] >> (7 - place % 8) & 1;
    return sample_bytes == 1 ? line[place] : line[2 * place] << 8 | line[2 * place + 1];
  };
  const std::vector<std::uint8_t> levels = netpbm_levels(header);
  const auto level_at = [&](std::int64_t place) {
    const std::int64_t value = value_at(place);
    if (value > header.white) file.damaged(fmt::format("{} is over its maximum, {}", value, header.white));
    return levels[bitmap ? 1 - value : value];
  };
  Image image = file.black_image(header.height, header.width);
  std::uint8_t* level = image.pixels.data();
  for (std::int64_t row = 0; row < header.height; ++row, line += row_bytes) {
    for (std::int64_t first = 0; first < header.width * header.depth; first += header.depth) {
      const std::uint8_t red = *level++ = level_at(first);
      for (const int channel : {1, 2}) *level++ = header.depth < 3 ? red : level_at(first + channel);
    }
  }
  return image;
}

}  // namespace harrow
