#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

namespace harrow {

/// The ending of a file that publish_file() has not finished. Readers ignore such files.
constexpr std::string_view kUnfinishedSuffix = ".tmp";

/// Writes, syncs and renames, so that `path` holds its old content or all of `content` whenever the process
/// dies, and `content` once this returns. Throws MachineError.
void publish_file(const std::filesystem::path& path, std::string_view content);

/// The same for a file that `write` makes under the name that it is given.
void publish_written(const std::filesystem::path& path,
                     const std::function<void(const std::filesystem::path&)>& write);

/// The same without syncing, for files that can be made again: no reader sees a part, but a power cut may.
void replace_file(const std::filesystem::path& path, std::string_view content);

/// Creates `folder` and its parents. Throws as fail_to_create() does.
void make_folders(const std::filesystem::path& folder);

/// Throws MachineError for the errno `code`.
[[noreturn]] void fail_to_write(const std::filesystem::path& path, int code);

/// Throws, for the errno `code`, MachineError if the disk is full or failing, else InputError: the path is
/// wrong.
[[noreturn]] void fail_to_create(const std::filesystem::path& path, int code);

}  // namespace harrow
