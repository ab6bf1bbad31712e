#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "store/message.h"
#include "support/descriptor.h"

namespace harrow {

/// Of a file.
struct Stretch {
  std::uint64_t address = 0, size = 0;

  [[nodiscard]] std::uint64_t end() const { return address + size; }
};

/// Bytes for some places of a file, one piece after the other.
struct Pieces {
  std::vector<Stretch> stretches;
  std::vector<std::byte> bytes;

  void add(std::uint64_t address, std::span<const std::byte> more);
  void carry(Message& message) { message.carry(stretches, bytes); }
};

/// Fills places of a file that other processes fill too. A client of a network file system writes whole pages
/// back, and would undo another's bytes in them. So a page that several processes have bytes for is left to
/// one of them. The methods throw MachineError, which names `file` as `name`.
class PageWriter {
 public:
  /// It writes only pages that lie wholly within `own`. Without that, it is the one that writes the rest.
  PageWriter(const std::filesystem::path& file, std::filesystem::path name,
             std::optional<std::vector<Stretch>> own = std::nullopt);

  /// In any order; neighbours that come soon after each other go out as one.
  void write(std::uint64_t address, std::span<const std::byte> bytes);
  void write(const Pieces& pieces);

  /// Returns the bytes that it had to leave to the other. What it wrote is synced if there is one.
  Pieces finish();

 private:
  void write_waiting();
  void write_now(std::uint64_t address, std::span<const std::byte> bytes);

  Descriptor file_;
  std::filesystem::path name_;
  std::optional<std::vector<Stretch>> pages_;  // rising
  Pieces waiting_, left_;
};

}  // namespace harrow
