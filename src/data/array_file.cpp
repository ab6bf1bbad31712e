#include "data/array_file.h"

#include <zip.h>

#include <algorithm>
#include <mutex>

#include "data/arrays.h"
#include "data/raw_arrays.h"
#include "support/error.h"
#include "support/seekable_file.h"
#include "support/text.h"

namespace harrow {
namespace {

constexpr std::int64_t kSliceBytes = 8 << 20;

/// One file in an archive. A compressed one is slow to read other than forwards.
class Member {
 public:
  Member(zip_t* archive, const zip_stat_t& entry, std::string file)
      : archive_(archive), entry_(entry), file_(std::move(file)) {}

  void operator()(std::uint64_t offset, std::span<std::byte> buffer) {
    if (!handle_ || (entry_.comp_method != ZIP_CM_STORE && offset < position_)) {
      zip_file_t* opened = zip_fopen_index(archive_, entry_.index, 0);
      require(opened != nullptr);
      handle_.reset(opened, zip_fclose);
      position_ = 0;
    }
    // The header is read and not skipped, as the checksum covers it too.
    if (offset != position_ && entry_.comp_method == ZIP_CM_STORE && position_ > 0) {
      require(zip_fseek(handle_.get(), static_cast<zip_int64_t>(offset), SEEK_SET) == 0);
      position_ = offset;
    }
    for (std::vector<std::byte> skipped; position_ < offset; take(skipped))
      skipped.resize(std::min<std::uint64_t>(offset - position_, kSliceBytes));
    take(buffer);
    // At the end, libzip compares the checksum of what it has read in one go.
    if (char more = 0; position_ == entry_.size) require(zip_fread(handle_.get(), &more, 1) == 0);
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
  std::shared_ptr<zip_file_t> handle_;
  std::uint64_t position_ = 0;
};

struct Array {
  ReadAt read;
  ArrayHeader header;
  bool is_member = false;
  bool is_compressed = false;
  /// See ArrayFile::sample(). A fault is kept, so that each row need not find it again.
  bool is_prepared = false;
  std::exception_ptr fault;

  void scan(const std::function<bool(const Tensor&)>& take) const {
    const Tensor& layout = header.layout;
    const std::int64_t length = layout.shape.at(0);
    if (element_count(layout.shape) == 0) return;
    const auto bytes =
        static_cast<std::int64_t>(element_count(layout.shape) / length * element_size(layout.type));
    // Column by column, each slice goes through the whole file.
    const std::int64_t step = std::max<std::int64_t>((header.column_major ? 8 : 1) * kSliceBytes / bytes, 1);
    for (std::int64_t first = 0; first < length; first += step) {
      if (!take(read_array_slice(read, header, first, std::min(step, length - first)))) return;
    }
  }

  void prepare() {
    if (is_member && !is_compressed) {  // straight through, for the checksum
      Array{read, {header.layout, header.offset}}.scan([](const Tensor&) { return true; });
    }
    if (is_compressed || header.column_major) {
      const auto copy = std::make_shared<SeekableFile>();
      scan([&](const Tensor& slice) {
        copy->append(slice.bytes);
        return true;
      });
      read = [copy](std::uint64_t offset, std::span<std::byte> buffer) { copy->read(offset, buffer); };
      header = {header.layout};
    }
  }
};

}  // namespace

struct ArrayFile::State {
  explicit State(const std::filesystem::path& path) : name(path), file(path) {}

  void open_archive() {
    Descriptor copy = file.duplicate();
    archive.reset(zip_fdopen(copy.number(), 0, nullptr));
    if (!archive) reject(name, "the archive is cut short or damaged; save or copy it again");
    copy.release();  // libzip has closed it
    zip_stat_t entry;
    for (zip_uint64_t index = 0; zip_stat_index(archive.get(), index, 0, &entry) == 0; ++index) {
      const std::string_view member = entry.name;
      if (!member.ends_with(".npy")) continue;
      const Member read(archive.get(), entry, name);
      arrays.push_back(
          {read, read_array_header(read, entry.size, std::string(member.substr(0, member.size() - 4)), name),
           /*is_member=*/true, entry.comp_method != ZIP_CM_STORE});
    }
  }

  Array& find(const std::string& array) {
    const auto found =
        std::ranges::find(arrays, array, [](const Array& one) { return one.header.layout.name; });
    if (found == arrays.end() || found->header.layout.shape.empty())
      reject(name, "it has no array {} of samples", excerpt(array));
    return *found;
  }

  std::string name;
  SeekableFile file;
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive{nullptr, zip_discard};
  std::vector<Array> arrays;
  std::mutex mutex;
};

ArrayFile::ArrayFile(const std::filesystem::path& path) : state_(std::make_unique<State>(path)) {
  const SeekableFile& file = state_->file;
  if (file.size() == 0) reject(state_->name, "the file is empty");
  std::string start(std::min<std::uint64_t>(file.size(), 2), '\0');
  file.read(0, std::as_writable_bytes(std::span(start)));
  if (start == "PK") {
    state_->open_archive();
  } else {
    const ReadAt read = [&file](std::uint64_t offset, std::span<std::byte> buffer) {
      file.read(offset, buffer);
    };
    std::vector<ArrayHeader> headers;
    if (start != "\x93N") headers = read_cifar_headers(file.size(), state_->name);
    if (headers.empty()) headers = read_idx_header(read, file.size(), state_->name);
    if (headers.empty()) headers = {read_array_header(read, file.size(), "array", state_->name)};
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
  state_->find(array).scan(take);
}

std::vector<std::string> ArrayFile::strings(const std::string& array, std::int64_t count) {
  const std::scoped_lock lock(state_->mutex);
  const Array& found = state_->find(array);
  if (found.header.strings != count) return {};
  return read_array_strings(found.read, found.header, state_->name);
}

Tensor ArrayFile::sample(const std::string& array, std::int64_t index) {
  const std::scoped_lock lock(state_->mutex);
  Array& found = state_->find(array);
  if (index < 0 || index >= found.header.layout.shape[0])
    reject(state_->name, "array {} has no sample {}", excerpt(array), index);
  try {
    if (!std::exchange(found.is_prepared, true)) found.prepare();
  } catch (...) {
    found.fault = std::current_exception();
  }
  if (found.fault) std::rethrow_exception(found.fault);
  Tensor sample = read_array_slice(found.read, found.header, index, 1);
  state_->file.check_unchanged();
  sample.shape.erase(sample.shape.begin());
  return sample;
}

}  // namespace harrow
