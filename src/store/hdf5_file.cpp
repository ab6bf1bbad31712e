#include "store/hdf5_file.h"

#include <hdf5.h>

#include <highfive/highfive.hpp>
#include <map>
#include <mutex>
#include <span>
#include <stdexcept>
#include <string_view>

#include "store/reserving_driver.h"
#include "support/hash.h"
#include "support/tensors.h"

namespace harrow {
namespace {

void check(std::int64_t status, const char* call) {
  if (status < 0) throw std::runtime_error(std::string(call) + " failed");
}

struct StoreAccess {
  static void apply(hid_t list) {
    // Published files never change, and some shared file systems refuse locks.
    check(H5Pset_file_locking(list, false, true), "H5Pset_file_locking");
    // A small slice would otherwise read and write 64 KiB around it.
    check(H5Pset_sieve_buf_size(list, 0), "H5Pset_sieve_buf_size");
    // From this version on, HDF5's own records have checksums.
    check(H5Pset_libver_bounds(list, H5F_LIBVER_V18, H5F_LIBVER_LATEST), "H5Pset_libver_bounds");
  }
};

struct Reserving {
  static void apply(hid_t list) { check(H5Pset_driver(list, reserving_driver(), nullptr), "H5Pset_driver"); }
};

struct Unfilled {
  static void apply(hid_t list) { check(H5Pset_fill_time(list, H5D_FILL_TIME_NEVER), "H5Pset_fill_time"); }
};

HighFive::DataSpace stack_space(const Tensor& entry, size_t count) {
  std::vector<size_t> sizes = {count};
  sizes.insert(sizes.end(), entry.shape.begin(), entry.shape.end());
  return HighFive::DataSpace(sizes);
}

/// IEEE half precision, spelled out because HDF5 has had a name for it only since 1.14.4.
struct Half : HighFive::DataType {
  Half() {
    _hid = H5Tcopy(H5T_NATIVE_FLOAT);
    check(H5Tset_fields(_hid, 15, 10, 5, 0, 10), "H5Tset_fields");
    check(H5Tset_size(_hid, 2), "H5Tset_size");
    check(H5Tset_ebias(_hid, 15), "H5Tset_ebias");
  }
};

HighFive::DataType datatype_of(ElementType type) {
  switch (type) {
    case ElementType::kFloat16: return Half();
    case ElementType::kFloat32: return HighFive::create_datatype<float>();
    case ElementType::kFloat64: return HighFive::create_datatype<double>();
    case ElementType::kInt8: return HighFive::create_datatype<std::int8_t>();
    case ElementType::kInt16: return HighFive::create_datatype<std::int16_t>();
    case ElementType::kInt32: return HighFive::create_datatype<std::int32_t>();
    case ElementType::kInt64: return HighFive::create_datatype<std::int64_t>();
    case ElementType::kUint8: return HighFive::create_datatype<std::uint8_t>();
    case ElementType::kUint16: return HighFive::create_datatype<std::uint16_t>();
    case ElementType::kUint32: return HighFive::create_datatype<std::uint32_t>();
    case ElementType::kUint64: return HighFive::create_datatype<std::uint64_t>();
    case ElementType::kBool: break;
  }
  return HighFive::create_datatype<bool>();
}

ElementType element_type_of(const HighFive::DataSet& dataset) {
  for (const ElementType type : element_types()) {
    if (datatype_of(type) == dataset.getDataType()) return type;
  }
  throw std::runtime_error(dataset.getPath() + " has an unknown element type");
}

std::mutex& library_mutex() {
  static std::mutex mutex;
  return mutex;
}

/// One thread's use of the library.
struct Turn {
  std::scoped_lock<std::mutex> lock{library_mutex()};
  herr_t started = start();
  HighFive::SilenceHDF5 silence;

  /// At exit, HDF5 would try again to close a file that a full disk has left open, and crash.
  static herr_t start() {
    static const herr_t status = (H5dont_atexit(), H5open());
    return status;
  }
};

constexpr const char* kChecksum = "xxh64";

template <typename T>
std::uint64_t checksum_of(std::span<const T> values) {
  if constexpr (std::is_convertible_v<T, std::string_view>) {
    std::uint64_t sum = 0;
    for (const std::string_view text : values)  // HDF5 ends a string at its first NUL
      sum = hash_bytes(std::as_bytes(std::span(text.substr(0, text.find('\0')))), sum);
    return sum;
  } else {
    return hash_bytes(std::as_bytes(values));
  }
}

template <typename Object>
void verify(const Object& object, const std::string& attribute, std::uint64_t sum, const std::string& what) {
  if (object.hasAttribute(attribute) && object.getAttribute(attribute).template read<std::uint64_t>() != sum)
    throw std::runtime_error(what + " does not match its checksum");
}

/// A dataset that stays open, since that and its type take longer to get than a small slice does to move.
class OpenTensor {
 public:
  OpenTensor(HighFive::DataSet dataset, ElementType type)
      : dataset_(std::move(dataset)),
        type_(datatype_of(type)),
        space_(dataset_.getSpace()),
        axes_(space_.getNumberDimensions()) {}

  bool read(std::int64_t first, Tensor& slice) {
    if (H5Dread(dataset_.getId(), type_.getId(), select(first, slice).getId(), space_.getId(), H5P_DEFAULT,
                slice.bytes.data()) >= 0)
      return true;
    // Only bytes that can be read count as damaged: a disk that fails may recover.
    if (std::vector<std::byte> chunk; !read_chunk(first, chunk)) throw std::runtime_error("H5Dread failed");
    std::ranges::fill(slice.bytes, std::byte{0});
    return false;
  }

  bool read_chunk(std::int64_t first, std::vector<std::byte>& bytes) {
    std::vector<hsize_t> offset(axes_, 0);
    offset.at(0) = first;
    hsize_t size = 0;
    if (H5Dget_chunk_storage_size(dataset_.getId(), offset.data(), &size) < 0 || size == 0) return false;
    bytes.resize(size);
    std::uint32_t skipped_filters = 0;
#if H5_VERSION_GE(2, 0, 0)
    size_t room = size;
    return H5Dread_chunk2(dataset_.getId(), H5P_DEFAULT, offset.data(), &skipped_filters, bytes.data(),
                          &room) >= 0;
#else
    return H5Dread_chunk(dataset_.getId(), H5P_DEFAULT, offset.data(), &skipped_filters, bytes.data()) >= 0;
#endif
  }

 private:
  /// Returns the slice's own space.
  HighFive::DataSpace select(std::int64_t first, const Tensor& slice) {
    if (slice.shape.size() != axes_)
      throw std::runtime_error(slice.name + " has another shape than its stack");
    const std::vector<hsize_t> sizes(slice.shape.begin(), slice.shape.end());
    std::vector<hsize_t> offset(axes_, 0);
    offset.at(0) = first;
    check(H5Sselect_hyperslab(space_.getId(), H5S_SELECT_SET, offset.data(), nullptr, sizes.data(), nullptr),
          "H5Sselect_hyperslab");
    return HighFive::DataSpace(std::vector<size_t>(sizes.begin(), sizes.end()));
  }

  HighFive::DataSet dataset_;
  HighFive::DataType type_;
  HighFive::DataSpace space_;
  size_t axes_;
};

}  // namespace

void start_hdf5() {
  const Turn turn;
}

struct Hdf5File::Handle {
  OpenTensor& open(const std::string& group, const Tensor& slice) {
    constexpr size_t kMostOpen = 64;
    const std::string path = group + "/" + slice.name;
    if (const auto known = tensors.find(path); known != tensors.end()) return known->second;
    if (tensors.size() == kMostOpen) tensors.clear();
    return tensors.try_emplace(path, file.getDataSet(path), slice.type).first->second;
  }

  HighFive::File file;
  std::map<std::string, OpenTensor> tensors;  // by path
};

Hdf5File::Hdf5File(const std::filesystem::path& path, Mode mode) {
  const Turn turn;
  HighFive::FileAccessProps access;
  access.add(StoreAccess{});
  if (mode == Mode::kCreate) access.add(Reserving{});
  handle_ = std::make_unique<Handle>(HighFive::File(
      path.string(), mode == Mode::kRead ? HighFive::File::ReadOnly : HighFive::File::Truncate, access));
}

Hdf5File::~Hdf5File() {
  const Turn turn;
  handle_.reset();
}

void Hdf5File::flush() {
  const Turn turn;
  handle_->file.flush();
}

bool Hdf5File::has(const std::string& path) const {
  const Turn turn;
  return handle_->file.exist(path);
}

bool Hdf5File::has_attribute(const std::string& name) const {
  const Turn turn;
  return handle_->file.hasAttribute(name);
}

template <typename T>
void Hdf5File::write_attribute(const std::string& name, const T& value) {
  const Turn turn;
  handle_->file.createAttribute(name, value);
  handle_->file.createAttribute(name + "_" + kChecksum, checksum_of(std::span(&value, 1)));
}

template <typename T>
T Hdf5File::read_attribute(const std::string& name) const {
  const Turn turn;
  T value = handle_->file.getAttribute(name).read<T>();
  verify(handle_->file, name + "_" + kChecksum, checksum_of<T>({&value, 1}), "attribute " + name);
  return value;
}

template <typename T>
void Hdf5File::write_column(const std::string& path, const std::vector<T>& values) {
  const Turn turn;
  using Stored = std::conditional_t<std::is_same_v<T, const char*>, std::string, T>;
  HighFive::DataSet dataset = handle_->file.createDataSet<Stored>(path, HighFive::DataSpace(values.size()));
  if constexpr (std::is_same_v<T, std::string>) {
    dataset.write(values);
  } else if (!values.empty()) {
    check(H5Dwrite(dataset.getId(), HighFive::create_datatype<Stored>().getId(), H5S_ALL, H5S_ALL,
                   H5P_DEFAULT, static_cast<const void*>(values.data())),
          "H5Dwrite");
  }
  dataset.createAttribute(kChecksum, checksum_of<T>(values));
}

template <typename T>
std::vector<T> Hdf5File::read_column(const std::string& path) const {
  const Turn turn;
  const HighFive::DataSet dataset = handle_->file.getDataSet(path);
  std::vector<T> values;
  if (dataset.getElementCount() > 0) dataset.read(values);  // HighFive cannot read no strings
  verify(dataset, kChecksum, checksum_of<T>(values), "/" + path);
  return values;
}

void Hdf5File::make_group(const std::string& group) {
  const Turn turn;
  HighFive::GroupCreateProps in_order;
  in_order.add(
      HighFive::LinkCreationOrder(HighFive::CreationOrder::Tracked | HighFive::CreationOrder::Indexed));
  handle_->file.createGroup(group, in_order);
}

std::uint64_t Hdf5File::reserve_plain(const std::string& group, const Tensor& entry, size_t count) {
  const Turn turn;
  HighFive::DataSetCreateProps how;
  how.add(Unfilled{});
  how.add(HighFive::AllocationTime(H5D_ALLOC_TIME_EARLY));
  const HighFive::DataSet dataset = handle_->file.createDataSet(
      group + "/" + entry.name, stack_space(entry, count), datatype_of(entry.type), how);
  return element_count(entry.shape) == 0 ? 0 : dataset.getOffset();
}

std::vector<std::uint64_t> Hdf5File::reserve_deflated(const std::string& group, const Tensor& entry,
                                                      std::span<const std::uint64_t> sizes) {
  const Turn turn;
  std::vector<hsize_t> chunk = {1};
  chunk.insert(chunk.end(), entry.shape.begin(), entry.shape.end());
  HighFive::DataSetCreateProps how;
  how.add(Unfilled{});
  how.add(HighFive::Chunking(chunk));
  how.add(HighFive::Deflate(1));
  // From this version on, an index of chunks has checksums, and lies in one piece.
  const hid_t file = handle_->file.getId();
  check(H5Fset_libver_bounds(file, H5F_LIBVER_V110, H5F_LIBVER_LATEST), "H5Fset_libver_bounds");
  const HighFive::DataSet dataset = handle_->file.createDataSet(
      group + "/" + entry.name, stack_space(entry, sizes.size()), datatype_of(entry.type), how);
  std::vector<hsize_t> offset(chunk.size(), 0);
  std::vector<std::uint64_t> addresses;
  addresses.reserve(sizes.size());
  for (; offset[0] < sizes.size(); ++offset[0])
    addresses.push_back(reserve_chunk(dataset.getId(), offset.data(), sizes[offset[0]]));
  return addresses;
}

std::vector<Tensor> Hdf5File::layout_of(const std::string& group) const {
  const Turn turn;
  const HighFive::Group parent = handle_->file.getGroup(group);
  std::vector<Tensor> layout;
  for (const std::string& name : parent.listObjectNames(HighFive::IndexType::CRT_ORDER)) {
    const HighFive::DataSet dataset = parent.getDataSet(name);
    const std::vector<size_t> sizes = dataset.getDimensions();
    layout.push_back({name, element_type_of(dataset), {sizes.begin(), sizes.end()}});
  }
  return layout;
}

bool Hdf5File::read_slice(const std::string& group, std::int64_t first, Tensor& slice) const {
  slice.bytes.resize(element_count(slice.shape) * element_size(slice.type));
  if (slice.bytes.empty()) return true;
  const Turn turn;
  return handle_->open(group, slice).read(first, slice);
}

bool Hdf5File::read_chunk(const std::string& group, std::int64_t first, Tensor& slice) const {
  const Turn turn;
  return handle_->open(group, slice).read_chunk(first, slice.bytes);
}

template void Hdf5File::write_attribute(const std::string&, const std::int64_t&);
template void Hdf5File::write_attribute(const std::string&, const std::uint64_t&);
template void Hdf5File::write_attribute(const std::string&, const std::string&);
template std::int64_t Hdf5File::read_attribute(const std::string&) const;
template std::uint64_t Hdf5File::read_attribute(const std::string&) const;
template std::string Hdf5File::read_attribute(const std::string&) const;
template void Hdf5File::write_column(const std::string&, const std::vector<std::int64_t>&);
template void Hdf5File::write_column(const std::string&, const std::vector<std::uint64_t>&);
template void Hdf5File::write_column(const std::string&, const std::vector<double>&);
template void Hdf5File::write_column(const std::string&, const std::vector<std::string>&);
template void Hdf5File::write_column(const std::string&, const std::vector<const char*>&);
template std::vector<std::int64_t> Hdf5File::read_column(const std::string&) const;
template std::vector<std::uint64_t> Hdf5File::read_column(const std::string&) const;
template std::vector<double> Hdf5File::read_column(const std::string&) const;
template std::vector<std::string> Hdf5File::read_column(const std::string&) const;

}  // namespace harrow
