#include "store/hdf5_file.h"

#include <hdf5.h>

#include <highfive/highfive.hpp>
#include <mutex>
#include <stdexcept>

#include "support/tensors.h"

namespace harrow {
namespace {

void check(std::int64_t status, const char* call) {
  if (status < 0) throw std::runtime_error(std::string(call) + " failed");
}

struct InMemory {
  static void apply(hid_t list) {
    check(H5Pset_fapl_core(list, size_t{1} << 16, /*backing_store=*/false), "H5Pset_fapl_core");
  }
};

/// Published files never change, and some shared file systems refuse locks.
struct WithoutLocks {
  static void apply(hid_t list) { check(H5Pset_file_locking(list, false, true), "H5Pset_file_locking"); }
};

template <typename Property>
HighFive::FileAccessProps access_with(const Property& property) {
  HighFive::FileAccessProps access;
  access.add(property);
  return access;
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

}  // namespace

struct Hdf5File::Handle {
  Handle(const std::string& name, HighFive::File::AccessMode mode, const auto& property)
      : lock(library_mutex()), file(name, mode, access_with(property)) {}

  std::scoped_lock<std::mutex> lock;
  HighFive::SilenceHDF5 silence;
  HighFive::File file;
};

// HDF5 first tries to open the name even of a file in memory, so this is one that cannot exist.
Hdf5File::Hdf5File()
    : handle_(std::make_unique<Handle>("/dev/null/memory.h5", HighFive::File::Truncate, InMemory{})) {}

Hdf5File::Hdf5File(const std::filesystem::path& path)
    : handle_(std::make_unique<Handle>(path.string(), HighFive::File::ReadOnly, WithoutLocks{})) {}

Hdf5File::~Hdf5File() = default;

std::string Hdf5File::image() const {
  handle_->file.flush();
  const ssize_t size = H5Fget_file_image(handle_->file.getId(), nullptr, 0);
  check(size, "H5Fget_file_image");
  std::string bytes(static_cast<size_t>(size), '\0');
  check(H5Fget_file_image(handle_->file.getId(), bytes.data(), bytes.size()), "H5Fget_file_image");
  return bytes;
}

bool Hdf5File::has(const std::string& path) const {
  return handle_->file.exist(path);
}

bool Hdf5File::has_attribute(const std::string& name) const {
  return handle_->file.hasAttribute(name);
}

template <typename T>
void Hdf5File::write_attribute(const std::string& name, const T& value) {
  handle_->file.createAttribute(name, value);
}

template <typename T>
T Hdf5File::read_attribute(const std::string& name) const {
  return handle_->file.getAttribute(name).read<T>();
}

template <typename T>
void Hdf5File::write_column(const std::string& path, const std::vector<T>& values) {
  handle_->file.createDataSet(path, values);
}

template <typename T>
std::vector<T> Hdf5File::read_column(const std::string& path) const {
  const HighFive::DataSet dataset = handle_->file.getDataSet(path);
  if (dataset.getElementCount() == 0) return {};  // HighFive cannot read no strings
  return dataset.read<std::vector<T>>();
}

void Hdf5File::write_tensors(const std::string& group, const std::vector<Tensor>& tensors) {
  HighFive::GroupCreateProps in_order;
  in_order.add(
      HighFive::LinkCreationOrder(HighFive::CreationOrder::Tracked | HighFive::CreationOrder::Indexed));
  HighFive::Group parent = handle_->file.createGroup(group, in_order);
  for (const Tensor& tensor : tensors) {
    const HighFive::DataSpace space(std::vector<size_t>(tensor.shape.begin(), tensor.shape.end()));
    HighFive::DataSet dataset = parent.createDataSet(tensor.name, space, datatype_of(tensor.type));
    if (!tensor.bytes.empty()) dataset.write_raw(tensor.bytes.data(), datatype_of(tensor.type));
  }
}

std::vector<Tensor> Hdf5File::read_tensors(const std::string& group) const {
  const HighFive::Group parent = handle_->file.getGroup(group);
  std::vector<Tensor> tensors;
  for (const std::string& name : parent.listObjectNames(HighFive::IndexType::CRT_ORDER)) {
    const HighFive::DataSet dataset = parent.getDataSet(name);
    const std::vector<size_t> sizes = dataset.getDimensions();
    Tensor& tensor =
        tensors.emplace_back(Tensor{name, element_type_of(dataset), {sizes.begin(), sizes.end()}});
    tensor.bytes.resize(dataset.getElementCount() * element_size(tensor.type));
    if (!tensor.bytes.empty()) dataset.read_raw(tensor.bytes.data(), datatype_of(tensor.type));
  }
  return tensors;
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
template std::vector<std::int64_t> Hdf5File::read_column(const std::string&) const;
template std::vector<std::uint64_t> Hdf5File::read_column(const std::string&) const;
template std::vector<double> Hdf5File::read_column(const std::string&) const;
template std::vector<std::string> Hdf5File::read_column(const std::string&) const;

}  // namespace harrow
