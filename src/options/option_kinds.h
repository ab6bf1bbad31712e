#pragma once

#include <fmt/ranges.h>

#include <algorithm>

#include "options/option.h"
#include "options/option_values.h"
#include "support/text.h"

/// Makes the entry of an option table for a member of each kind.
namespace harrow::option_kinds {

constexpr std::int64_t kHugeCount = 1'000'000'000'000'000;

template <typename T>
constexpr const char* kKindOf = std::is_same_v<T, bool>       ? "switch"
                                : std::is_integral_v<T>       ? "integer"
                                : std::is_floating_point_v<T> ? "number"
                                                              : "text";

template <typename Owner, typename T, typename Parse>
OptionOf<Owner> option(const char* name, std::string placeholder, const char* help, T Owner::* member,
                       const Parse& parse) {
  return {{name, kKindOf<T>, std::move(placeholder), help},
          [member, parse = std::function<T(std::string_view)>(parse)](Owner& options, std::string_view text) {
            options.*member = parse(text);
          },
          [=](const Owner& options) { return fmt::format("{}", options.*member); }};
}

/// `auto` leaves it unset.
template <typename Owner, typename T, typename Parse>
OptionOf<Owner> option(const char* name, std::string placeholder, const char* help,
                       std::optional<T> Owner::* member, const Parse& parse) {
  return {{name, kKindOf<T>, std::move(placeholder), help},
          [member, parse = std::function<T(std::string_view)>(parse)](Owner& options, std::string_view text) {
            options.*member = lowercase(text) == "auto" ? std::nullopt : std::optional<T>(parse(text));
          },
          [=](const Owner& options) {
            const std::optional<T>& value = options.*member;
            return value ? fmt::format("{}", *value) : "auto";
          }};
}

template <typename Owner>
OptionOf<Owner> choice(const char* name, const std::vector<std::string>& words, const char* help,
                       std::string Owner::* member) {
  OptionOf<Owner> made =
      option(name, fmt::format("{}", fmt::join(words, "|")), help, member, [words](std::string_view text) {
        std::string word = lowercase(text);
        if (std::ranges::find(words, word) == words.end())
          option_values::expected(fmt::format("one of {}", fmt::join(words, ", ")), text);
        return word;
      });
  made.kind = "choice";
  return made;
}

template <typename Owner>
OptionOf<Owner> toggle(const char* name, const char* help, bool Owner::* member) {
  return option(name, "", help, member, option_values::truth);
}

template <typename Owner>
OptionOf<Owner> numbers(const char* name, const char* placeholder, const char* help,
                        std::vector<double> Owner::* member) {
  return {{name, "numbers", placeholder, help},
          [=](Owner& options, std::string_view text) { options.*member = option_values::number_list(text); },
          [=](const Owner& options) { return fmt::format("{}", fmt::join(options.*member, ",")); }};
}

/// With commas between them.
template <typename Owner>
OptionOf<Owner> names(const char* name, const char* placeholder, const char* help,
                      std::vector<std::string> Owner::* member) {
  return {{.name = name, .kind = "text", .placeholder = placeholder, .help = help, .adds = true},
          [=](Owner& options, std::string_view text) { options.*member = split(text, ','); },
          [=](const Owner& options) { return fmt::format("{}", fmt::join(options.*member, ",")); }};
}

/// An empty path, which stands for no file, stays empty.
inline std::filesystem::path absolute_or_empty(const std::filesystem::path& file) {
  return file.empty() ? file : std::filesystem::absolute(file);
}

template <typename Owner>
OptionOf<Owner> path(const char* name, const char* placeholder, const char* help,
                     std::filesystem::path Owner::* member) {
  return {{name, "path", placeholder, help},
          [=](Owner& options, std::string_view text) { options.*member = text; },
          [=](const Owner& options) { return absolute_or_empty(options.*member).string(); }};
}

template <typename Owner>
OptionOf<Owner> paths(const char* name, const char* placeholder, const char* help,
                      std::vector<std::filesystem::path> Owner::* member) {
  return {{name, "path", placeholder, help, /*repeats=*/true},
          [=](Owner& options, std::string_view text) {
            (options.*member).clear();
            for (const std::string& file : values_of(text)) {
              if (file.empty()) option_values::expected("a file's name", file);
              (options.*member).emplace_back(file);
            }
          },
          [=](const Owner& options) {
            std::vector<std::string> files;
            files.reserve((options.*member).size());
            for (const std::filesystem::path& file : options.*member)
              files.push_back(absolute_or_empty(file).lexically_normal());
            return text_of(files);
          }};
}

/// `auto` stands for no value, so that a sweep can compare runs with the option and without it.
inline Option or_auto(Option option) {
  option.parse = [parse = option.parse](Options& options, std::string_view text) {
    parse(options, text == "auto" ? "" : text);
  };
  option.takes_auto = true;
  return option;
}

}  // namespace harrow::option_kinds
