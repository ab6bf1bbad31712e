#include "options/option_values.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iterator>
#include <sstream>

#include "region/transform.h"
#include "spec/targets.h"
#include "support/error.h"
#include "support/text.h"

namespace harrow::option_values {
namespace {

/// Takes `8/255` too.
std::optional<double> fraction(std::string_view text) {
  const size_t slash = text.find('/');
  const std::optional<double> above = parse_number(trim(text.substr(0, slash)));
  const std::optional<double> below =
      slash == std::string_view::npos ? 1 : parse_number(trim(text.substr(slash + 1)));
  return above && below && std::isfinite(*above / *below) ? std::optional(*above / *below) : std::nullopt;
}

std::vector<std::string> list_words(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace_if(
      spaced, [](char letter) { return std::string_view(",[]()").find(letter) != std::string_view::npos; },
      ' ');
  std::istringstream stream(spaced);
  return {std::istream_iterator<std::string>(stream), {}};
}

}  // namespace

void expected(std::string_view what, std::string_view found) {
  throw InputError(fmt::format("expected {}, found {}", what, excerpt(found)));
}

Parser<std::int64_t> whole_number(std::int64_t most) {
  return [most](std::string_view text) {
    const std::optional<double> value = parse_number(text);
    if (text.ends_with(".000")) expected("a whole number without a mark between its thousands", text);
    if (!value || *value < 1 || *value > static_cast<double>(most) || *value != std::floor(*value)) {
      expected(fmt::format("a whole number from 1 to {}", most), text);
    }
    return static_cast<std::int64_t>(*value);
  };
}

double positive_number(std::string_view text) {
  constexpr double kMost = 1e9;
  const std::optional<double> value = parse_number(text);
  if (!value || *value <= 0 || *value > kMost) expected("a number above 0 and up to 1e9, such as 2.5", text);
  return *value;
}

Parser<double> number_from(double least, double most) {
  return [=](std::string_view text) {
    const std::optional<double> value = parse_number(text);
    if (!value || *value < least || *value > most)
      expected(fmt::format("a number from {} to {}", least, most), text);
    return *value;
  };
}

Parser<std::string> selection_from(std::int64_t least) {
  return [least](std::string_view text) {
    return lowercase(text) == "auto" ? "" : Selection::parse(text, least).text();
  };
}

std::string transform_list(std::string_view text) {
  std::string list = lowercase(trim(text));
  if (list != "auto") TransformLimits::parse(list);
  return list;
}

std::vector<double> radii(std::string_view text) {
  std::vector<double> values;
  if (const std::optional<double> one = fraction(text)) {
    values = {*one};
  } else if (text.find_first_of(",[( ") != std::string_view::npos) {
    values = number_list(text);
  }
  std::ranges::sort(values);
  // `0,03` has a decimal comma, and must not pass for two radii.
  if (values.empty() || values[0] <= 0)
    expected("a number above 0, such as 0.03 or 8/255, or several with commas between them", text);
  values.erase(std::ranges::unique(values).begin(), values.end());
  return values;
}

bool is_in_levels(double radius) {
  return radius_text(radius).ends_with("/255");
}

std::vector<double> hidden_levels(std::string_view text) {
  constexpr double kLevels = 255;
  std::vector<double> found;
  for (const std::string& word : fraction(text) ? std::vector{std::string(text)} : list_words(text)) {
    const size_t slash = word.find('/');
    const std::optional<double> radius = fraction(word);
    if (radius && slash != std::string::npos && parse_number(trim(word.substr(slash + 1))) == kLevels &&
        !is_in_levels(*radius))
      found.push_back(*radius);
  }
  return found;
}

double share_number(std::string_view text) {
  const bool in_percent = text.ends_with('%');
  const double value = parse_number(trim(text.substr(0, text.size() - (in_percent ? 1 : 0)))).value_or(-1) /
                       (in_percent ? 100 : 1);
  if (value < 0 || value > 1) expected("a share from 0 to 1, or one in percent such as 90%", text);
  return value;
}

std::vector<double> number_list(std::string_view text) {
  std::vector<double> numbers;
  for (const std::string& word : list_words(text)) {
    const std::optional<double> number = fraction(word);
    if (!number) expected("numbers with commas between them", text);
    numbers.push_back(*number);
  }
  return numbers;
}

std::uint64_t seed_number(std::string_view text) {
  std::uint64_t value = 0;
  const auto [end, fault] = std::from_chars(text.begin(), text.end(), value);
  if (end != text.end() || fault != std::errc()) expected("a whole number from 0 to 2^64 - 1", text);
  return value;
}

bool truth(std::string_view text) {
  const std::string word = lowercase(text);
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  expected("true or false", text);
}

}  // namespace harrow::option_values
