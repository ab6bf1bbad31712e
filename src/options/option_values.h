#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

/// Reads the values of options. Each throws InputError with the cause alone.
namespace harrow::option_values {

template <typename T>
using Parser = std::function<T(std::string_view)>;

[[noreturn]] void expected(std::string_view what, std::string_view found);

/// From 1. Takes `1e6` too.
Parser<std::int64_t> whole_number(std::int64_t most);
Parser<double> number_from(double least, double most);
double positive_number(std::string_view text);
/// These two take fractions such as `8/255` too.
std::vector<double> radii(std::string_view text);
/// Those of them that are written N/255, and that is_in_levels() would not know.
std::vector<double> hidden_levels(std::string_view text);
/// Whether it is N/255, and has no plainer spelling.
bool is_in_levels(double radius);  // rising, and each once
std::vector<double> number_list(std::string_view text);
/// From 0 to 1, or in percent with its sign.
double share_number(std::string_view text);
std::uint64_t seed_number(std::string_view text);
bool truth(std::string_view text);

/// These check the text, and return its one spelling.
Parser<std::string> selection_from(std::int64_t least);
std::string transform_list(std::string_view text);

}  // namespace harrow::option_values
