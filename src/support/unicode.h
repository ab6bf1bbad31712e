#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

// A text as a point has the number of each character, and zeros after its end.
namespace harrow {

constexpr double kLastCharacter = 0x10FFFF;

/// Both leave out what is no character.
std::u32string characters_of(std::string_view utf8);
std::string utf8_of(std::u32string_view characters);

/// `text` must fit into so many `inputs`.
std::vector<double> point_of_text(std::u32string_view text, size_t inputs);
std::u32string text_at(std::span<const double> point);

}  // namespace harrow
