#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace harrow {

/// `encoding` is a name of iconv's. Throws InputError, which names `file`, if the bytes are not in it.
std::string to_utf8(std::string bytes, const char* encoding, const std::string& file);

/// A text file's bytes as UTF-8 with `\n` line ends and no byte-order mark. Takes UTF-16 with a mark too,
/// and throws InputError, which names `file`, if that is damaged.
std::string decode_text(std::string bytes, const std::string& file);

/// The same with its own line ends.
std::string decode_verbatim(std::string bytes, const std::string& file);

/// Drops white space, no-break spaces included, from both ends.
std::string_view trim(std::string_view text);

/// The parts between the separators, trimmed. Empty text has none.
std::vector<std::string> split(std::string_view text, char separator);

std::string lowercase(std::string_view text);

/// The finite decimal number that all of `text` spells, with or without a sign and an exponent.
std::optional<double> parse_number(std::string_view text);

/// A short piece of a user's file, quoted and safe to print in a message.
std::string excerpt(std::string_view text);

/// With commas between them, and such as `and 3 more` for those past the `most`.
std::string listed(std::vector<std::string> items, size_t most);

/// Such as `1 spec` and `3 specs`.
std::string count_of(std::int64_t count, std::string_view noun);

/// Such as `87.5%`, or `unknown`.
std::string percent(std::optional<double> share);

/// As people write a radius: such as `0.03`, or `8/255` where no short decimal is exact.
std::string radius_text(double radius);

/// Three digits and a metric prefix, such as `1.25M`.
std::string abbreviate(double value);

/// `text` as one word of a POSIX shell command.
std::string shell_word(std::string_view text);

}  // namespace harrow
