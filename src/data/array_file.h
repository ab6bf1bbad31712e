#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "support/tensors.h"

namespace harrow {

/// A NumPy `.npz` or `.npy` file, an IDX file or a CIFAR batch of any size, read as it is needed. What is
/// compressed is unpacked into a temporary file without a name. Its methods throw InputError, and
/// MachineError if that does not fit.
class ArrayFile {
 public:
  explicit ArrayFile(const std::filesystem::path& path);
  ArrayFile(const ArrayFile&) = delete;
  ArrayFile& operator=(const ArrayFile&) = delete;
  ~ArrayFile();

  /// Without their bytes. That of a `.npy` or IDX file is named `array`. One of text, objects or records has
  /// the shape [0].
  [[nodiscard]] const std::vector<Tensor>& arrays() const { return layouts_; }

  /// Hands the array to `take` in slices along its first axis, which it must have, until that returns false.
  /// Tensors come row-major and in the machine's byte order.
  void scan(const std::string& array, const std::function<bool(const Tensor&)>& take);

  /// One entry of the first axis, without that axis. The first call goes through the whole array, and so
  /// finds any damage. Thread-safe.
  Tensor sample(const std::string& array, std::int64_t index);

  /// The strings of an array of text, if it has `count` of them. Else none.
  std::vector<std::string> strings(const std::string& array, std::int64_t count);

 private:
  struct State;
  std::unique_ptr<State> state_;
  std::vector<Tensor> layouts_;
};

}  // namespace harrow
