#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "support/packing.h"

namespace harrow {

/// Values on their way to another member of a Crew. One function lists a type's parts for both directions:
/// carry() appends them to a new message, and fills them in from one that has arrived.
class Message {
 public:
  Message() = default;
  /// `bytes` must outlive it.
  explicit Message(std::string_view bytes) : unpacker_(bytes) {}

  [[nodiscard]] bool has_arrived() const { return unpacker_.has_value(); }
  [[nodiscard]] std::string bytes() && { return std::move(packer_).message(); }

  template <typename... Values>
  void carry(Values&... values) {
    unpacker_ ? (*unpacker_)(values...) : packer_(values...);
  }

  /// A list whose entries `carry_entry` carries.
  template <typename Entry>
  void carry_each(std::vector<Entry>& list, const auto& carry_entry) {
    size_t size = list.size();
    carry(size);
    list.resize(size);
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
  Packer packer_;
  std::optional<Unpacker> unpacker_;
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
