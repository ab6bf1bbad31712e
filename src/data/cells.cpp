#include "data/cells.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "support/text.h"

namespace harrow {
namespace {

bool is_digit(unsigned char letter) {
  return std::isdigit(letter) != 0;
}

/// The digits of a whole number that may be written in groups, as 1,234,567 and India's 12,34,567 are.
std::optional<std::string> ungrouped(std::string_view text, std::string_view separator) {
  const std::array<std::string_view, 6> separators = {separator, " ", "'", "\u00A0", "\u202F", "\u2019"};
  std::string digits;
  for (bool is_first = true;; is_first = false) {
    const std::string_view group(text.begin(), std::ranges::find_if_not(text, is_digit));
    text.remove_prefix(group.size());
    digits += group;
    if (text.empty()) return is_first || group.size() == 3 ? std::optional(digits) : std::nullopt;
    const auto* mark = std::ranges::find_if(separators, [&](auto one) { return text.starts_with(one); });
    const bool is_full = is_first ? !group.empty() && group[0] != '0' : group.size() >= 2;
    if (mark == separators.end() || !is_full || group.size() > 3) return std::nullopt;
    text.remove_prefix(mark->size());
  }
}

std::string folded(std::string_view text) {
  const std::optional<double> number = number_with(trim(text), DecimalMark::kPoint);
  return number ? fmt::to_string(*number + 0.0) : lowercase(trim(text));
}

}  // namespace

std::optional<double> number_with(std::string_view cell, DecimalMark mark) {
  const bool has_comma = mark == DecimalMark::kComma;
  if (!has_comma || cell.find('.') == std::string_view::npos) {
    if (const std::optional<double> plain = parse_number(cell)) return plain;
  }
  if (std::ranges::none_of(cell, is_digit)) {
    const std::string word = lowercase(cell);
    return word == "true" || word == "false" ? std::optional<double>(word == "true" ? 1 : 0) : std::nullopt;
  }
  std::string text;
  for (const std::string_view sign : {"+", "-", "\u2212"}) {
    if (!text.empty() || !cell.starts_with(sign)) continue;
    text = sign == "+" ? "+" : "-";
    cell.remove_prefix(sign.size());
  }
  const size_t at = cell.find(has_comma ? ',' : '.');
  const std::optional<std::string> whole = ungrouped(cell.substr(0, at), has_comma ? "." : ",");
  if (!whole) return std::nullopt;
  text += *whole;
  if (at != std::string_view::npos) text.append(".").append(cell.substr(at + 1));
  return parse_number(text);
}

std::optional<double> number_in_cell(std::string_view cell, DecimalMark mark) {
  const std::optional<double> number = number_with(cell, mark);
  if (number || cell.find_first_of(".,") == std::string_view::npos) return number;
  return number_with(cell, mark == DecimalMark::kComma ? DecimalMark::kPoint : DecimalMark::kComma);
}

bool is_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 8> kWords = {"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null"};
  return cell.size() <= 4 && std::ranges::count(kWords, lowercase(cell)) > 0;
}

std::string simplified(std::string_view heading) {
  std::string plain = lowercase(heading);
  std::erase_if(plain, [](unsigned char letter) { return letter < 0x80 && std::isalnum(letter) == 0; });
  return plain;
}

Vocabulary::Vocabulary(std::span<const std::string> names) {
  for (size_t place = 0; place < names.size(); ++place) {
    const auto add = [&](Places& places, std::string key) {
      if (const auto [entry, is_new] = places.try_emplace(std::move(key), place); !is_new)
        entry->second.reset();
    };
    if (!exact_.try_emplace(names[place], place).second) continue;
    add(trimmed_, std::string(trim(names[place])));
    add(folded_, folded(names[place]));
  }
}

std::optional<size_t> Vocabulary::find(const std::string& text) const {
  if (const auto found = exact_.find(text); found != exact_.end()) return found->second;
  if (const auto found = trimmed_.find(std::string(trim(text))); found != trimmed_.end())
    return found->second;
  auto found = folded_.find(folded(text));
  // An exporter writes a missing category in one of these ways.
  for (const char* gap : {"nan", ""}) {
    if (found == folded_.end() && is_missing(trim(text))) found = folded_.find(gap);
  }
  return found == folded_.end() ? std::nullopt : found->second;
}

}  // namespace harrow
