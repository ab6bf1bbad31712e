#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "harrow/tensor.h"

namespace harrow {

/// The little of HDF5 that a store needs. `T` is std::int64_t, std::uint64_t, double or std::string. HDF5 is
/// not thread-safe, so only one of these exists at a time: a second waits. Failures throw std::runtime_error.
class Hdf5File {
 public:
  /// A new file in memory. HDF5 never writes to the disk itself, since a kill can tear its writes.
  Hdf5File();
  /// An existing file, read-only.
  explicit Hdf5File(const std::filesystem::path& path);
  Hdf5File(const Hdf5File&) = delete;
  Hdf5File& operator=(const Hdf5File&) = delete;
  ~Hdf5File();

  /// The bytes of the file as it stands.
  [[nodiscard]] std::string image() const;

  [[nodiscard]] bool has(const std::string& path) const;
  [[nodiscard]] bool has_attribute(const std::string& name) const;

  /// Attributes are those of the root group.
  template <typename T>
  void write_attribute(const std::string& name, const T& value);
  template <typename T>
  [[nodiscard]] T read_attribute(const std::string& name) const;

  template <typename T>
  void write_column(const std::string& path, const std::vector<T>& values);
  template <typename T>
  [[nodiscard]] std::vector<T> read_column(const std::string& path) const;

  /// Makes a group with a dataset for each tensor, which keeps their order.
  void write_tensors(const std::string& group, const std::vector<Tensor>& tensors);
  [[nodiscard]] std::vector<Tensor> read_tensors(const std::string& group) const;

 private:
  struct Handle;
  std::unique_ptr<Handle> handle_;
};

}  // namespace harrow
