#include "support/text.h"

#include <fmt/ranges.h>
#include <iconv.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <memory>

#include "support/error.h"

namespace harrow {

std::string to_utf8(std::string bytes, const char* encoding, const std::string& file) {
  const std::unique_ptr<void, decltype(&iconv_close)> converter(iconv_open("UTF-8", encoding), iconv_close);
  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  size_t left = bytes.size();
  size_t room = text.size();
  iconv(converter.get(), &from, &left, &to, &room);
  text.resize(text.size() - room);
  if (left > 0) {
    reject(at_line(file, 1 + std::ranges::count(text, '\n')),
           "this {} text is damaged or cut off; save the file again, as UTF-8", encoding);
  }
  return text;
}

std::string decode_verbatim(std::string bytes, const std::string& file) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"))
    bytes = to_utf8(std::move(bytes), "UTF-16", file);
  while (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  return bytes;
}

std::string decode_text(std::string bytes, const std::string& file) {
  bytes = decode_verbatim(std::move(bytes), file);
  size_t kept = bytes.find('\r');
  if (kept == std::string::npos) return bytes;
  for (size_t at = kept; at < bytes.size(); ++at) {
    if (bytes[at] == '\r' && bytes[at + 1] == '\n') continue;
    bytes[kept++] = bytes[at] == '\r' ? '\n' : bytes[at];
  }
  bytes.resize(kept);
  return bytes;
}

std::string_view trim(std::string_view text) {
  for (size_t before = std::string_view::npos; before != text.size();) {
    before = text.size();
    for (const std::string_view space : {" ", "\t", "\n", "\r", "\xC2\xA0"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (size_t first = 0; first < text.size();) {
    const size_t end = std::min(text.find(separator, first), text.size());
    parts.emplace_back(trim(text.substr(first, end - first)));
    first = end + 1;
  }
  return parts;
}

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [end, fault] = std::from_chars(text.begin(), text.end(), value);
  if (end != text.end() || fault == std::errc::invalid_argument) return std::nullopt;
  // from_chars does not say whether a number is too large or too small, and the small ones are zero.
  if (fault == std::errc::result_out_of_range) value = std::strtod(std::string(text).c_str(), nullptr);
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

std::string excerpt(std::string_view text) {
  constexpr size_t kLongest = 60;
  const std::string escaped = fmt::format("{:?}", text.substr(0, kLongest));
  return fmt::format("'{}{}'", escaped.substr(1, escaped.size() - 2), text.size() > kLongest ? "..." : "");
}

std::string listed(std::vector<std::string> items, size_t most) {
  if (const size_t count = items.size(); count > most + 1) {
    items.resize(most);
    items.push_back(fmt::format("and {} more", count - most));
  }
  return fmt::to_string(fmt::join(items, ", "));
}

std::string count_of(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string percent(std::optional<double> share) {
  return share ? fmt::format("{:.4g}%", 100 * *share) : "unknown";
}

std::string radius_text(double radius) {
  constexpr double kLevels = 255;
  constexpr int kLargestSmallDivisor = 16;  // 1/3 comes before 85/255, and 15/255 before 1/17
  constexpr int kLargestDivisor = 1024;
  const auto brief = [](double value) { return fmt::format("{:.6g}", value); };
  if (parse_number(brief(radius)) == radius) return brief(radius);
  const std::string levels = fmt::format("{:.4g}", radius * kLevels);
  for (int divisor = 2; divisor <= kLargestDivisor; ++divisor) {
    if (const double whole = std::round(radius * divisor); whole / divisor == radius)
      return fmt::format("{}/{}", whole, divisor);
    if (divisor == kLargestSmallDivisor && parse_number(levels).value_or(0) / kLevels == radius)
      return levels + "/255";
  }
  return fmt::to_string(radius);
}

std::string abbreviate(double value) {
  for (const char* prefix : {"", "k", "M", "G"}) {
    if (value < 999.5) return fmt::format("{:.3g}{}", value, prefix);
    value /= 1000;
  }
  return fmt::format("{:.3g}T", value);
}

std::string shell_word(std::string_view text) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-./:,+@%").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, plain)) return std::string(text);
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return word + "'";
}

}  // namespace harrow
