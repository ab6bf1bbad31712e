#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

#include "support/descriptor.h"

namespace harrow {

/// The ending of a file that publish_file() has not finished. Readers ignore such files.
constexpr std::string_view kUnfinishedSuffix = ".tmp";

/// Writes, syncs and renames, so that `path` holds its old content or all of `content` whenever the process
/// dies, and `content` once this returns. Throws MachineError.
void publish_file(const std::filesystem::path& path, std::string_view content);

/// The same without syncing, for files that can be made again: no reader sees a part, but a power cut may.
void replace_file(const std::filesystem::path& path, std::string_view content);

/// The name under which a file is written until it is whole. What is left under that name is deleted with
/// this.
class UnfinishedFile {
 public:
  explicit UnfinishedFile(std::filesystem::path path);
  UnfinishedFile(const UnfinishedFile&) = delete;
  UnfinishedFile& operator=(const UnfinishedFile&) = delete;
  ~UnfinishedFile();

  [[nodiscard]] const std::filesystem::path& name() const { return name_; }

  /// As publish_file() and replace_file() end.
  void publish();
  void replace();

 private:
  std::filesystem::path path_, name_;
};

/// Writes all of `bytes`, or returns false and leaves the cause in errno.
[[nodiscard]] bool write_at(const Descriptor& file, std::uint64_t address, std::span<const std::byte> bytes);

/// Deletes a file that does no harm if it stays.
void discard_file(const std::filesystem::path& path);

/// Creates `folder` and its parents. Throws as fail_to_create() does.
void make_folders(const std::filesystem::path& folder);

/// Throws MachineError for the errno `code`.
[[noreturn]] void fail_to_write(const std::filesystem::path& path, int code);

/// Throws, for the errno `code`, MachineError if the disk is full or failing, else InputError: the path is
/// wrong.
[[noreturn]] void fail_to_create(const std::filesystem::path& path, int code);

}  // namespace harrow
