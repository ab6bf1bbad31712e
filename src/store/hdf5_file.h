#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "harrow/tensor.h"

namespace harrow {

/// Starts the library on this thread. A parallel build of it calls MPI then, so this must be the main one.
void start_hdf5();

/// The little of HDF5 that a store needs. `T` is std::int64_t, std::uint64_t, double or std::string. HDF5 is
/// not thread-safe, so calls take turns. Failures throw a std::exception.
///
/// Columns and attributes are written with a checksum, and are held to it where they have one.
class Hdf5File {
 public:
  enum class Mode : std::uint8_t { kRead, kCreate };
  explicit Hdf5File(const std::filesystem::path& path, Mode mode = Mode::kRead);
  Hdf5File(const Hdf5File&) = delete;
  Hdf5File& operator=(const Hdf5File&) = delete;
  ~Hdf5File();

  /// A new file is whole once this has returned.
  void flush();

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

  /// Makes a group with a dataset for each tensor's name, type and shape, which keeps their order.
  void make_tensors(const std::string& group, const std::vector<Tensor>& layout);
  /// Those of a group, without bytes.
  [[nodiscard]] std::vector<Tensor> layout_of(const std::string& group) const;

  /// A slice is the part of a dataset that starts at `first` along its first axis, and has the slice's shape.
  void write_slice(const std::string& group, std::int64_t first, const Tensor& slice);
  void read_slice(const std::string& group, std::int64_t first, Tensor& slice) const;

 private:
  struct Handle;
  std::unique_ptr<Handle> handle_;
};

}  // namespace harrow
