#pragma once

#include <span>
#include <string>
#include <vector>

#include "support/seekable_file.h"
#include "support/tensors.h"

// NumPy's `.npy` format. Readers throw InputError, which names `file`.
namespace harrow {

struct ArrayHeader {
  /// Without bytes. An array of text, objects or records has the shape [0].
  Tensor layout;
  /// Of the first element.
  std::uint64_t offset = 0;
  bool swapped = false;
  bool column_major = false;
  /// Bytes of other things between two entries of the first axis.
  std::uint64_t gap = 0;
  /// Of an array of text: how many strings it has, the bytes of each, and iconv's name for their encoding.
  std::int64_t strings = 0;
  std::uint64_t string_bytes = 0;
  const char* encoding = nullptr;
};

/// Of an array that takes `size` bytes in all.
ArrayHeader read_array_header(const ReadAt& read, std::uint64_t size, std::string name,
                              const std::string& file);

/// `count` entries of the first axis, row-major and in the machine's byte order.
Tensor read_array_slice(const ReadAt& read, const ArrayHeader& header, std::int64_t first,
                        std::int64_t count);

/// All strings of an array of text, as UTF-8.
std::vector<std::string> read_array_strings(const ReadAt& read, const ArrayHeader& header,
                                            const std::string& file);

/// The bytes of a `.npy` file.
std::string encode_array(const Tensor& tensor);

}  // namespace harrow
