#include "data/arrays.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <utility>

#include "spec/lexer.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/text.h"

namespace harrow {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

/// What follows `key` in the Python dictionary that heads an array.
std::string_view value_of(std::string_view header, std::string_view key, const std::string& file) {
  const size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos)
    reject(file, "the array's header has no {}; save it again with numpy", key);
  return trim(header.substr(colon + 1));
}

/// `code` is NumPy's, such as `f4`.
std::optional<ElementType> type_of_code(std::string_view code) {
  for (const ElementType type : element_types()) {
    if (code == fmt::format("{}{}", to_string(type)[0], element_size(type))) return type;
  }
  return std::nullopt;
}

Shape read_shape(std::string_view text, const std::string& file) {
  if (!text.starts_with('(')) reject(file, "the array's header has no shape; save it again with numpy");
  std::string list = fmt::format("[{}]", text.substr(1, text.find(')') - 1));
  std::erase(list, 'L');  // from Python 2
  Shape shape;
  Lexer(source_of(list), file).take_list(shape);
  if (shape.size() > limits::kRank)
    reject(file, "the array has more axes than the limit of {}", limits::kRank);
  return shape;
}

std::vector<std::byte> to_row_major(const Tensor& array) {
  const size_t size = element_size(array.type);
  std::vector<std::byte> bytes(array.bytes.size());
  for (size_t from = 0; from < bytes.size() / size; ++from) {
    size_t to = 0;
    size_t rest = from;
    for (const std::int64_t length : array.shape)
      to = to * length + std::exchange(rest, rest / length) % length;
    std::memcpy(&bytes[to * size], &array.bytes[from * size], size);
  }
  return bytes;
}

/// The bytes of each string, if `code` is one of NumPy's for text, such as `U5`, and not too long. Else 0.
std::uint64_t string_bytes_of(std::string_view code) {
  if (!code.starts_with('U') && !code.starts_with('S')) return 0;
  const double length = parse_number(code.substr(1, code.find_first_of("'\"") - 1)).value_or(0);
  return length < 1 || length > limits::kWordBytes
             ? 0
             : static_cast<std::uint64_t>(length) * (code[0] == 'U' ? sizeof(char32_t) : 1);
}

}  // namespace

ArrayHeader read_array_header(const ReadAt& read, std::uint64_t size, std::string name,
                              const std::string& file) {
  constexpr size_t kLengthAt = 8;
  const auto cut_short = [&] { reject(file, "the array is cut short; save or copy it again"); };
  const auto text_at = [&](std::uint64_t offset, size_t length) {
    std::string text(length, '\0');
    read(offset, std::as_writable_bytes(std::span(text)));
    return text;
  };
  const std::string start = text_at(0, std::min<std::uint64_t>(size, kLengthAt + 4));
  if (!start.starts_with(kMagic))
    reject(file,
           "this is not a NumPy array, nor an IDX or CIFAR file; save it with numpy.save or numpy.savez, or "
           "as .csv");
  if (start.size() < kLengthAt + 4) cut_short();
  const size_t length_bytes = start[kMagic.size()] == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::memcpy(&length, &start[kLengthAt], length_bytes);
  const std::uint64_t offset = kLengthAt + length_bytes + length;
  if (offset > size) cut_short();
  constexpr size_t kLongestHeader = 1 << 16;  // only one of records is longer
  const std::string header = text_at(kLengthAt + length_bytes, std::min<size_t>(length, kLongestHeader));

  const std::string_view description = value_of(header, "descr", file);  // such as '<f4'
  const bool simple = description.size() > 4 && description[4] == description[0];
  const std::optional<ElementType> type = simple ? type_of_code(description.substr(2, 2)) : std::nullopt;
  const std::uint64_t string_bytes = description.size() > 4 ? string_bytes_of(description.substr(2)) : 0;
  if (!type && string_bytes == 0) return {{.name = std::move(name), .shape = {0}}};
  const Shape shape = read_shape(value_of(header, "shape", file), file);
  if (std::cmp_greater(element_count(shape), (size - offset) / (type ? element_size(*type) : string_bytes)))
    cut_short();
  if (!type) {
    const char* wide = description[1] == '>' ? "UTF-32BE" : "UTF-32LE";
    return {.layout = {.name = std::move(name), .shape = {0}},
            .offset = offset,
            .strings = element_count(shape),
            .string_bytes = string_bytes,
            .encoding = description[2] == 'U' ? wide : "UTF-8"};
  }
  return {{std::move(name), *type, shape},
          offset,
          description[1] == '>',
          shape.size() > 1 && value_of(header, "fortran_order", file).starts_with("True")};
}

Tensor read_array_slice(const ReadAt& read, const ArrayHeader& header, std::int64_t first,
                        std::int64_t count) {
  Tensor slice = header.layout;
  const std::int64_t length = std::exchange(slice.shape.at(0), 1);
  const std::int64_t width = element_count(slice.shape);
  const size_t size = element_size(slice.type);
  slice.shape[0] = count;
  slice.bytes.resize(count * width * size);
  if (header.column_major) {
    for (std::int64_t column = 0; column < width && count > 0; ++column) {
      read(header.offset + (column * length + first) * size,
           std::span(slice.bytes).subspan(column * count * size, count * size));
    }
    slice.bytes = to_row_major(slice);
  } else if (header.gap > 0) {
    for (std::int64_t entry = 0; entry < count; ++entry) {
      read(header.offset + (first + entry) * (width * size + header.gap),
           std::span(slice.bytes).subspan(entry * width * size, width * size));
    }
  } else {
    read(header.offset + first * width * size, slice.bytes);
  }
  for (size_t at = 0; header.swapped && at < slice.bytes.size(); at += size)
    std::ranges::reverse(std::span(slice.bytes).subspan(at, size));
  return slice;
}

std::vector<std::string> read_array_strings(const ReadAt& read, const ArrayHeader& header,
                                            const std::string& file) {
  std::vector<std::string> strings;
  std::string padded(header.string_bytes, '\0');
  for (std::int64_t index = 0; index < header.strings; ++index) {
    read(header.offset + index * padded.size(), std::as_writable_bytes(std::span(padded)));
    const std::string text = to_utf8(padded, header.encoding, file);
    strings.push_back(text.substr(0, text.find('\0')));
  }
  return strings;
}

std::string encode_array(const Tensor& tensor) {
  constexpr size_t kAlignment = 64;
  constexpr size_t kPreamble = 10;
  std::string shape;
  for (const std::int64_t size : tensor.shape) shape += fmt::format("{},", size);
  std::string header = fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({})}}",
                                   std::endian::native == std::endian::little ? '<' : '>',
                                   to_string(tensor.type)[0], element_size(tensor.type), shape);
  header.append(kAlignment - 1 - (kPreamble + header.size()) % kAlignment, ' ').push_back('\n');
  std::string file(kMagic);
  file += {1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  return file + header + std::string(reinterpret_cast<const char*>(tensor.bytes.data()), tensor.bytes.size());
}

}  // namespace harrow
