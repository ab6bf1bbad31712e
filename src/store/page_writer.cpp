#include "store/page_writer.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>

#include "support/bytes.h"
#include "support/output_file.h"

namespace harrow {
namespace {

/// A piece of this size is worth a call of its own.
constexpr size_t kLargePiece = 64 << 10;
constexpr size_t kMostWaiting = 1 << 20;

std::vector<Stretch> whole_pages_in(std::vector<Stretch> stretches) {
  const auto page = static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
  std::ranges::sort(stretches, {}, &Stretch::address);
  std::vector<Stretch> pages;
  for (size_t i = 0; i < stretches.size();) {
    const std::uint64_t first = (stretches[i].address + page - 1) / page * page;
    std::uint64_t end = stretches[i].end();
    for (++i; i < stretches.size() && stretches[i].address == end; ++i) end = stretches[i].end();
    end = end / page * page;
    if (first < end) pages.push_back({first, end - first});
  }
  return pages;
}

}  // namespace

void Pieces::add(std::uint64_t address, std::span<const std::byte> more) {
  if (more.empty()) return;
  if (stretches.empty() || stretches.back().end() != address) stretches.push_back({address});
  stretches.back().size += more.size();
  append_bytes(bytes, more);
}

PageWriter::PageWriter(const std::filesystem::path& file, std::filesystem::path name,
                       std::optional<std::vector<Stretch>> own)
    : file_(::open(file.c_str(), O_WRONLY | O_CLOEXEC)), name_(std::move(name)) {
  if (!file_) fail_to_write(name_, errno);
  if (own) pages_ = whole_pages_in(std::move(*own));
}

void PageWriter::write(std::uint64_t address, std::span<const std::byte> bytes) {
  if (bytes.size() >= kLargePiece) return write_now(address, bytes);
  waiting_.add(address, bytes);
  if (waiting_.bytes.size() >= kMostWaiting) write_waiting();
}

void PageWriter::write(const Pieces& pieces) {
  std::span<const std::byte> bytes = pieces.bytes;
  for (const Stretch& stretch : pieces.stretches) {
    write(stretch.address, bytes.first(stretch.size));
    bytes = bytes.subspan(stretch.size);
  }
}

void PageWriter::write_waiting() {
  using Piece = std::pair<std::uint64_t, std::span<const std::byte>>;
  std::vector<Piece> pieces;
  pieces.reserve(waiting_.stretches.size());
  for (size_t at = 0; const Stretch& stretch : waiting_.stretches) {
    pieces.emplace_back(stretch.address, std::span(waiting_.bytes).subspan(at, stretch.size));
    at += stretch.size;
  }
  std::ranges::sort(pieces, {}, &Piece::first);
  Pieces joined;
  joined.bytes.reserve(waiting_.bytes.size());
  for (const auto& [address, bytes] : pieces) joined.add(address, bytes);
  for (size_t at = 0; const Stretch& stretch : joined.stretches) {
    write_now(stretch.address, std::span(joined.bytes).subspan(at, stretch.size));
    at += stretch.size;
  }
  waiting_.stretches.clear();
  waiting_.bytes.clear();
}

void PageWriter::write_now(std::uint64_t address, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    bool is_own = true;
    size_t size = bytes.size();
    if (pages_) {
      const auto next = std::ranges::upper_bound(*pages_, address, {}, &Stretch::end);
      is_own = next != pages_->end() && next->address <= address;
      if (next != pages_->end()) size = std::min(size, (is_own ? next->end() : next->address) - address);
    }
    if (!is_own) left_.add(address, bytes.first(size));
    if (is_own && !write_at(file_, address, bytes.first(size))) fail_to_write(name_, errno);
    address += size;
    bytes = bytes.subspan(size);
  }
}

Pieces PageWriter::finish() {
  write_waiting();
  if (pages_ && !pages_->empty() && ::fsync(file_.number()) != 0) fail_to_write(name_, errno);
  return std::move(left_);
}

}  // namespace harrow
