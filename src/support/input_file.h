#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "support/hash.h"

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's name

namespace harrow {

/// The file that `path` stands for: itself if it exists, else the same name with `.gz` added or taken off.
/// Returns `path` if there is none.
std::filesystem::path locate_input(const std::filesystem::path& path);

/// Reads the file that a path stands for piece by piece, unpacking it if it is gzipped. Throws InputError.
class InputStream {
 public:
  /// A file that is not to be held in memory may be of `any_size`.
  explicit InputStream(const std::filesystem::path& path, bool any_size = false);

  /// Fills `buffer`, or as much of it as the file has left, and returns how much that is.
  size_t read(std::span<char> buffer);

  [[nodiscard]] bool is_gzipped() const;

  /// Of what has been read.
  [[nodiscard]] std::string hash() const { return hash_.text(); }

 private:
  void check_size(std::uintmax_t bytes) const;

  std::string name_;
  bool any_size_;
  std::shared_ptr<gzFile_s> file_;
  size_t done_ = 0;
  ContentHash hash_;
};

/// All that an InputStream would give. Its hash goes to `hash`, if that is not null.
std::string read_input(const std::filesystem::path& path, std::string* hash = nullptr);

/// That hash alone, for a file of any size.
std::string hash_input(const std::filesystem::path& path);

/// The size that read_input() would return, without reading the file; 0 if it cannot be opened.
std::uint64_t estimate_input_size(const std::filesystem::path& path);

/// Whether the name ends in `extension`, in any case, or in that and `.gz`.
bool has_extension(const std::filesystem::path& path, std::string_view extension);

/// An absolute path that is equal for different ways to name one file. Links are followed for the folder
/// only: a model's external data lies beside the link, not its target.
std::filesystem::path identify_input(const std::filesystem::path& path);

}  // namespace harrow
