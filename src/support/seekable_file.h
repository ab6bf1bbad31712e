#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>

#include "support/descriptor.h"

namespace harrow {

/// Fills the buffer with the bytes from an offset on, or throws.
using ReadAt = std::function<void(std::uint64_t offset, std::span<std::byte> buffer)>;

/// A file of any size that is read at any offset.
class SeekableFile {
 public:
  /// Its size, and when it was last written.
  struct Stamp {
    std::uint64_t size = 0;
    std::int64_t nanoseconds = 0;

    bool operator==(const Stamp&) const = default;
  };

  /// An empty one in the folder for temporary files. It has no name, so no kill leaves it behind.
  SeekableFile();
  /// The file that an InputStream would read, as it lies on the disk. Throws InputError.
  explicit SeekableFile(const std::filesystem::path& path);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool is_gzipped() const { return is_gzipped_; }
  /// From when it was opened.
  [[nodiscard]] const Stamp& stamp() const { return stamp_; }
  [[nodiscard]] Descriptor duplicate() const;

  /// These throw InputError.
  void read(std::uint64_t offset, std::span<std::byte> buffer) const;
  void check_unchanged() const;

  /// To a temporary one. Throws MachineError.
  void write(std::uint64_t offset, std::span<const std::byte> bytes);

 private:
  std::string name_;
  Descriptor file_;
  bool is_gzipped_ = false;
  Stamp stamp_;
};

}  // namespace harrow
