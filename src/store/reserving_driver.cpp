#include "store/reserving_driver.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <functional>
#include <new>
#include <stdexcept>

#include "support/descriptor.h"
#include "support/output_file.h"

namespace harrow {
namespace {

struct DrivenFile : H5FD_t {
  Descriptor descriptor;
  haddr_t allocated = 0;
  haddr_t written = 0;
};

// NOLINTBEGIN(cppcoreguidelines-pro-type-static-cast-downcast): HDF5 hands back what open_driven() made.
DrivenFile& driven(H5FD_t* file) {
  return *static_cast<DrivenFile*>(file);
}

const DrivenFile& driven(const H5FD_t* file) {
  return *static_cast<const DrivenFile*>(file);
}
// NOLINTEND(cppcoreguidelines-pro-type-static-cast-downcast)

/// Passed as a chunk's bytes, it stands for none, and is given the chunk's address.
haddr_t& reservation() {
  static haddr_t address = HADDR_UNDEF;
  return address;
}

H5FD_t* open_driven(const char* name, unsigned flags, hid_t /*access*/, haddr_t /*most*/) {
  if ((flags & H5F_ACC_CREAT) == 0) return nullptr;  // HDF5 first asks whether it has the file open
  Descriptor descriptor(::open(name, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  return descriptor ? new (std::nothrow) DrivenFile{{}, std::move(descriptor)} : nullptr;
}

herr_t read_driven(H5FD_t* file, H5FD_mem_t /*kind*/, hid_t /*transfer*/, haddr_t address, size_t size,
                   void* buffer) {
  std::memset(buffer, 0, size);  // past the end
  for (size_t done = 0; done < size;) {
    const ssize_t count = ::pread(driven(file).descriptor.number(), static_cast<char*>(buffer) + done,
                                  size - done, static_cast<off_t>(address + done));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return -1;
    if (count > 0) done += static_cast<size_t>(count);
  }
  return 0;
}

herr_t write_driven(H5FD_t* file, H5FD_mem_t /*kind*/, hid_t /*transfer*/, haddr_t address, size_t size,
                    const void* buffer) {
  if (buffer == &reservation()) {
    reservation() = address;
    return 0;
  }
  driven(file).written = std::max(driven(file).written, address + size);
  return write_at(driven(file).descriptor, address, {static_cast<const std::byte*>(buffer), size}) ? 0 : -1;
}

/// The file must reach to the end of what is only reserved.
herr_t truncate_driven(H5FD_t* file, hid_t /*transfer*/, hbool_t /*closing*/) {
  DrivenFile& own = driven(file);
  if (std::exchange(own.written, own.allocated) == own.allocated) return 0;
  return ::ftruncate(own.descriptor.number(), static_cast<off_t>(own.allocated));
}

H5FD_class_t describe_driver() {
  H5FD_class_t driver{};
#if H5_VERSION_GE(1, 13, 2)
  driver.version = H5FD_CLASS_VERSION;
  driver.value = H5_VFD_RESERVED;  // the first of the numbers for private use
#endif
  driver.name = "harrow";
  driver.maxaddr = INT64_MAX;
  driver.fc_degree = H5F_CLOSE_WEAK;
  driver.open = open_driven;
  driver.close = [](H5FD_t* file) {
    delete &driven(file);
    return 0;
  };
  driver.query = [](const H5FD_t* /*file*/, unsigned long* features) {
    *features = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_ACCUMULATE_METADATA | H5FD_FEAT_AGGREGATE_SMALLDATA;
    return 0;
  };
  driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t /*kind*/) { return driven(file).allocated; };
  driver.set_eoa = [](H5FD_t* file, H5FD_mem_t /*kind*/, haddr_t end) {
    driven(file).allocated = end;
    return 0;
  };
  driver.get_eof = [](const H5FD_t* file, H5FD_mem_t /*kind*/) { return driven(file).written; };
  driver.read = read_driven;
  driver.write = write_driven;
  driver.truncate = truncate_driven;
  const H5FD_mem_t free_lists[] = H5FD_FLMAP_DICHOTOMY;  // NOLINT(*-avoid-c-arrays): the macro is for one
  std::ranges::copy(free_lists, std::begin(driver.fl_map));
  return driver;
}

}  // namespace

hid_t reserving_driver() {
  static const H5FD_class_t driver = describe_driver();
  static const hid_t id = H5FDregister(&driver);
  return id;
}

std::uint64_t reserve_chunk(hid_t dataset, const hsize_t* offset, size_t size) {
  reservation() = HADDR_UNDEF;
  if (H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, offset, size, &reservation()) < 0 ||
      reservation() == HADDR_UNDEF)
    throw std::runtime_error("H5Dwrite_chunk failed");
  return reservation();
}

}  // namespace harrow
