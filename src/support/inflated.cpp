#include "support/inflated.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <climits>
#include <memory>

#include "support/error.h"

namespace harrow {
namespace {

[[noreturn]] void reject_deflated(const Inflated::Source& source, bool is_cut_short = false) {
  if (source.member) reject(source.file, "the archive is damaged; save or copy it again");
  reject(source.file, "the gzip data is {}; copy or download the file again",
         is_cut_short ? "cut short" : "damaged");
}

/// One walk through deflated data.
class Inflation {
 public:
  /// From the start, or from a `mark`.
  explicit Inflation(const Inflated::Source& source, const DeflateMark* mark = nullptr) : source_(source) {
    constexpr int kGzip = 16;
    if (inflateInit2(&stream_, source.member || mark != nullptr ? -MAX_WBITS : MAX_WBITS + kGzip) != Z_OK)
      throw std::bad_alloc();
    end_.reset(&stream_);
    if (mark == nullptr) return;
    fetched_ = mark->packed;
    plain_ = mark->plain;
    if (mark->bits > 0) {
      std::array<std::byte, 1> before{};
      source.read(mark->packed - 1, before);
      inflatePrime(&stream_, mark->bits, std::to_integer<int>(before[0]) >> (CHAR_BIT - mark->bits));
    }
    inflateSetDictionary(&stream_, reinterpret_cast<const Bytef*>(mark->window.data()),
                         static_cast<uInt>(mark->window.size()));
  }

  [[nodiscard]] std::uint64_t packed() const { return fetched_ - stream_.avail_in; }
  [[nodiscard]] std::uint64_t plain() const { return plain_; }
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  /// Whether a block comes next, so that there may be a mark.
  [[nodiscard]] bool is_before_block() const {
    return (stream_.data_type & (kAfterBlock | kInLastBlock)) == kAfterBlock && !has_ended_;
  }

  DeflateMark mark() {
    std::string window(size_t{1} << MAX_WBITS, '\0');
    uInt size = 0;
    inflateGetDictionary(&stream_, reinterpret_cast<Bytef*>(window.data()), &size);
    window.resize(size);
    return {packed(), stream_.data_type & 7, plain_, std::move(window)};
  }

  /// Unpacks some more into `copy`, up to the end of a block at most, and returns that.
  std::span<const std::byte> advance(SeekableFile& copy) {
    if (stream_.avail_in == 0) {
      stream_.avail_in = static_cast<uInt>(std::min<std::uint64_t>(in_.size(), source_.size - fetched_));
      stream_.next_in = reinterpret_cast<Bytef*>(in_.data());
      source_.read(fetched_, std::span(in_).first(stream_.avail_in));
      fetched_ += stream_.avail_in;
    }
    stream_.next_out = reinterpret_cast<Bytef*>(out_.data());
    stream_.avail_out = static_cast<uInt>(out_.size());
    const int status = inflate(&stream_, Z_BLOCK);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    // An empty block may lie in bits that zlib has taken already, which it reports as no progress.
    if (status == Z_BUF_ERROR ? (stream_.data_type & kAfterBlock) == 0
                              : status != Z_OK && status != Z_STREAM_END)
      reject_deflated(source_, status == Z_BUF_ERROR);
    has_ended_ = status == Z_STREAM_END;
    const std::span piece = std::span(out_).first(out_.size() - stream_.avail_out);
    copy.write(plain_, piece);
    plain_ += piece.size();
    return piece;
  }

  /// After the end: goes on if another gzip file has been joined to this one. Anything else is ignored.
  bool take_next_file() {
    std::array<std::byte, 2> magic{};
    if (source_.member || source_.size - packed() < magic.size()) return false;
    source_.read(packed(), magic);
    has_ended_ = magic != std::array{std::byte{0x1f}, std::byte{0x8b}} || inflateReset(&stream_) != Z_OK;
    return !has_ended_;
  }

 private:
  /// Of z_stream::data_type, whose lowest three bits count those that are left of the last byte.
  static constexpr int kInLastBlock = 64;
  static constexpr int kAfterBlock = 128;

  const Inflated::Source& source_;
  z_stream stream_{};
  std::unique_ptr<z_stream, decltype(&inflateEnd)> end_{nullptr, inflateEnd};
  std::vector<std::byte> in_ = std::vector<std::byte>(size_t{1} << 16);
  std::vector<std::byte> out_ = std::vector<std::byte>(size_t{1} << 18);
  std::uint64_t fetched_ = 0;
  std::uint64_t plain_ = 0;
  bool has_ended_ = false;
};

}  // namespace

Inflated::Inflated(Source source, DeflateMarks marks) : source_(std::move(source)), marks_(std::move(marks)) {
  const bool is_new = marks_.empty();
  if (is_new) unpack_all();
  is_unpacked_.assign(marks_.size(), is_new);
}

void Inflated::unpack_all() {
  // A mark takes 32 KiB, and all ranks get all marks.
  constexpr std::uint64_t kMostParts = 512;
  constexpr std::uint64_t kLeastPartBytes = 1 << 20;
  Inflation walk(source_);
  uLong checksum = 0;
  if (source_.member) marks_.emplace_back();
  do {
    // No part reaches across the end of a gzip file.
    for (bool needs_mark = !source_.member; !walk.has_ended();) {
      const std::span piece = walk.advance(copy_);
      if (source_.member) {
        checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(piece.data()), piece.size());
        if (walk.plain() > source_.member->size) reject_deflated(source_);
      }
      if (!walk.is_before_block()) continue;
      if (std::exchange(needs_mark, false) ||
          (walk.plain() - marks_.back().plain >= kLeastPartBytes &&
           walk.packed() - marks_.back().packed >= source_.size / kMostParts))
        marks_.push_back(walk.mark());
    }
  } while (walk.take_next_file());
  if (source_.member && (walk.plain() != source_.member->size || checksum != source_.member->checksum))
    reject_deflated(source_);
  marks_.push_back({.plain = walk.plain()});
}

void Inflated::unpack(std::uint64_t first, std::uint64_t end) {
  const auto after = std::ranges::upper_bound(marks_, first, {}, &DeflateMark::plain);
  for (size_t part = after - marks_.begin() - 1; marks_[part].plain < std::min(end, size()); ++part) {
    if (is_unpacked_[part]) continue;
    for (Inflation walk(source_, &marks_[part]); walk.plain() < marks_[part + 1].plain; walk.advance(copy_)) {
      if (walk.has_ended()) reject_deflated(source_);
    }
    is_unpacked_[part] = true;
  }
}

void Inflated::read(std::uint64_t offset, std::span<std::byte> buffer) {
  unpack(offset, offset + buffer.size());
  copy_.read(offset, buffer);
}

Descriptor Inflated::whole() {
  unpack(0, size());
  return copy_.duplicate();
}

}  // namespace harrow
