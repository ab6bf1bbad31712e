#pragma once

#include <bit>

#include "stepper/table.h"
#include "torch/stepper/transfers.h"

namespace harrow {

/// The least power of two that holds `count`. Shapes that grow only so seldom change, and CUDA graphs last.
inline std::int64_t padded(std::int64_t count) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(count)));
}

/// A Table's values on the device, each as one row of words. No CUDA graph reads it, so it may grow freely.
class DeviceTable {
 public:
  /// Stages the values that are new, each written by `encode(value, row)`; after a change of `width`, all.
  template <typename T, typename Encode>
  void update(const Table<T>& table, std::int64_t width, Transfers& transfers, const Encode& encode) {
    if (!rows_.defined() || rows_.size(1) != width) {
      rows_ = at::zeros({1, width}, at::TensorOptions(transfers.device()).dtype(at::kInt));
      version_ = 0;
    }
    if (rows_.size(0) < table.size())
      rows_ = at::constant_pad_nd(rows_, {0, 0, 0, padded(table.size()) - rows_.size(0)});
    const std::vector<int> added = table.added_since(std::exchange(version_, table.version()));
    if (added.empty()) return;
    std::span<std::int32_t> room =
        transfers.stage(std::ssize(added), 1 + width, [this, width](const at::Tensor& words) {
          rows_.index_copy_(0, words.select(1, 0).to(at::kLong), words.narrow(1, 1, width));
        });
    for (const int number : added) {
      room[0] = number;
      encode(table[number], room.subspan(1, width));
      room = room.subspan(1 + width);
    }
  }

  /// That of the table at the last update().
  [[nodiscard]] std::int64_t version() const { return version_; }

  /// The rows of the `numbers`, which are [count][1]. For kNoEntry it gives any.
  [[nodiscard]] at::Tensor rows(const at::Tensor& numbers) const {
    return rows_.index_select(0, numbers.clamp_min(0).squeeze(1));
  }

 private:
  at::Tensor rows_;
  std::int64_t version_ = 0;
};

/// Cuts a row of a DeviceTable into fields, in the order that they are asked for.
class RowWriter {
 public:
  explicit RowWriter(std::span<std::int32_t> row) : rest_(row) {}

  template <typename T>
  class Field {
   public:
    explicit Field(std::span<std::int32_t> words) : words_(words) {}
    void set(size_t index, T value) const { words_[index] = std::bit_cast<std::int32_t>(value); }

   private:
    std::span<std::int32_t> words_;
  };

  template <typename T>
  Field<T> field(std::int64_t count, T fill) {
    const std::span<std::int32_t> words = std::exchange(rest_, rest_.subspan(count)).first(count);
    std::ranges::fill(words, std::bit_cast<std::int32_t>(fill));
    return Field<T>(words);
  }
  void append(std::span<const float> values) {
    std::memcpy(std::exchange(rest_, rest_.subspan(values.size())).data(), values.data(),
                values.size_bytes());
  }

 private:
  std::span<std::int32_t> rest_;
};

/// Copies the fields of `rows`, in order, to the places `lanes` of `buffers`, which hold indices or floats.
inline void unpack(const at::Tensor& rows, const at::Tensor& lanes, const std::vector<at::Tensor>& buffers) {
  std::int64_t first = 0;
  for (const at::Tensor& buffer : buffers) {
    const at::Tensor words = rows.narrow(1, first, buffer.size(1));
    buffer.index_copy_(0, lanes, buffer.is_floating_point() ? words.view(at::kFloat) : words.to(at::kLong));
    first += buffer.size(1);
  }
}

}  // namespace harrow
