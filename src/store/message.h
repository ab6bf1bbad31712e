#pragma once

#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

namespace harrow {

/// Values on their way to another member of a Crew. One function lists a type's parts for both directions:
/// carry() appends them to a new message, and fills them in from one that has arrived.
class Message {
 public:
  Message() = default;
  /// `bytes` must outlive it.
  explicit Message(std::string_view bytes) : unread_(bytes), has_arrived_(true) {}

  [[nodiscard]] bool has_arrived() const { return has_arrived_; }
  [[nodiscard]] std::string bytes() && { return std::move(bytes_); }

  template <typename... Values>
  void carry(Values&... values) {
    (carry_one(values), ...);
  }

  /// A list whose entries `carry_entry` carries.
  template <typename Entry>
  void carry_each(std::vector<Entry>& list, const auto& carry_entry) {
    carry_size(list);
    for (Entry& entry : list) carry_entry(entry);
  }

  /// See store/table.h.
  template <typename Record, typename... Columns>
  void carry_columns(const std::tuple<Columns...>& columns, Record& record) {
    std::apply([&](const auto&... column) { carry(record.*column.member...); }, columns);
  }

  template <typename Record, typename... Columns>
  void carry_table(const std::tuple<Columns...>& columns, std::vector<Record>& records) {
    carry_each(records, [&](Record& record) { carry_columns(columns, record); });
  }

 private:
  template <typename Value>
  void carry_one(Value& value) {
    if constexpr (std::is_trivially_copyable_v<Value>) {
      carry_bytes(&value, sizeof(value));
    } else if constexpr (std::is_trivially_copyable_v<typename Value::value_type>) {
      carry_size(value);
      carry_bytes(value.data(), value.size() * sizeof(typename Value::value_type));
    } else {
      carry_each(value, [&](auto& entry) { carry_one(entry); });
    }
  }

  void carry_size(auto& list) {
    size_t size = list.size();
    carry_bytes(&size, sizeof(size));
    list.resize(size);
  }

  void carry_bytes(void* data, size_t size) {
    if (size == 0) return;
    if (!has_arrived_) {
      bytes_.append(static_cast<const char*>(data), size);
      return;
    }
    if (size > unread_.size()) throw std::length_error("read past the end of a message");
    std::memcpy(data, unread_.data(), size);
    unread_.remove_prefix(size);
  }

  std::string bytes_;
  std::string_view unread_;
  bool has_arrived_ = false;
};

/// For a type with a method `carry(Message&)`. The value stays as it is.
template <typename Value>
std::string message_with(Value& value) {
  Message message;
  value.carry(message);
  return std::move(message).bytes();
}

template <typename Value>
Value value_in(std::string_view bytes) {
  Message message(bytes);
  Value value;
  value.carry(message);
  return value;
}

}  // namespace harrow
