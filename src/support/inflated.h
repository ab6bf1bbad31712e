#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/seekable_file.h"

namespace harrow {

/// A place from which deflated data can be unpacked without what comes before.
struct DeflateMark {
  /// The first whole byte after it, and how many bits of the byte before that come first.
  std::uint64_t packed = 0;
  int bits = 0;
  /// Its offset in the unpacked data, and the bytes before that to which later ones may refer.
  std::uint64_t plain = 0;
  std::string window;
};
/// They rise, and the last is the data's end.
using DeflateMarks = std::vector<DeflateMark>;

/// Deflated data that is read at any offset. Each part between two marks is unpacked once, into a temporary
/// file. Its methods throw InputError, and MachineError if that does not fit. Not thread-safe.
class Inflated {
 public:
  /// What an archive says of a member's unpacked bytes.
  struct Member {
    std::uint64_t size = 0;
    std::uint32_t checksum = 0;
  };
  struct Source {
    /// For messages.
    std::string file;
    ReadAt read;
    std::uint64_t size = 0;
    /// Without it, the source is a gzip file.
    std::optional<Member> member;
  };

  /// Without the `marks` of an earlier one, it unpacks and checks everything at once.
  Inflated(Source source, DeflateMarks marks);

  [[nodiscard]] const DeflateMarks& marks() const { return marks_; }
  [[nodiscard]] std::uint64_t size() const { return marks_.back().plain; }

  void read(std::uint64_t offset, std::span<std::byte> buffer);
  /// The temporary file, with all of the data.
  Descriptor whole();

 private:
  void unpack_all();
  void unpack(std::uint64_t first, std::uint64_t end);

  Source source_;
  DeflateMarks marks_;
  SeekableFile copy_;
  std::vector<bool> is_unpacked_;  // by the mark that a part begins with
};

}  // namespace harrow
