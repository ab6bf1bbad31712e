#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "support/descriptor.h"

namespace harrow {

/// A file of any size that is read at any offset.
class SeekableFile {
 public:
  /// An empty one in the folder for temporary files. It has no name, so no kill leaves it behind.
  SeekableFile();
  /// What an InputStream would give. A gzipped file is unpacked into a temporary one. Throws InputError.
  explicit SeekableFile(const std::filesystem::path& path);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] Descriptor duplicate() const;

  /// These throw InputError.
  void read(std::uint64_t offset, std::span<std::byte> buffer) const;
  void check_unchanged() const;

  /// To a temporary one. Throws MachineError.
  void append(std::span<const std::byte> bytes);

 private:
  /// Its size and when it was last written.
  [[nodiscard]] std::pair<std::uint64_t, std::int64_t> stamp() const;

  std::string name_;
  Descriptor file_;
  std::uint64_t size_ = 0;
  std::pair<std::uint64_t, std::int64_t> first_stamp_;
};

}  // namespace harrow
