#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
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

  /// Here a text may be a `const char*` too.
  template <typename T>
  void write_column(const std::string& path, const std::vector<T>& values);
  template <typename T>
  [[nodiscard]] std::vector<T> read_column(const std::string& path) const;

  /// Makes a group that keeps its datasets' order.
  void make_group(const std::string& group);
  /// These make a dataset for a stack of tensors with the name, type and shape of `entry`, and write nothing
  /// into it. The first returns the address of the whole. In the second, each entry is a chunk of so many
  /// deflated bytes, with an address of its own.
  std::uint64_t reserve_plain(const std::string& group, const Tensor& entry, size_t count);
  std::vector<std::uint64_t> reserve_deflated(const std::string& group, const Tensor& entry,
                                              std::span<const std::uint64_t> sizes);
  /// The datasets of a group, without bytes.
  [[nodiscard]] std::vector<Tensor> layout_of(const std::string& group) const;

  /// A slice is the part of a dataset that starts at `first` along its first axis, and has the slice's shape.
  /// False, with zeros, if its chunk does not inflate.
  [[nodiscard]] bool read_slice(const std::string& group, std::int64_t first, Tensor& slice) const;
  /// The same with the bytes of its chunk as they lie in the file. False if there is none.
  [[nodiscard]] bool read_chunk(const std::string& group, std::int64_t first, Tensor& slice) const;

 private:
  struct Handle;
  std::unique_ptr<Handle> handle_;
};

}  // namespace harrow
