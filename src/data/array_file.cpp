#include "data/array_file.h"

#include <zip.h>

#include <algorithm>
#include <mutex>
#include <optional>
#include <set>

#include "data/arrays.h"
#include "data/raw_arrays.h"
#include "support/error.h"
#include "support/text.h"

namespace harrow {
namespace {

constexpr std::int64_t kSliceBytes = 8 << 20;

/// One file in an archive. A compressed one is slow to read other than forwards.
class Member {
 public:
  Member(zip_t* archive, const zip_stat_t& entry, std::string file)
      : archive_(archive), entry_(entry), file_(std::move(file)) {}

  [[nodiscard]] const zip_stat_t& entry() const { return entry_; }

  /// Its bytes as they lie in the archive, which are quick to read anywhere, and are not checked.
  [[nodiscard]] Member raw() const {
    Member member(archive_, entry_, file_);
    member.is_raw_ = true;
    return member;
  }

  void operator()(std::uint64_t offset, std::span<std::byte> buffer) {
    const bool can_seek = is_raw_ || entry_.comp_method == ZIP_CM_STORE;
    if (!handle_ || (!can_seek && offset < position_)) {
      zip_file_t* opened = zip_fopen_index(archive_, entry_.index, is_raw_ ? ZIP_FL_COMPRESSED : 0);
      require(opened != nullptr);
      handle_.reset(opened, zip_fclose);
      position_ = 0;
    }
    // The header is read and not skipped, as the checksum covers it too.
    if (offset != position_ && can_seek && (is_raw_ || position_ > 0)) {
      require(zip_fseek(handle_.get(), static_cast<zip_int64_t>(offset), SEEK_SET) == 0);
      position_ = offset;
    }
    for (std::vector<std::byte> skipped; position_ < offset; take(skipped))
      skipped.resize(std::min<std::uint64_t>(offset - position_, kSliceBytes));
    take(buffer);
    // At the end, libzip compares the checksum of what it has read in one go.
    if (char more = 0; !is_raw_ && position_ == entry_.size) require(zip_fread(handle_.get(), &more, 1) == 0);
  }

 private:
  void require(bool condition) {
    if (condition) return;
    handle_.reset();
    reject(file_, "the archive is damaged; save or copy it again");
  }

  void take(std::span<std::byte> buffer) {
    require(zip_fread(handle_.get(), buffer.data(), buffer.size()) == std::ssize(buffer));
    position_ += buffer.size();
  }

  zip_t* archive_;
  zip_stat_t entry_;
  std::string file_;
  bool is_raw_ = false;
  std::shared_ptr<zip_file_t> handle_;
  std::uint64_t position_ = 0;
};

template <typename Pointer>
ReadAt reader_of(const Pointer& file) {
  return [file](std::uint64_t offset, std::span<std::byte> buffer) { file->read(offset, buffer); };
}

struct Array {
  ReadAt read;
  ArrayHeader header;
  std::optional<Member> member;
  /// See ArrayFile::sample(). A fault is kept, so that each row need not find it again.
  bool is_prepared = false;
  std::exception_ptr fault;
  /// Of one that lies column by column: the blocks of samples that have been copied row by row.
  std::shared_ptr<SeekableFile> by_rows;
  std::set<std::int64_t> blocks;

  [[nodiscard]] std::int64_t sample_bytes() const {
    const Tensor& layout = header.layout;
    return element_count(layout.shape) / layout.shape.at(0) *
           static_cast<std::int64_t>(element_size(layout.type));
  }

  void scan(const std::function<bool(const Tensor&)>& take) const {
    const Tensor& layout = header.layout;
    const std::int64_t length = layout.shape.at(0);
    if (element_count(layout.shape) == 0) return;
    // Column by column, each slice goes through the whole file.
    const std::int64_t step =
        std::max<std::int64_t>((header.column_major ? 8 : 1) * kSliceBytes / sample_bytes(), 1);
    for (std::int64_t first = 0; first < length; first += step) {
      if (!take(read_array_slice(read, header, first, std::min(step, length - first)))) return;
    }
  }

  /// Makes a member quick to read anywhere, and checks it unless it has `known` marks. Returns its marks.
  DeflateMarks prepare(const Member& own, const std::string& file, const DeflateMarks* known) {
    const zip_stat_t& entry = own.entry();
    if (entry.comp_method == ZIP_CM_DEFLATE) {
      const auto plain = std::make_shared<Inflated>(
          Inflated::Source{file, own.raw(), entry.comp_size, Inflated::Member{entry.size, entry.crc}},
          known != nullptr ? *known : DeflateMarks());
      read = reader_of(plain);
      return plain->marks();
    }
    const auto copy = entry.comp_method == ZIP_CM_STORE ? nullptr : std::make_shared<SeekableFile>();
    Member whole = own;
    std::vector<std::byte> piece;
    for (std::uint64_t at = 0; at < entry.size && (copy || known == nullptr); at += piece.size()) {
      piece.resize(std::min<std::uint64_t>(entry.size - at, kSliceBytes));
      whole(at, piece);
      if (copy) copy->write(at, piece);
    }
    read = copy ? reader_of(copy) : own.raw();
    return {};
  }

  Tensor sample(std::int64_t index) {
    constexpr std::int64_t kBlockSamples = 1024;  // so that each column gives about a page
    if (!header.column_major || sample_bytes() == 0) return read_array_slice(read, header, index, 1);
    const std::int64_t step = std::clamp<std::int64_t>(8 * kSliceBytes / sample_bytes(), 1, kBlockSamples);
    if (!by_rows) by_rows = std::make_shared<SeekableFile>();
    if (const std::int64_t first = index - index % step; !blocks.contains(first)) {
      const std::int64_t count = std::min(step, header.layout.shape[0] - first);
      by_rows->write(first * sample_bytes(), read_array_slice(read, header, first, count).bytes);
      blocks.insert(first);
    }
    return read_array_slice(reader_of(by_rows), {header.layout}, index, 1);
  }
};

}  // namespace

struct ArrayFile::State {
  State(const std::filesystem::path& path, ArrayIndex given)
      : name(given.file.empty() ? path.string() : given.file),
        file(path),
        uses_given_index(!given.file.empty() && given.stamp == file.stamp()) {
    index = uses_given_index ? std::move(given) : ArrayIndex{name, file.stamp()};
    if (!file.is_gzipped()) return;
    unzipped.emplace(Inflated::Source{file.name(), reader_of(&file), file.stamp().size}, index.marks);
    index.marks = unzipped->marks();
  }

  void open_archive() {
    Descriptor copy = unzipped ? unzipped->whole() : file.duplicate();
    archive.reset(zip_fdopen(copy.number(), 0, nullptr));
    if (!archive) reject(name, "the archive is cut short or damaged; save or copy it again");
    copy.release();  // libzip has closed it
    zip_stat_t entry;
    for (zip_uint64_t place = 0; zip_stat_index(archive.get(), place, 0, &entry) == 0; ++place) {
      const std::string_view member = entry.name;
      if (!member.ends_with(".npy")) continue;
      const Member read(archive.get(), entry, name);
      arrays.push_back(
          {read, read_array_header(read, entry.size, std::string(member.substr(0, member.size() - 4)), name),
           Member(archive.get(), entry, name)});
    }
  }

  Array& find(const std::string& array) {
    const auto found =
        std::ranges::find(arrays, array, [](const Array& one) { return one.header.layout.name; });
    if (found == arrays.end() || found->header.layout.shape.empty())
      reject(name, "it has no array {} of samples", excerpt(array));
    return *found;
  }

  Array& prepared(const std::string& array) {
    Array& found = find(array);
    if (!found.member || std::exchange(found.is_prepared, true)) return found;
    const auto known = index.members.find(array);
    try {
      DeflateMarks marks =
          found.prepare(*found.member, name, known == index.members.end() ? nullptr : &known->second);
      index.members[array] = std::move(marks);
    } catch (...) {
      found.fault = std::current_exception();
    }
    return found;
  }

  std::string name;
  SeekableFile file;
  bool uses_given_index;
  ArrayIndex index;
  std::optional<Inflated> unzipped;
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive{nullptr, zip_discard};
  std::vector<Array> arrays;
  std::mutex mutex;
};

ArrayFile::ArrayFile(const std::filesystem::path& path, ArrayIndex index)
    : state_(std::make_unique<State>(path, std::move(index))) {
  std::optional<Inflated>& unzipped = state_->unzipped;
  const ReadAt read = unzipped ? reader_of(&*unzipped) : reader_of(&state_->file);
  const std::uint64_t size = unzipped ? unzipped->size() : state_->file.stamp().size;
  if (size == 0) reject(state_->name, "the file is empty");
  std::string start(std::min<std::uint64_t>(size, 2), '\0');
  read(0, std::as_writable_bytes(std::span(start)));
  if (start == "PK") {
    state_->open_archive();
  } else {
    std::vector<ArrayHeader> headers;
    if (start != "\x93N") headers = read_cifar_headers(size, state_->name);
    if (headers.empty()) headers = read_idx_header(read, size, state_->name);
    if (headers.empty()) headers = {read_array_header(read, size, "array", state_->name)};
    for (const ArrayHeader& header : headers) state_->arrays.push_back({read, header});
  }
  for (const Array& array : state_->arrays) layouts_.push_back(array.header.layout);
  const auto is_empty = [](const Array& array) {
    return element_count(array.header.layout.shape) == 0 && array.header.strings == 0;
  };
  if (std::ranges::all_of(state_->arrays, is_empty))
    reject(state_->name, "it holds no array of numbers; save plain numeric arrays, not objects or records");
}

ArrayFile::~ArrayFile() = default;

void ArrayFile::scan(const std::string& array, const std::function<bool(const Tensor&)>& take) {
  const std::scoped_lock lock(state_->mutex);
  const Array& found = state_->find(array);
  found.scan([&](const Tensor& slice) {
    if (!take(slice)) return false;
    // Its samples will be wanted next, so what is deflated is unpacked once for both.
    if (found.member && found.member->entry().comp_method == ZIP_CM_DEFLATE) state_->prepared(array);
    return true;
  });
}

ArrayIndex ArrayFile::index(std::span<const std::string> arrays) {
  const std::scoped_lock lock(state_->mutex);
  for (const std::string& array : arrays) state_->prepared(array);
  return state_->index;
}

bool ArrayFile::uses_given_index() const {
  return state_->uses_given_index;
}

std::vector<std::string> ArrayFile::strings(const std::string& array, std::int64_t count) {
  const std::scoped_lock lock(state_->mutex);
  const Array& found = state_->find(array);
  if (found.header.strings != count) return {};
  return read_array_strings(found.read, found.header, state_->name);
}

Tensor ArrayFile::sample(const std::string& array, std::int64_t index) {
  const std::scoped_lock lock(state_->mutex);
  Array& found = state_->prepared(array);
  if (index < 0 || index >= found.header.layout.shape[0])
    reject(state_->name, "array {} has no sample {}", excerpt(array), index);
  if (found.fault) std::rethrow_exception(found.fault);
  Tensor sample;
  try {
    sample = found.sample(index);
  } catch (const InputError&) {
    state_->file.check_unchanged();  // the likelier cause
    throw;
  }
  state_->file.check_unchanged();
  sample.shape.erase(sample.shape.begin());
  return sample;
}

}  // namespace harrow
