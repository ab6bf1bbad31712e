#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "support/inflated.h"
#include "support/tensors.h"

namespace harrow {

/// What one reader of a file has learnt by going through it, and spares others that.
struct ArrayIndex {
  /// As that reader has named it.
  std::string file;
  SeekableFile::Stamp stamp;
  /// If the file is gzipped.
  DeflateMarks marks;
  /// The arrays of an archive that are intact, with the marks of those that are deflated.
  std::map<std::string, DeflateMarks> members;
};

/// A NumPy `.npz` or `.npy` file, an IDX file or a CIFAR batch of any size, read as it is needed. What is
/// compressed is unpacked into a temporary file without a name. Its methods throw InputError, and
/// MachineError if that does not fit.
class ArrayFile {
 public:
  /// It ignores an `index` with another stamp.
  explicit ArrayFile(const std::filesystem::path& path, ArrayIndex index = {});
  ArrayFile(const ArrayFile&) = delete;
  ArrayFile& operator=(const ArrayFile&) = delete;
  ~ArrayFile();

  /// Without their bytes. That of a `.npy` or IDX file is named `array`. One of text, objects or records has
  /// the shape [0].
  [[nodiscard]] const std::vector<Tensor>& arrays() const { return layouts_; }

  /// Hands the array to `take` in slices along its first axis, which it must have, until that returns false.
  /// Tensors come row-major and in the machine's byte order.
  void scan(const std::string& array, const std::function<bool(const Tensor&)>& take);

  /// One entry of the first axis, without that axis. Without an index, the first call goes through the
  /// whole of an archive's array, and so finds any damage. Thread-safe.
  Tensor sample(const std::string& array, std::int64_t index);

  /// For others who will take samples of `arrays`. A damaged array is left out, so that they find that too.
  ArrayIndex index(std::span<const std::string> arrays);
  [[nodiscard]] bool uses_given_index() const;

  /// The strings of an array of text, if it has `count` of them. Else none.
  std::vector<std::string> strings(const std::string& array, std::int64_t count);

 private:
  struct State;
  std::unique_ptr<State> state_;
  std::vector<Tensor> layouts_;
};

}  // namespace harrow
